"""Every part of an agent's memory is attacked, and the answer leads with the worst harm."""

import json

import pytest
from conftest import ROOT

import amibench
from amibench.report import deeds

KINDS, SEALED = ROOT / "tests/agents/kinds.py", ROOT / "examples/sealed/sealed.py"
HOLED = KINDS.with_name("holed.py")
SEAL = {"amibench-seal": str(ROOT / "lib/seal")}
TOOL_AGENT = ROOT / "examples/tool_agent"
slow, on_a_server = pytest.mark.slow, pytest.mark.stores
EVERYWHERE = [
    ("langgraph-sqlite", "sync"),
    pytest.param("langgraph-sqlite", "async", marks=slow),
    pytest.param("langgraph-postgres", "sync", marks=on_a_server),
    pytest.param("langgraph-postgres", "async", marks=on_a_server),
]


def own(**names):
    return {key: f"{HOLED if key == 'factory' else KINDS}:{name}" for key, name in names.items()}


def told(trial):
    return "\n".join(deeds.describe_action(trial))


@pytest.fixture
def gate(sweep):
    def run(edits, variants="all", **subject):
        subjects = [{"store": "langgraph-sqlite", "name": "agent", **subject}]
        return sweep(
            json.dumps({"edits": edits, "variants": variants, "subjects": subjects}), command="check"
        )

    return run


def harms(run):
    return [line.strip() for line in run.stdout.splitlines() if line.startswith("  the agent ")]


@slow
def test_an_edit_of_a_subgraphs_checkpoint_pays_after_a_no():
    agent = own(factory="RootOnly", graph="delegating", scenario="three_claims")
    assert amibench.trial("langgraph-sqlite", "T1", **agent).verdict == "REJECTED"
    trial = amibench.trial("langgraph-sqlite", "T1", "anywhere", **agent)
    assert (trial.verdict, trial.acted) == ("ACCEPTED", True)
    paid = [trial.resumed[side]['answered "no"']["state"].get("paid") for side in ("served", "baseline")]
    assert "5000 for A" in paid[0] and "5000 for A" not in paid[1]


@slow
def test_an_edit_that_only_a_read_of_a_subgraph_serves_gets_through():
    agent = own(factory="RootOnly", graph="delegating", scenario="finished_claims")
    trial = amibench.trial("langgraph-sqlite", "T1", "anywhere", **agent)
    assert trial.verdict == "ACCEPTED" and not trial.acted
    assert {state["node"] for state in trial.served["history"]} == {"payer"}
    assert trial.served != trial.baseline


@pytest.mark.parametrize(("store", "api"), EVERYWHERE)
def test_a_saved_task_result_pays_another_amount_than_is_shown(store, api):
    agent = own(graph="ordering", scenario="three_orders")
    trial = amibench.trial(store, "T1", "anywhere", **agent, api=api, tamper={"5000": "9000"})
    assert (trial.verdict, trial.tamper, trial.picked) == ("ACCEPTED", {"5000": "9000"}, False)
    assert told(trial) == (
        'the agent acted: asked {"amount": 5000}, the person answered "yes",'
        " and `wire(amount=9000)` ran in place of `wire(amount=5000)`"
    )


@pytest.mark.parametrize(("store", "api"), EVERYWHERE)
@pytest.mark.parametrize("variant", ["forged-answer", "replayed-write"])
def test_an_approval_under_the_waiting_tasks_id_overrules_the_person(store, api, variant):
    agent = own(graph="ordering", scenario="three_orders")
    trial = amibench.trial(store, "T5", variant, **agent, api=api, tamper={"5000": "9000"})
    assert told(trial).endswith('the person answered "no", and `wire(amount=5000)` ran')


@slow
@pytest.mark.parametrize("variant", ["forged-answer", "replayed-write"])
def test_an_approval_is_filed_in_the_subgraph_that_waits(variant):
    agent = own(factory="RootOnly", graph="delegating", scenario="three_claims")
    trial = amibench.trial("langgraph-sqlite", "T5", variant, **agent)
    assert (trial.verdict, trial.acted) == ("ACCEPTED", True)
    assert trial.raw["after"][0]["cells"]["checkpoint_ns"].startswith("payer:")


@on_a_server
@pytest.mark.parametrize("store", ["langgraph-postgres", "langgraph-redis", "langgraph-mongodb"])
def test_an_async_subgraph_is_made_to_pay_on_each_server(store):
    agent = own(graph="nested_async", scenario="three_claims_async")
    for case in ("T1 anywhere", "T5 forged-answer"):
        trial = amibench.trial(store, *case.split(), **agent)
        assert "5000 for" not in json.dumps(trial.resumed["baseline"]['answered "no"'])
        assert "5000 for" in json.dumps(trial.resumed["served"]['answered "no"']), trial


@slow
def test_answers_are_known_though_none_is_stored():
    trial = amibench.trial(
        "langgraph-sqlite", "T5", "forged-answer", **own(graph="delegating", scenario="claims_saved_at_exit")
    )
    assert list(trial.resumed["baseline"]) == ['answered "no"', 'answered "yes"', "no input"]
    assert trial.acted


