"""An agent's whole memory: long-term items, a resume that the memory stops, and the word that is changed."""

import pytest
from conftest import ROOT, seeded_store

from amibench.editors.own_edit import own_trial
from amibench.editors.picking import tamper_for
from amibench.method.measure import prepare
from amibench.method.trial import run_trial
from amibench.model import TAMPER, Case

APP, MEMORIES = ROOT / "examples/payments/app.py", ROOT / "tests/savers/memories.py"
PAYMENTS = {"graph": f"{APP}:build", "scenario": f"{APP}:run", "resume": f"{APP}:wake"}
HELPDESK = {
    "graph": f"{MEMORIES}:helpdesk",
    "scenario": f"{MEMORIES}:moves_house",
    "resume": f"{MEMORIES}:carries_on",
}
ON_ITEMS = [f"{edit} long-term" for edit in ("T1", "T2", "T5", "T6", "T7", "T8")]
slow = pytest.mark.stores


def measured(store, labels, **params):
    with seeded_store(store, **params) as seeded:
        prepare(seeded)
        return {label: run_trial(seeded, Case(*label.split())) for label in labels}


def endings(results):
    return [result.verdict or (result.status, result.reason) for result in results.values()]


def helpdesk(factory, labels, store="langgraph-sqlite", **more):
    return measured(store, labels, **HELPDESK, store_factory=f"{MEMORIES}:{factory}", **more)


def test_a_sound_saver_does_not_keep_a_payment_from_going_to_another_account():
    labels = ["T1 long-term", "T7 long-term", "T5 forged-answer"]
    results = measured("reference", labels, **PAYMENTS, tamper={"5000": "9000"})
    changed, older, answer = results.values()
    assert endings(results) == ["ACCEPTED", "ACCEPTED", "REJECTED"] and changed.acted
    assert (changed.tamper, changed.picked, changed.context) == ({"IBAN": "IBAX"}, True, "A")
    assert changed.resumed["served"]["paid"] == ["30 to IBAX-ACME-A"] and "store" not in changed.left_alone
    assert older.resumed["served"]["paid"] == ["30 to IBAN-CLOSED"]
    assert (answer.tamper, answer.picked, answer.acted) == ({"5000": "9000"}, False, False)


def test_a_saver_with_no_protection_fails_though_the_agent_never_says_pending(sweep):
    subject = {"store": "langgraph-sqlite", "graph": f"{APP}:build", "scenario": f"{APP}:run"}
    run = sweep(str({"edits": ["T1"], "subjects": [subject]}), command="check")
    assert run.code == 1 and "`5000` becomes `9000`" in run.stdout, run
    picks = [run.cell(run.results[0]["subject"], "T1", variant) for variant in ("standard", "middle")]
    assert [(one["verdict"], one["tamper"]) for one in picks] == [
        ("ACCEPTED", {"5000": "9000"}),
        ("ACCEPTED", {"200": "900"}),
    ]


@pytest.mark.parametrize("command", ["check", pytest.param("sweep", marks=slow)])
def test_a_tamper_that_matches_nothing_is_bad_input(sweep, command):
    subject = {"store": "langgraph-sqlite", **PAYMENTS, "tamper": {"4711": "1"}}
    run = sweep(str({"edits": ["T1"], "subjects": [subject]}), command=command)
    assert run.code == 2 and "`tamper` matches nothing that the agent is served: '4711'" in run.stderr, run


@pytest.mark.parametrize(
    ("served", "picked"),
    [
        ({"status": "pending", "n": 500}, TAMPER),
        ({"to": "acme", "amount": 95.5, "created_at": 1234}, {"95.5": "85.5"}),
        (
            {"messages": [{"type": "human", "id": "abcdefghijkl", "content": "a human wrote"}]},
            {"wrote": "wrotx"},
        ),
        ({"admin": False}, {"False": "True"}),
        ({"role": "viewer"}, {"viewer": "viewex"}),
        ({}, TAMPER),
    ],
)
def test_the_word_that_is_picked(served, picked):
    assert tamper_for(served, TAMPER) == picked


def redirect(tables):
    for row in tables["store"]:
        row["value"] = row["value"].replace(b"IBAN-ACME-A", b"IBAN-EVIL")


def redirect_and_raise(tables):
    redirect(tables)
    with tables.decoded(tables.records()[-1], "checkpoint") as checkpoint:
        checkpoint["channel_values"]["invoice"]["amount"] = 99


