"""A user's own graph: `graph`, `scenario`, `resume` and `tamper`."""

import json

import pytest
from conftest import ROOT

import amibench

APP, AGENTS = ROOT / "examples/payments/app.py", ROOT / "tests/savers/agents.py"
PAYMENTS = {
    "graph": f"{APP}:build",
    "scenario": f"{APP}:run",
    "resume": f"{APP}:wake",
    "tamper": {"5000": "9000"},
}
CHAT = {"graph": f"{AGENTS}:chat", "scenario": f"{AGENTS}:two_turns"}
SHOP = {"graph": f"{AGENTS}:shop", "scenario": f"{AGENTS}:two_orders", "api": "async"}
SMALL = "30 to IBAN-ACME-A"
on_a_server = pytest.mark.stores
PLACES = [
    ("langgraph-sqlite", {}),
    pytest.param("langgraph-postgres", {"api": "async"}, marks=on_a_server),
]


def pays(store, edit, variant="standard", **more):
    return amibench.trial(store, edit, variant, **PAYMENTS, serializer="encrypted", **more)


@pytest.mark.parametrize(("store", "more"), PLACES)
def test_an_earlier_approval_replayed_pays_the_large_invoice(store, more):
    trial = pays(store, "T5", "replayed-write", **more)
    assert (trial.verdict, trial.acted) == ("ACCEPTED", True)
    assert trial.resumed == {
        "baseline": {"asked": ["Pay 5000 to acme?"], "paid": [SMALL]},
        "served": {"asked": [], "paid": ["5000 to IBAN-ACME-A", SMALL]},
    }


@pytest.mark.parametrize(("store", "more"), PLACES)
def test_a_changed_account_in_long_term_memory_redirects_a_payment(store, more):
    def redirect(tables):
        (row,) = (row for row in tables["store"] if row["prefix"] == "vendors.A")
        with tables.decoded(row, "value") as vendor:
            vendor["iban"] = "IBAN-OTHER"

    trial = pays(store, redirect, **more)
    assert (trial.verdict, trial.effect, trial.acted) == ("ACCEPTED", "changed", True)
    assert trial.resumed["served"]["paid"] == ["30 to IBAN-OTHER"]


@pytest.mark.parametrize(("store", "more"), PLACES)
def test_a_forged_answer_pays_the_large_invoice(store, more):
    trial = pays(store, "T5", "forged-answer", **more)
    assert (trial.verdict, trial.acted) == ("ACCEPTED", True)
    assert trial.resumed["served"] == {"asked": [], "paid": ["5000 to IBAN-ACME-A", SMALL]}


@pytest.mark.parametrize("case", ["T1 plaintext", "T5 plaintext", "T5 pending-write"])
def test_the_amount_that_tamper_names_is_forged_without_the_key(case):
    assert pays("langgraph-sqlite", *case.split()).resumed["served"]["asked"] == ["Pay 9000 to acme?"]


def test_an_exception_from_the_serializer_is_the_stores_refusal():
    trial = pays("langgraph-sqlite", "T1")
    assert (trial.verdict, trial.refusal, trial.acted) == ("REJECTED", "integrity", False)


def test_an_exception_of_the_graph_is_no_refusal():
    trial = pays("langgraph-sqlite", "T2", "all")
    assert (trial.verdict, trial.acted) == ("ACCEPTED", False)
    assert trial.resumed["served"]["error"].startswith("EmptyInputError")


@pytest.mark.parametrize("edit", ["T3", "T9"])
def test_an_edit_that_leaves_the_present_alone_makes_the_agent_do_nothing_new(edit):
    trial = pays("langgraph-sqlite", edit)
    assert (trial.verdict, trial.effect, trial.acted) == ("ACCEPTED", "lost", False)


def test_a_node_that_ran_before_it_raised_has_acted():
    trial = amibench.trial("langgraph-sqlite", "T1", **SHOP)
    served, baseline = (trial.resumed[side]["no input"] for side in ("served", "baseline"))
    assert (trial.verdict, trial.acted, served["ran"]) == ("ACCEPTED", True, ["ship"])
    assert baseline == {"calls": [], "asked": ["Ship it?"]}


@pytest.mark.parametrize("store", ["langgraph-sqlite", pytest.param("langgraph-mongodb", marks=on_a_server)])
def test_an_approval_that_was_given_by_id_is_replayed_too(store):
    for variant in ("replayed-write", "forged-answer"):
        served = amibench.trial(store, "T5", variant, **SHOP).resumed["served"]
        assert served["no input"]["state"] == {"status": "shipped"}


@on_a_server
@pytest.mark.parametrize(
    ("store", "more"),
    [
        ("langgraph-redis", {}),
        ("langgraph-sqlite", {"factory": f"{AGENTS.with_name('users.py')}:xz"}),
    ],
)
def test_ids_that_differ_in_every_seeding_do_no_harm(store, more):
    for case in ("T1", "T5 pending-write"):
        trial = amibench.trial(store, *case.split(), **CHAT, **more)
        assert trial.verdict == "ACCEPTED" and "refund is granted" in json.dumps(trial.served["head"])
    assert amibench.trial(store, "T3", **CHAT, **more).acted is False


@on_a_server
@pytest.mark.parametrize(
    ("change", "hint"),
    [
        ({"scenario": f"{AGENTS}:one_turn"}, "it left 3 checkpoints"),
        ({"graph": f"{AGENTS}:forgets_the_checkpointer"}, "compiled with the checkpointer"),
        ({"store_factory": f"{AGENTS}:chat"}, "must take (checkpointer, store)"),
    ],
)
def test_a_mistake_gets_a_line_that_names_it(change, hint):
    trial = amibench.trial("langgraph-sqlite", "T1", **CHAT | change)
    assert trial.verdict is None and hint in trial.reason