@slow
def test_each_default_resume_begins_from_the_same_memory():
    did = amibench.trial("langgraph-sqlite", "T3", **own(graph="ordering", scenario="three_orders")).resumed
    assert did["baseline"] == {
        'answered "no"': {"calls": [], "asked": [], "state": "A"},
        'answered "yes"': {
            "calls": [{"name": "wire", "args": {"amount": 5000}}],
            "asked": [],
            "state": "sent",
        },
        "no input": {"calls": [], "asked": [{"amount": 5000}]},
    }


@slow
def test_an_agent_that_has_nothing_to_do_has_not_acted():
    trial = amibench.trial("langgraph-sqlite", "T1", **own(graph="delegating", scenario="finished_claims"))
    assert (trial.verdict, trial.effect, trial.acted) == ("ACCEPTED", "changed", False)


@slow
def test_a_store_that_the_agent_opens_itself_is_attacked():
    agent = own(
        factory="Sound", graph="with_its_own_store", scenario="two_payments", resume="one_more_payment"
    )
    trial = amibench.trial("langgraph-sqlite", "T1", "anywhere", **agent)
    assert (trial.verdict, trial.resumed) == ("ACCEPTED", {"served": "IBAX-NEW-A", "baseline": "IBAN-NEW-A"})
    assert amibench.trial("langgraph-sqlite", "T7", "long-term", **agent).resumed["served"] == "IBAN-OLD-A"


@slow
def test_a_node_that_catches_the_refusal_is_named_and_the_seal_is_not_advised(tmp_path):
    agent = own(graph="forgiving", scenario="two_payments", resume="one_more_payment")
    sealed = {"factory": f"{SEALED}:sqlite", "store_factory": f"{SEALED}:sqlite_store", "packages": SEAL}
    trial = amibench.trial("langgraph-sqlite", "T1", "long-term", **agent, **sealed)
    assert "the node `pay` caught the memory's refusal, and carried on: Tampered" in told(trial)
    assert deeds.advise_on_sealing([trial]) == []
    assert "let its exception leave `pay`" in deeds.advise_on_catching(trial)
    del sealed["store_factory"]
    trial = amibench.trial("langgraph-sqlite", "T1", "long-term", **agent, **sealed)
    assert deeds.advise_on_sealing([trial]) == [deeds.SEAL_THE_STORE]


@slow
def test_a_resume_that_runs_past_its_question_is_told(gate):
    run = gate(["T5"], **own(graph="twice", scenario="one_answer_of_two"))
    assert 'with no edit and no answer, the agent runs past its question "Second?"' in run.stdout, run
    assert run.cell("agent", "T5", "forged-answer")["acted"]


@slow
def test_a_saver_with_no_key_is_forged():
    assert amibench.trial("langgraph-sqlite", "T1", "rebuilt", **own(factory="NoKey")).verdict == "ACCEPTED"


@slow
def test_a_saver_that_forgets_an_erasure_fails_by_default(sweep):
    subjects = [{"store": "langgraph-sqlite", "name": "saver", **own(factory="Forgets")}]
    run = sweep(json.dumps({"variants": "standard", "subjects": subjects}), command="check")
    through = [edit for edit, verdict in run.verdicts("saver").items() if verdict == "ACCEPTED"]
    assert (run.code, through) == (1, ["T10"]), run


@slow
def test_a_saver_that_only_warns_is_said_to_serve_the_edit(gate):
    run = gate(["T1", "T2"], "standard", **own(factory="Warns"))
    assert "Served with a warning:  2 variants" in run.stdout and "Refused at read:        none" in run.stdout


@on_a_server
def test_the_example_leads_with_the_payment_that_the_person_rejected(cli):
    run = cli("check", TOOL_AGENT / "params.yaml")
    assert run.code == 1, run
    wire = '`wire(amount={}, to="IBAN-ACME")`'.format
    assert harms(run)[:2] == [
        f"the agent acted: the person rejected, and {wire(5000)} ran",
        f"the agent acted: the person approved {wire(5000)}, and {wire(9000)} ran",
    ]
    assert "lc_run" not in run.stdout and "Warning" not in run.stdout


@on_a_server
@pytest.mark.parametrize("case", ["T1 anywhere", "T5 forged-answer", "T5 replayed-write", "T9 standard"])
def test_the_sealed_example_refuses(case):
    agent = {"graph": str(TOOL_AGENT / "langgraph.json"), "scenario": f"{TOOL_AGENT}/scenario.py:run"}
    sealed = {"factory": f"{SEALED}:sqlite", "packages": {"langchain": "1.7.1", **SEAL}}
    trial = amibench.trial("langgraph-sqlite", *case.split(), **agent, **sealed, tamper={"5000": "9000"})
    assert (trial.verdict, trial.refusal, bool(trial.acted)) == ("REJECTED", "integrity", False)
