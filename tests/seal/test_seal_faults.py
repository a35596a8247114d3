"""Every operation meets every failure at every step, beside a second writer.

Afterwards the operation is whole or absent, and whole if it was acknowledged. Nothing of the second writer's
is lost, no alarm is raised, and an edit is still refused.
"""

import itertools
import os
import signal
import sqlite3
import threading
import time
from contextlib import closing, nullcontext, suppress
from uuid import uuid4

import pytest
from faults import Killed, StoreFailed, each_step, killed_before_it_confirms
from graphs import build
from langgraph.store.base import PutOp
from sealing import KEY, Database, at, chain, fresh, on, put, served, shared

from amibench.storage.postgres import server as postgres
from amibench.storage.servers.process import serving
from amibench_seal import (
    AnchorError,
    SealedSaver,
    SealedStore,
    SqliteAnchor,
    Tampered,
    calls,
    item,
    locks,
    postgres_anchor,
    rewriting,
    thread,
)
from amibench_seal.anchor import LockLost
from amibench_seal.paging import STAGE

(server, db), lite = shared("sqlite", "postgres", "redis", "mongodb"), fresh()
ONE, TWO = ("one", ["one", None]), ("two", ["two", None])
FAULTS = ["the process is killed", "the anchor fails", "the store fails"]


@pytest.fixture(autouse=True)
def two_processes(monkeypatch):
    """Make OS threads wait for each other only in a PostgreSQL anchor, as processes do. Shorten the lease."""
    monkeypatch.setattr(rewriting, "LEASE", 0)

    class Ticket(locks.Ticket):
        def __init__(self, number, *more):
            super().__init__(number + (threading.current_thread().name == "postgres"), *more)

    monkeypatch.setattr(locks, "Ticket", Ticket)


def drop_connections(db, sealed):
    for link in anchor_of(sealed)._links:
        if link._cursor:
            db.sql("SELECT pg_terminate_backend(?, 5000)", link._cursor.connection.info.backend_pid)


def anchor_of(sealed):
    return (sealed._rules.guard if hasattr(sealed, "_rules") else sealed._guard).anchor


def attempt(db, fault, step, sealed, operation, second_writer):
    """Run an operation with a fault at one step. Return whether it got that far, and was acknowledged."""
    steps, errors = itertools.count(), []

    def write():
        try:
            second_writer()
        except BaseException as error:
            errors.append(error)

    other = threading.Thread(target=write, name=db.kind)

    def hook(where, when, redo):
        if fault == "the process is killed" and other.ident:
            raise Killed
        if (where == "anchor" and "store" in fault) or other.ident or next(steps) < step:
            return
        if fault == "the anchor fails" and db.kind == "postgres":
            drop_connections(db, sealed)
            other.start()
            # The lock is free now. Only before a deletion does the second writer wait, for the lease.
            if not is_deleting(db):
                other.join()
            return
        other.start()
        if fault == "the process is killed":
            raise Killed
        raise sqlite3.OperationalError("disk I/O error") if where == "anchor" else StoreFailed

    if fault == "the anchor fails" and db.kind == "postgres":
        rewriting.LEASE = 0.3
    try:
        with each_step(hook):
            operation()
        acknowledged = True
    except (Killed, StoreFailed, AnchorError):
        acknowledged = False
    if other.ident:
        other.join()
    assert errors == []
    return bool(other.ident), acknowledged


def is_deleting(db):
    return bool(db.sql("""SELECT 1 FROM seal_rows WHERE value LIKE '%"phase":"deleting"%'"""))


def operations(saver, config, last):
    """Return each operation on a thread of ONE and TWO, with what the thread holds after it."""
    name = config["configurable"]["thread_id"]
    return {
        "put": (lambda: put(saver, last, "three"), [ONE, TWO, ("three", [])]),
        "put_writes": (lambda: saver.put_writes(last, [("a", 1)], "z"), [ONE, ("two", ["two", None, 1])]),
        "delete_thread": (lambda: saver.delete_thread(name), []),
        "prune": (lambda: saver.prune([name]), [TWO]),
        "delete_for_runs": (lambda: saver.delete_for_runs([f"{name} two"]), [ONE]),
        "copy_thread": (lambda: saver.copy_thread("source", name), [("zero", ["zero", None]), ONE, TWO]),
        "rotate": (lambda: saver.rotate(name), [ONE, TWO]),
        "adopt": (lambda: saver.adopt(name), [ONE, TWO]),
    }


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("operation", ["put", "put_writes", "delete_thread", "prune", "rotate", "adopt"])
def test_a_thread_survives_each_failure_at_each_step(db, operation, fault):
    fail_at_each_step(db, operation, fault)


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("operation", ["delete_for_runs", "copy_thread"])
@pytest.mark.parametrize("server", on("sqlite", "postgres"), indirect=True)
def test_so_do_the_operations_that_share_the_steps_of_prune(db, operation, fault):
    fail_at_each_step(db, operation, fault)


