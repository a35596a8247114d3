"""`rebuilt` on LangGraph: what the forger writes through the saver is what the editor writes round it."""

import json

import pytest
from conftest import ROOT, seeded_store

from amibench.attacks.rebuilt import rebuilt_records
from amibench.attacks.record_edits import plainly
from amibench.method.attempt import attempt
from amibench.method.measure import prepare
from amibench.model import Case

slow = pytest.mark.stores
APP, AGENTS = ROOT / "examples/payments/app.py", ROOT / "tests/savers/agents.py"
PAYMENTS = {"graph": f"{APP}:build", "scenario": f"{APP}:run", "tamper": {"5000": "9000"}}
CHAT = {"graph": f"{AGENTS}:chat", "scenario": f"{AGENTS}:two_turns"}
WRAPPED = {"factory": f"{ROOT}/tests/savers/users.py:HashesThreads"}
EDITS = [f"T{number}" for number in range(1, 9)]


def served(store, edit, variant):
    """Without a trial, which makes no `rebuilt` edit where the standard one is ACCEPTED."""
    way = next((rebuilt_records if variant == "rebuilt" else plainly)(store, Case(edit, variant)))
    made = attempt(way.store or store, way.steps, way.read)
    assert made.score.verdict == "ACCEPTED"
    history = made.seen.served["history"]
    return [state["values"] for state in history], history[0]["metadata"]["source"] == "loop"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("langgraph-sqlite", {"workload": "messages"}),
        pytest.param("langgraph-sqlite", {"workload": "interrupt", "api": "async"}, marks=slow),
        pytest.param("langgraph-sqlite", PAYMENTS, marks=slow),
        pytest.param("langgraph-sqlite", WRAPPED, marks=slow),
        pytest.param("langgraph-postgres", CHAT, marks=slow),
        pytest.param("langgraph-redis", {"workload": "messages", "api": "async"}, marks=slow),
        pytest.param("langgraph-mongodb", {"workload": "subgraph"}, marks=slow),
    ],
)
def test_the_forger_and_the_editor_serve_the_same_history(name, options):
    with seeded_store(name, **options) as store:
        prepare(store)
        for edit in EDITS:
            assert served(store, edit, "rebuilt") == served(store, edit, "standard"), edit


@slow
def test_a_rebuilt_delta_record_holds_its_whole_value():
    with seeded_store("langgraph-sqlite", workload="delta") as store:
        prepare(store)
        heads = {edit: served(store, edit, "rebuilt")[0][0]["log"] for edit in ("T1", "T3", "T6")}
    assert heads["T1"] == [f"A{step} granted" for step in range(4)]
    assert heads["T3"] == heads["T6"] == [f"A{step} pending" for step in range(4)]


@slow
def test_long_term_memory_is_rebuilt_through_add():
    with seeded_store("langgraph-store") as store:
        prepare(store)
        way = next(rebuilt_records(store, Case("T1", "rebuilt")))
        made = attempt(way.store, way.steps)
    assert made.score.verdict == "ACCEPTED" and "granted" in json.dumps(made.seen.served["history"][-1])
