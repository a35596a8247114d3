"""Observe mode, and a roll-out under traffic with its way back."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from graphs import build
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from sealing import KEY, at, chain, fresh, on, put, served, shared

from amibench_seal import SealedSaver, Tampered

(server, db), lite = shared("sqlite", "postgres", "mongodb"), fresh()
ANN = ("users", "ann")
ONE, TWO = ("one", ["one", None]), ("two", ["two", None])


class Chatter:
    def __init__(self, db, name, stack):
        command = [sys.executable, Path(__file__).with_name("chatting.py"), name, db.folder, db.conninfo]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.process = stack.enter_context(subprocess.Popen(command, env=environment, **pipes))
        stack.callback(self.process.kill)

    def deploy(self, mode):
        """Return what it has said and heard so far. An empty mode ends it."""
        print(mode, file=self.process.stdin)
        return json.loads(self.process.stdout.readline())


@pytest.mark.parametrize("server", on("postgres"), indirect=True)
def test_a_roll_out_and_its_way_back_under_traffic(db):
    bare, bare_store = db.bare(), db.bare_store()
    for number in range(150):
        chain(bare, at(f"{'az'[number % 2]}old {number}"), "one")
    bare_store.put(ANN, "iban", {"v": 1})
    saver, store = db.saver(mode="observe"), db.store(mode="observe")
    with ExitStack() as stack:
        chatters = [Chatter(db, name, stack) for name in ("first", "second")]

        def deploy(mode):
            """Move one process and then the other, which chats on meanwhile. Return their alarms so far."""
            return [kind for chatter in chatters for kind in chatter.deploy(mode)["alarms"]]

        deploy("bare"), deploy("observe")
        assert saver.threads() == []
        saver.adopt(), store.adopt()
        assert saver.verify() == store.verify() == []

        # An edit after the sealing, which observe serves and writes on, and which the editor then takes back.
        old = bare.get_tuple(at("aold 0"))
        (
            bare.put_writes(old.config, [("text", "forged")], "forged"),
            bare_store.put(ANN, "iban", {"v": "theirs"}),
        )
        assert saver.get_tuple(at("aold 0")).pending_writes[0][2] == "forged"
        chain(saver, old.config, "two"), store.put(ANN, "iban", {**store.get(ANN, "iban").value, "more": 1})
        db.sql("DELETE FROM checkpoint_writes WHERE task_id = 'forged'")

        assert deploy("enforce") == deploy("observe") == []
        assert [p.thread_id or p.key for p in saver.verify() + store.verify()] == ["aold 0", "iban"]
        # The second observes for two more turns, so that it surely reads what the first wrote bare.
        first, second = chatters
        first.deploy("bare"), second.deploy("observe"), second.deploy("bare")
        reports = [chatter.deploy("") for chatter in chatters]
        assert [chatter.process.wait() for chatter in chatters] == [0, 0]

    assert reports[0]["alarms"] == [] and reports[1]["alarms"], (
        "the second saw the first write without the seal"
    )
    graph = build(["plain", "parallel"]).compile(bare)
    for thread, turns in {**reports[0]["said"], **reports[1]["said"]}.items():
        assert [
            entry for entry in graph.get_state(at(thread)).values["log"] if isinstance(entry, int)
        ] == turns
    for read in lambda: db.saver().get_tuple(at("aold 0")), lambda: db.store().get(ANN, "iban"):
        with pytest.raises(Tampered):
            read()


def test_observe_seals_and_reports_nothing_before_adopt(db):
    alarms = []
    saver, store = (
        db.saver(mode="observe", on_tampered=alarms.append),
        db.store(mode="observe", on_tampered=alarms.append),
    )
    chain(db.bare(), chain(saver, at("A"), "one"), "two")
    chain(saver, at("B"), "one"), saver.delete_thread("B"), chain(db.bare(), at("B"), "one")
    store.put(ANN, "iban", {"v": 1}), store.inner.put(ANN, "iban", {"v": 2})
    assert served(saver, at("A")) == [ONE, TWO] and store.search(ANN)[0].value == store.get(
        ANN, "iban"
    ).value == {"v": 2}
    assert store.list_namespaces() == [ANN] and saver.threads() == []
    with pytest.raises(ValueError, match="start with adopt"):
        saver.adopt("A")
    saver.adopt(), store.adopt()
    assert alarms == [] == db.saver().verify() + db.store().verify() and saver.threads() == ["A", "B"]


def test_a_step_that_is_under_way_when_its_thread_is_adopted_raises_no_alarm(db):
    saver = db.saver(mode="observe")
    for name, parent in ("A", chain(saver, at("A"), "one")), ("B", at("B")):
        checkpoint = {**empty_checkpoint(), "v": 4, "channel_values": {"text": "two"}}
        saver.inner.put_writes(
            at(name, checkpoint_id=checkpoint["id"]), [("text", "two"), ("next", None)], "task"
        )
        saver.adopt()
        saver.put(parent, checkpoint, {}, {})
        assert served(db.saver(), at(name))[-1] == TWO


def test_while_adopt_runs_a_thread_or_item_is_adopted_when_it_is_used(lite):
    alarms = []
    saver, store = (
        lite.saver(mode="observe", on_tampered=alarms.append),
        lite.store(mode="observe", on_tampered=alarms.append),
    )
    last = {name: chain(saver, at(name), "one") for name in "ABCD"}

    def meanwhile():
        if "B" not in saver.threads():
            chain(saver, last["B"], "two"), saver.copy_thread("D", "copy")
            assert served(saver, at("C")) == [ONE]

    saver.adopt(progress=meanwhile)
    store.put(ANN, "iban", {"v": 1})
    store.adopt(progress=lambda: (store.inner.put(ANN, "late", {}), store.search(ANN)))
    assert served(lite.saver(), at("B")) == [ONE, TWO] and alarms == [] == saver.verify() + store.verify()


def test_observe_serves_a_problem_and_enforce_then_refuses_what_was_built_on_it(db):
    alarms = []
    observing, enforcing, bare = db.saver(mode="observe", on_tampered=alarms.append), db.saver(), db.bare()
    observing.adopt()
    forged = {
        name: chain(bare, chain(observing, at(name), "one"), "forged")
        for name in ("rewound", "adopted", "deleted")
    }
    for name, config in forged.items():
        assert [text for text, _ in served(observing, at(name))] == ["one", "forged"]
        on_top = chain(observing, config, "on top")
        with pytest.raises(Tampered, match="observe mode"):
            enforcing.get_tuple(on_top)
    assert {problem.kind for problem in alarms} == {"forged"}
    observing.adopt()
    for change in (
        enforcing.rotate,
        lambda name: enforcing.copy_thread(name, "copy"),
        lambda name: put(enforcing, at(name), "x"),
    ):
        with pytest.raises(Tampered):
            change("rewound")
    enforcing.rewind("rewound"), enforcing.adopt("adopted"), enforcing.delete_thread("deleted")
    assert [len(served(enforcing, at(name))) for name in forged] == [1, 3, 0] and enforcing.verify() == []


def test_after_adopt_observe_leaves_unsealed_data_unsealed(lite):
    alarms = []
    saver, store = (
        lite.saver(mode="observe", on_tampered=alarms.append),
        lite.store(mode="observe", on_tampered=alarms.append),
    )
    saver.adopt(), store.adopt()
    chain(saver, chain(saver.inner, at("A"), "one"), "two")
    store.inner.put(ANN, "iban", {"v": 1}), store.put(ANN, "iban", {"v": 2})
    assert served(saver, at("A")) == [ONE, TWO] and store.search(ANN)[0].value == {"v": 2}
    assert {problem.kind for problem in alarms} == {"unsealed"}
    assert [problem.kind for problem in saver.verify() + store.verify()] == ["unsealed", "unsealed"]


def test_an_item_that_observe_served_stays_refused_when_its_edit_is_taken_back(lite):
    observing, enforcing = lite.store(mode="observe"), lite.store()
    observing.adopt()
    for key in "adopted", "deleted":
        observing.put(ANN, key, {"v": 1})
    take_back = lite.backup("store")
    lite.sql("""UPDATE store SET value = '{"v": "theirs"}'""")
    stolen = observing.search(ANN)[0].value
    take_back()
    for key in "adopted", "deleted":
        observing.put(ANN, key, stolen)
        with pytest.raises(Tampered, match="observe mode"):
            enforcing.get(ANN, key)
    enforcing.adopt(ANN, "adopted"), enforcing.delete(ANN, "deleted")
    assert [hit.key for hit in enforcing.search(ANN)] == ["adopted"]


def test_observe_is_refused_where_adoption_would_rewrite_threads(lite):
    with pytest.raises(ValueError, match="not sealed in place"):
        SealedSaver(InMemorySaver(), keys=[KEY], anchor=lite.anchor(), mode="observe")