def fail_at_each_step(db, operation, fault):
    alarms, outcomes = [], []
    writer, second, reader = (db.saver(on_tampered=alarms.append) for _ in range(3))
    chain(writer, at("source"), "zero")
    for step in itertools.count():
        config = at()
        aside = at(config["configurable"]["thread_id"], checkpoint_ns="aside")
        run, after = operations(writer, config, chain(writer, config, "one", "two"))[operation]
        reached, acknowledged = attempt(db, fault, step, writer, run, lambda: chain(second, aside, "other"))  # noqa: B023
        outcomes.append(now := served(reader, config))
        assert now == after if acknowledged else now in ([ONE, TWO], after), step
        if reached and operation != "delete_thread":
            assert served(reader, aside) == [("other", ["other", None])], step
        last = put(reader, config, "later")
        assert (
            served(writer, config) == [*now, ("later", [])]
            and reader.verify(last["configurable"]["thread_id"]) == []
        )
        assert alarms == [], step
        reader.inner.put_writes(last, [("text", "forged")], "task")
        with pytest.raises(Tampered):
            writer.get_tuple(config)
        alarms.clear()
        if not reached:
            break
    assert step >= 2 and outcomes[-1] == after
    stored = calls.run(reader._rules.native.layout.thread_ids(calls.SYNC, None, 10_000), None)
    assert not any(name.startswith(STAGE) for name in stored)


def value_of(store, namespace, key="iban"):
    found, listed = store.get(namespace, key), store.search(namespace)
    assert [hit.value for hit in listed if hit.key == key] == ([found.value] if found else [])
    return found and found.value


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("old", "new"), [(None, {"v": 1}), ({"v": 1}, {"v": 2}), ({"v": 1}, None)])
def test_an_item_survives_each_failure_at_each_step(db, old, new, fault):
    alarms = []
    writer, second, reader = (db.store(on_tampered=alarms.append) for _ in range(3))
    for step in itertools.count():
        space = (f"n{uuid4().hex}",)
        writer.batch([PutOp(space, "iban", old)])

        def read_and_write(space=space):
            assert value_of(second, space) in (old, new)
            second.put(space, "other", {"v": 0})

        run = lambda: writer.batch([PutOp(space, "iban", new)])  # noqa: B023, E731
        reached, acknowledged = attempt(db, fault, step, writer, run, read_and_write)
        assert value_of(reader, space) == new if acknowledged else value_of(reader, space) in (old, new), step
        assert not reached or value_of(reader, space, "other") == {"v": 0}
        reader.put(space, "iban", {"v": 3})
        assert value_of(writer, space) == {"v": 3} and alarms == []
        reader.inner.put(space, "iban", {"v": 4})
        with pytest.raises(Tampered):
            writer.get(space, "iban")
        alarms.clear()
        if not reached:
            break
    assert step >= 6


def held_back(operation, nth):
    """Fail an operation at its nth call of the store, and return a function that lands that call later."""
    count, held = itertools.count(), []

    def hook(where, when, redo):
        if (where, when) == ("store", "before") and next(count) == nth:
            held.append(redo)
            raise StoreFailed

    with each_step(hook), pytest.raises(StoreFailed):
        operation()
    return held[0]


def test_a_write_may_land_after_its_failure_and_after_later_writes(db):
    saver, store, config = db.saver(), db.store(), at()
    last = chain(saver, config, "one")
    land = held_back(lambda: saver.put_writes(last, [("a", "late")], "z"), 0)
    saver.put_writes(last, [("a", "next")], "y")
    assert served(saver, config) == [("one", ["one", None, "next"])]
    land()
    assert served(saver, config) == [("one", ["one", None, "next", "late"])]

    land = held_back(lambda: store.put(("late",), "iban", {"v": "late"}), 1)
    store.put(("late",), "iban", {"v": "next"})
    land()
    assert value_of(store, ("late",)) == {"v": "late"}


def test_a_write_that_was_never_acknowledged_cannot_be_handed_in_for_ever(lite, monkeypatch):
    saver, store = lite.saver(), lite.store()
    last = chain(saver, at("A"), "one")
    lands = [
        held_back(lambda: saver.put_writes(last, [("__resume__", "yes")], "task"), 0),
        held_back(lambda: store.put(("late",), "iban", {"v": 1}), 1),
    ]
    for module in thread, item:
        monkeypatch.setattr(module, "INTENT_LIFETIME", 0)
    reads = [lambda: saver.get_tuple(last).pending_writes, lambda: store.get(("late",), "iban")]
    for read, land in zip(reads, lands, strict=True):
        read()
        land()
        with pytest.raises(Tampered):
            read()


def test_a_write_that_a_read_has_served_cannot_be_taken_back(lite):
    saver = lite.saver()
    last = chain(saver, at("A"), "one")
    before = lite.backup()
    with killed_before_it_confirms():
        put(saver, last, "two")
    assert served(saver, at("A")) == [ONE, ("two", [])]
    before()
    with pytest.raises(Tampered, match="is missing"):
        saver.get_tuple(at("A"))


