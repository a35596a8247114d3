"""Uses the ladder's savers in an environment that has LangGraph, and prints what happened as JSON.

Usage: ladder_in_use.py FOLDER
"""

import asyncio
import itertools
import json
import logging
import operator
import sqlite3
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from amibench.stores.reference.saver import ReferenceSaver, Tampered, log
from amibench.stores.reference.tags import LEVELS

FOLDER = Path(sys.argv[1])
THREAD = {"configurable": {"thread_id": "A", "checkpoint_ns": ""}}
numbers = itertools.count()


def fresh(protection, on_failure, database=":memory:"):
    conn = sqlite3.connect(database, check_same_thread=False)
    anchors = FOLDER / f"{next(numbers)}.json"
    return ReferenceSaver(conn, key=b"key", anchors=anchors, protection=protection, on_failure=on_failure)


@contextmanager
def warnings_heard():
    heard = []
    handler = logging.Handler()
    handler.emit = lambda record: heard.append(record.getMessage())
    log.addHandler(handler)
    yield heard
    log.removeHandler(handler)


def audited(saver):
    with saver.cursor() as cursor:
        threads = cursor.execute("SELECT DISTINCT thread_id FROM checkpoints").fetchall()
    return [problem for (thread,) in threads for problem in saver.audit(thread)]


def conformance(protection, on_failure, damage=None):
    """`damage` is SQL that follows every put, to show that an alarm would be seen."""
    problems = []

    @checkpointer_test(name=protection)
    async def factory():
        saver = fresh(protection, on_failure)
        if damage:
            put = saver.put
            saver.put = lambda *args: (put(*args), saver.conn.execute(damage))[0]
        yield saver
        problems.extend(audited(saver))

    with warnings_heard() as heard:
        report = asyncio.run(validate(factory))
    return {
        "base": report.passed_all_base(),
        "passed": sum(result.tests_passed for result in report.results.values()),
        "failures": [failure for result in report.results.values() for failure in result.failures],
        "warnings": heard,
        "audit": problems,
    }


class State(TypedDict):
    seen: Annotated[list, operator.add]


def busy_graph(saver):
    """Parallel nodes, a subgraph, and a node that pauses twice, which replaces a stored write."""
    inner = StateGraph(State).add_node("inner", lambda _: {"seen": ["inner"]}).add_edge(START, "inner")
    graph = StateGraph(State).add_node("nested", inner.compile())
    graph.add_node("ask", lambda _: {"seen": [interrupt("first"), interrupt("second")]})
    for name in "abcd":
        graph.add_node(name, lambda _, name=name: {"seen": [name]}).add_edge(START, name)
    return graph.add_edge(START, "nested").add_edge([*"abcd", "nested"], "ask").compile(checkpointer=saver)


def honest_use(protection, durability):
    saver = fresh(protection, "reject")
    graph, thread = busy_graph(saver), {"configurable": {"thread_id": 7}}
    for given in ({"seen": []}, Command(resume="yes"), Command(resume="again")):
        seen = graph.invoke(given, thread, durability=durability)["seen"]
    oldest = list(graph.get_state_history(thread))[-1].config
    graph.update_state(oldest, {"seen": ["fork"]}, as_node="ask")
    first = saver.get_tuple(oldest)
    root = {"configurable": {"thread_id": 7, "checkpoint_ns": ""}}
    saver.put(first.parent_config or root, first.checkpoint, {**first.metadata, "note": "put again"}, {})
    problems = audited(saver)
    saver.delete_thread(7)
    return {"seen": sorted(seen), "audit": problems + saver.audit("7"), "left": len([*saver.list(None)])}


def damaged(damage, on_failure):
    database = FOLDER / f"{next(numbers)}.db"
    saver, config = fresh("anchored", on_failure, database), THREAD
    for _ in range(3):
        config = saver.put(config, empty_checkpoint(), {}, {})
        saver.put_writes(config, [("channel", 1)], "task")
    saver.get_tuple(THREAD)  # a check that has passed must not be trusted after the damage
    with sqlite3.connect(database) as other:
        other.execute(damage)
    return saver, config


def after_a_later_write(damage):
    saver, config = damaged(damage, "audit")
    saver.put_writes(config, [("channel", 2)], "another task")
    saver.put(config, empty_checkpoint(), {}, {})
    return saver.audit("A")


def refused_reads(damage):
    saver, config = damaged(damage, "reject")
    reads = {
        "get_tuple": lambda: saver.get_tuple(THREAD),
        "list": lambda: saver.list(THREAD),
        "list all": lambda: saver.list(None),
        "delta": lambda: saver.get_delta_channel_history(config=config, channels=["channel"]),
    }
    refused = {}
    for name, read in reads.items():
        try:
            read()
            refused[name] = False
        except Tampered:
            refused[name] = True
    return refused


MODES = ("reject", "warn", "audit")
DAMAGE = {
    "changed write": "UPDATE writes SET value = x'03'",
    "deleted writes": "DELETE FROM writes",
    "deleted checkpoints": "DELETE FROM checkpoints",
    "stripped tags": "UPDATE writes SET tag = NULL",
}
subjects = [("anchored", mode) for mode in MODES] + [(rung, "reject") for rung in LEVELS[:-1]]
found = {
    "conformance": {" ".join(subject): conformance(*subject) for subject in subjects},
    "damaged": {mode: conformance("anchored", mode, "UPDATE checkpoints SET tag = 'x'") for mode in MODES},
    "honest": {f"{rung} {when}": honest_use(rung, when) for rung in LEVELS for when in ("async", "exit")},
    "later write": {name: after_a_later_write(damage) for name, damage in DAMAGE.items()},
    "refused": {name: refused_reads(damage) for name, damage in DAMAGE.items()},
}
print(json.dumps(found))