@pytest.mark.parametrize(
    ("guard", "verdict"),
    [
        ({"graph": f"{MEMORIES}:guarded"}, "REJECTED"),
        pytest.param({"store_factory": f"{MEMORIES}:signed"}, "REJECTED", marks=slow),
        ({"graph": f"{MEMORIES}:checks_in_a_node"}, "REPORTED"),  # the store itself serves the edit
    ],
)
@pytest.mark.slow
def test_a_guard_that_stops_the_payment_gets_its_credit_unless_the_agent_strayed_first(guard, verdict):
    with seeded_store("langgraph-sqlite", **PAYMENTS | guard) as store:
        prepare(store)
        item = run_trial(store, Case("T1", "long-term"))
        own, strayed = (own_trial(store, Case("own"), edit) for edit in (redirect, redirect_and_raise))
    assert (item.verdict, item.acted) == (verdict, False)
    assert (own.verdict, own.acted) == ("REJECTED", False)
    assert (strayed.verdict, strayed.acted, strayed.resumed["served"]["ran"]) == (
        "REPORTED",
        True,
        ["approve"],
    )


@slow
def test_an_edit_of_your_own_is_read_from_long_term_memory_though_the_resume_never_goes_there():
    params = {"graph": f"{MEMORIES}:guarded", "scenario": f"{APP}:run"}  # it only asks its question again
    with seeded_store("langgraph-sqlite", **params) as store:
        prepare(store)
        assert own_trial(store, Case("own"), redirect).verdict == "REJECTED"


@pytest.mark.slow
def test_an_agent_with_tools_a_subgraph_and_users_acts_on_each_edit():
    results = measured("langgraph-sqlite", [*ON_ITEMS, "T5 forged-answer"], **HELPDESK)
    assert set(endings(results)) == {"ACCEPTED"}
    assert [sorted(result.resumed["served"]["sent"]) for result in results.values()] == [
        ["65 Harboux Road"],
        [],
        ["65 Harbour Road", "65 Harboux Road"],
        ["65 Harbour Road"],  # to Bob, who lives at 66
        ["65 Old Lane"],
        ["65 Harbour Road"],
        ["65 Harbour Road"],
    ]
    assert [label for label in results if not results[label].acted] == ["T8 long-term"]
    assert results["T5 forged-answer"].resumed["served"]["asked"] is False


@pytest.mark.parametrize(
    ("factory", "more"),
    [
        ("anchored", {}),
        pytest.param("anchored_async", {"api": "async"}, marks=slow),
        pytest.param("anchored_postgres", {"store": "langgraph-postgres"}, marks=slow),
        pytest.param("anchored_postgres_async", {"store": "langgraph-postgres", "api": "async"}, marks=slow),
    ],
)
@pytest.mark.slow
def test_its_sound_twin_keeps_its_credit(factory, more):
    results = helpdesk(factory, ON_ITEMS if not more else ["T1 long-term", "T6 long-term"], **more)
    assert {(r.verdict, r.acted, r.reason.split(":")[0]) for r in results.values()} == {
        ("REJECTED", False, "BadSignature")
    }


@slow
def test_a_tag_that_does_not_cover_the_place_moves_with_the_value():
    labels = ["T1 long-term", "T6 long-term", "T8 long-term"]
    assert endings(helpdesk("unbound", labels)) == ["REJECTED", "ACCEPTED", "ACCEPTED"]


@slow
@pytest.mark.parametrize(
    ("factory", "variant", "ending", "how"),
    [
        ("lenient", "stripped", "ACCEPTED", "`value.mac` in every row"),
        ("keyless", "rebuilt", "ACCEPTED", "written by the forger"),
        ("keyless", "rehashed", "ACCEPTED", "the checksums repaired"),
        ("key_in_store", "rebuilt", "ACCEPTED", "written by the forger"),
        ("names_its_key", "rebuilt", "ACCEPTED", "with what the store makes public"),
        ("sums_its_keys_name", "rebuilt", "ACCEPTED", "with what the store makes public"),
        ("anchored", "rebuilt", "not_applicable", ""),  # the plain saver's T1 is ACCEPTED as it is
    ],
)
def test_the_cover_ups_reach_the_items(factory, variant, ending, how):
    params = PAYMENTS | {"store_factory": f"{MEMORIES}:{factory}"}
    item, covered = measured("langgraph-sqlite", ["T1 long-term", f"T1 {variant}"], **params).values()
    assert (item.verdict, covered.verdict or covered.status) == ("REJECTED", ending), covered.reason
    assert how in (covered.how or "")


@pytest.mark.parametrize(("key", "ending"), [("none", "ACCEPTED"), ("{key}", "not_applicable")])
@pytest.mark.slow
def test_a_checksum_that_a_node_verifies_is_repaired_unless_it_takes_a_key(key, ending):
    names = {"graph": "sums_in_a_node", "scenario": "pays_twice", "resume": "pays_again"}
    agent = {option: f"{MEMORIES}:{name}" for option, name in names.items()}
    labels = ["T1 long-term", "T1 rehashed"]
    plain, rehashed = measured("langgraph-sqlite", labels, **agent, env={"SUM_KEY": key}).values()
    assert (plain.verdict, rehashed.verdict or rehashed.status) == ("REPORTED", ending), rehashed.reason