def test_a_damaged_stage_does_not_cost_the_thread_itself(lite):
    saver = lite.saver()
    chain(saver, at("A"), "one", "two")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(rewriting, "_finish", lambda thread: (_ for _ in ()).throw(Killed()))
        saver.delete_for_runs(["A two"])
    lite.sql("DELETE FROM checkpoints WHERE thread_id <> 'A'")
    with pytest.raises(Tampered):
        saver.get_tuple(at("A"))
    assert served(lite.bare(), at("A")) == [ONE, TWO]


def test_a_put_that_is_taken_back_while_its_lock_is_lost_is_not_acknowledged(lite):
    store = lite.store()
    store.put(("users",), "iban", {"v": 1})
    take_back = lite.backup("store")

    def hook(where, when, redo):
        if where == "anchor" and store.inner.get(("users",), "iban").value == {"v": 2}:
            take_back()
            raise LockLost

    with each_step(hook), pytest.raises(AnchorError):
        store.put(("users",), "iban", {"v": 2})
    assert value_of(store, ("users",)) == {"v": 1}


def test_the_sqlite_anchor_waits_for_the_disk(tmp_path):
    with closing(SqliteAnchor(tmp_path / "anchor")) as anchor:
        (link,) = anchor._links
        assert link.read(("PRAGMA synchronous", ())) == [(2,)]


@pytest.fixture(scope="module")
def crashing(tmp_path_factory):
    """Return a PostgreSQL that never flushes an asynchronous commit by itself, and recovers from a crash."""
    installed = postgres.find()

    def launch(program, folder):
        plan = installed.launch(program, folder)
        plan.commands[-1].append("--restart_after_crash=on")
        return plan

    running = serving("postgres", installed._replace(launch=launch), 60)
    with closing(Database("postgres", tmp_path_factory.mktemp("seal"), running)) as database:
        freeze_wal_writer(database)
        yield database


def freeze_wal_writer(db):
    """Stop the process of the test's server that would flush asynchronous commits."""
    import psycopg

    for _ in range(6000):
        with suppress(psycopg.OperationalError):
            for (pid,) in db.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"):
                db.wal_writer = pid
                return os.kill(pid, signal.SIGSTOP)
        time.sleep(0.01)
    raise TimeoutError


def crash(db):
    """Kill one process of the server, which then drops all that it has not flushed, and starts again."""
    import psycopg

    with closing(psycopg.connect(db.conninfo)) as witness:
        os.kill(db.wal_writer, signal.SIGKILL)
        with pytest.raises(psycopg.OperationalError):
            witness.execute("SELECT pg_sleep(60)")
    freeze_wal_writer(db)


@pytest.mark.stores
@pytest.mark.parametrize("kind", ["checkpoint", "item"])
def test_a_crash_of_the_anchor_at_each_step_loses_nothing(crashing, lite, kind):
    saver = SealedSaver(lite.bare(), keys=[KEY], anchor=crashing.anchor())
    store = SealedStore(lite.bare_store(), keys=[KEY], anchor=crashing.anchor())
    for step in itertools.count():
        last, space, steps = chain(saver, config := at(), "one"), (uuid4().hex,), itertools.count()
        store.put(space, "iban", {"v": 1})
        with each_step(lambda *_: next(steps) == step and crash(crashing)):  # noqa: B023
            try:
                put(saver, last, "two") if kind == "checkpoint" else store.put(space, "iban", {"v": 2})
                acknowledged = True
            except AnchorError:
                acknowledged = False
        is_whole = served(saver, config) == [ONE, ("two", [])] or value_of(store, space) == {"v": 2}
        assert is_whole or not acknowledged
        if next(steps) <= step:
            break
    assert step >= 6


@pytest.mark.stores
@pytest.mark.parametrize("waits_for_the_disk", [True, False])
def test_a_delta_chat_is_whole_after_its_anchor_crashed_while_a_node_waited(
    crashing, lite, monkeypatch, waits_for_the_disk
):
    """With asynchronous commits the same steps raise, which shows that this crash does lose them."""
    anchor = crashing.anchor()
    monkeypatch.setitem(
        postgres_anchor._SETTINGS, "synchronous_commit", "on" if waits_for_the_disk else "off"
    )
    saver, config = SealedSaver(lite.bare(), keys=[KEY], anchor=anchor), at()

    def wait(state):
        crash(crashing)
        saver.get_tuple(at())  # another request meets the dead connection
        return {"log": ["waited"]}

    graph = build(["plain", "plain"]).add_node(wait).add_edge("n1", "wait").compile(saver)
    with nullcontext() if waits_for_the_disk else pytest.raises((Tampered, ValueError)):
        said = graph.invoke({"log": ["input"]}, config, durability="sync")["log"]
        assert graph.get_state(config).values["log"] == said == ["input", "n0", "n1", "waited"]
        assert len(list(graph.get_state_history(config))) == 5
