"""Alarms, `verify`, `rewind`, `restore` and `expire`."""

import asyncio
import logging
import pickle
from datetime import UTC, datetime, timedelta

import pytest
from graphs import build
from langgraph.types import Command
from sealing import KEY, OTHER_KEY, at, chain, fresh, on, put, served, shared

from amibench_seal import SealedSaver, SealedStore, Tampered, upkeep

(server, db), lite = shared("sqlite", "postgres", "redis", "mongodb"), fresh()
ANN = ("users", "ann")
ONE, TWO = ("one", ["one", None]), ("two", ["two", None])
on_sql = pytest.mark.parametrize("server", on("sqlite", "postgres"), indirect=True)


def name_of(config):
    return config["configurable"]["checkpoint_id"]


def writes_table(db):
    return "writes" if db.kind == "sqlite" else "checkpoint_writes"


def test_an_alarm_is_raised_logged_and_passed_on_once(lite, caplog):
    def alert(problem):
        alarms.append(problem)
        raise RuntimeError("the pager is down")

    alarms = []
    saver, store = lite.saver(on_tampered=alert), lite.store(on_tampered=alert)
    last = chain(saver, at("A\nforged line"), "one")
    store.put(ANN, "iban", {"v": 1})
    lite.sql("DELETE FROM checkpoints"), lite.sql("UPDATE store SET value = '{}'")
    for read in lambda: saver.get_tuple(last), lambda: store.get(ANN, "iban"):
        with pytest.raises(Tampered) as raised:
            read()
        assert alarms[-1] is raised.value
    fields = [
        (p.kind, p.thread_id, p.checkpoint_id, p.namespace, p.key) for p in pickle.loads(pickle.dumps(alarms))
    ]
    assert fields == [
        ("missing", "A\nforged line", name_of(last), None, None),
        ("changed", None, None, ANN, "iban"),
    ]
    logged = [record for record in caplog.records if hasattr(record, "tampered")]
    assert [(r.name, r.levelno, r.tampered) for r in logged] == [
        ("amibench_seal", logging.ERROR, p) for p in alarms
    ]
    assert not any("\n" in record.getMessage() for record in logged)


def test_each_kind_of_problem_of_an_item_is_named(lite):
    store, bare = lite.store(), lite.bare_store()
    for key in "changed", "missing", "rolled_back", "erased", "forged", "intact":
        store.put(ANN, key, {"v": 1})
    old = lite.sql("SELECT * FROM store WHERE key IN ('rolled_back', 'erased')")
    store.put(ANN, "rolled_back", {"v": 2}), store.delete(ANN, "erased"), store.delete(ANN, "forged")
    lite.store([OTHER_KEY]).put(ANN, "unknown_key", {})
    for row in old:
        lite.sql(f"REPLACE INTO store VALUES ({', '.join('?' * len(row))})", *row)
    for key in "changed", "forged", "unsealed":
        bare.put(ANN, key, {"v": 9})
    bare.delete(ANN, "missing")
    kinds = "changed", "missing", "rolled_back", "forged", "unsealed", "unknown_key"
    assert {p.key: p.kind for p in store.verify()} == {
        "erased": "rolled_back",
        **dict(zip(kinds, kinds, strict=True)),
    }
    assert store.get(ANN, "intact") and store.verify(ANN, "intact") == []
    store.adopt()
    assert len(store.verify()) == 6, "it takes only what the anchor has never known"
    store.adopt(ANN, "changed")
    assert store.get(ANN, "changed").value == {"v": 9} and len(store.verify()) == 5


@on_sql
def test_verify_names_one_edit_of_each_kind_among_1000_threads_and_rewind_goes_on(db):
    saver, bare, writes = db.saver([KEY]), db.bare(), writes_table(db)
    for number in range(993):
        put(bare, at(f"intact {number}"), "one")
    saver.adopt()
    kinds = "changed", "missing", "forged", "rolled_back", "unknown_key"
    last = {name: chain(saver, at(name), "one", "two") for name in (*kinds, "all gone")}
    db.sql("UPDATE checkpoints SET metadata = '{}' WHERE checkpoint_id = ?", name_of(last["changed"]))
    db.sql(f"DELETE FROM {writes} WHERE checkpoint_id = ?", name_of(last["missing"]))
    last["forged"] = put(bare, last["forged"], "three")
    for answer, writer in ("no", saver), ("yes", saver), ("no", bare):
        writer.put_writes(last["rolled_back"], [("__resume__", answer)], "task")
    last["unknown_key"] = put(db.saver([OTHER_KEY]), last["unknown_key"], "three")
    last["unsealed"] = put(bare, at("unsealed"), "one")
    db.sql("DELETE FROM checkpoints WHERE thread_id = 'all gone'")

    seen = []
    problems = saver.verify(progress=lambda: seen.append(1))
    assert len(seen) == 1000
    found = sorted((p.thread_id, p.kind, p.checkpoint_id) for p in problems if p.thread_id != "all gone")
    assert found == sorted((kind, kind, name_of(last[kind])) for kind in (*kinds, "unsealed"))
    assert [p.kind for p in problems if p.thread_id == "all gone"] == ["missing", "missing"]

    for name, left in ("changed", [ONE]), ("missing", [ONE]), ("forged", [ONE, TWO]), ("rolled_back", [ONE]):
        config = saver.rewind(name)
        assert config == saver.get_tuple(at(name)).config and served(saver, at(name)) == left
        chain(saver, config, "on")
        assert saver.verify(name) == []
    for name in "all gone", "unsealed", "unknown_key":
        before = served(bare, at(name))
        with pytest.raises(Tampered):
            saver.rewind(name)
        assert served(bare, at(name)) == before


def test_verify_reads_a_thread_that_is_longer_than_a_page(lite, monkeypatch):
    monkeypatch.setattr(upkeep, "ROWS", 8)
    saver = lite.saver()
    first = {name: chain(saver, at(name), "first") for name in "ABCD"}
    chain(saver, first["B"], *map(str, range(40)))
    for name in "BD":
        lite.sql("DELETE FROM writes WHERE checkpoint_id = ?", name_of(first[name]))
    assert [problem.checkpoint_id for problem in saver.verify()] == [name_of(first[name]) for name in "BD"]


def test_verify_goes_past_rows_that_cannot_be_read(lite):
    saver = lite.saver()
    last = [chain(saver, at(name), "one", "two") for name in "AB"]
    lite.sql("UPDATE checkpoints SET metadata = 'no JSON' WHERE checkpoint_id = ?", name_of(last[0]))
    lite.sql(
        "UPDATE checkpoints SET checkpoint = replace(checkpoint, 'two', 'owt') WHERE checkpoint_id = ?",
        name_of(last[1]),
    )
    assert [problem.checkpoint_id for problem in saver.verify()] == list(map(name_of, last))
    for name in "AB":
        saver.rewind(name)
        assert served(saver, at(name)) == [ONE]


@pytest.mark.parametrize("has_deltas", [False, True])
def test_rewind_keeps_later_checkpoints_unless_they_need_the_edited_one(db, has_deltas):
    saver = db.saver()
    if has_deltas:
        graph = build(["plain", "plain"]).compile(saver)
        graph.invoke({"log": ["input"]}, at("A"), durability="sync")
        edited = next(state.config for state in graph.get_state_history(at("A")) if state.next == ("n0",))
    else:
        chain(saver, edited := chain(saver, at("A"), "one", "edited"), "two")
    saver.inner.put_writes(edited, [("log", ["forged"])], "forged")
    config = saver.rewind("A")
    if has_deltas:
        assert (
            graph.invoke(None, config)["log"]
            == ["input", "n0", "n1"]
            == graph.get_state(at("A")).values["log"]
        )
    else:
        assert served(saver, at("A")) == [ONE, TWO]
    assert saver.verify() == []


@on_sql
def test_an_edited_backup_is_restored(db):
    saver, store = db.saver(), db.store()
    graph = build(["ask twice", "plain"]).compile(saver)
    graph.invoke({"log": ["input"]}, at("waiting"))
    names = "untouched", "longer", "erased", "erased and used again", "pruned", "edited", "cut"
    last = {name: chain(saver, at(name), "one", "two") for name in names}
    keys = "untouched", "overwritten", "erased", "erased and used again", "edited", "cut"
    for key in keys:
        store.put(ANN, key, {"v": 1})
    taken_at, backups = datetime.now(UTC), (db.backup(), db.backup("store"))

    for answer in "lost", "lost too":
        graph.invoke(Command(resume=answer), at("waiting"))
    for name in "longer", "cut":
        chain(saver, last[name], "three")
    saver.prune(["pruned"])
    for name in "erased", "erased and used again":
        saver.delete_thread(name), store.delete(ANN, name)
    for name in "new", "erased and used again":
        chain(saver, at(name), "new"), store.put(ANN, name, {"v": "new"})
    store.put(ANN, "overwritten", {"v": 2})

    for put_back in backups:
        put_back()
    db.sql("UPDATE checkpoints SET metadata = '{}' WHERE checkpoint_id = ?", name_of(last["edited"]))
    db.sql("DELETE FROM checkpoints WHERE checkpoint_id = ?", name_of(last["cut"]))
    (
        db.sql("UPDATE store SET value = '{}' WHERE key = 'edited'"),
        db.sql("DELETE FROM store WHERE key = 'cut'"),
    )

    for _ in range(2):
        assert {(p.thread_id, p.kind) for p in saver.restore(taken_at=taken_at)} == {
            ("edited", "changed"),
            ("cut", "missing"),
        }
        refused = {(p.key, p.kind) for p in store.restore(taken_at=taken_at)}
        assert refused == {("edited", "changed"), ("cut", "missing"), ("overwritten", "rolled_back")}
    for name in "edited", "cut":
        for read in lambda: saver.get_tuple(at(name)), lambda: store.get(ANN, name):  # noqa: B023
            with pytest.raises(Tampered):
                read()
    for name in "erased", "erased and used again", "new":
        assert served(saver, at(name)) == served(saver.inner, at(name)) == []
        assert store.get(ANN, name) is None is store.inner.get(ANN, name)
    assert served(saver, at("pruned")) == served(saver.inner, at("pruned")) == [TWO]
    for name in "untouched", "longer":
        chain(saver, last[name], "on")
        assert served(saver, at(name)) == [ONE, TWO, ("on", ["on", None])]
    assert graph.get_state(at("waiting")).interrupts[0].value == "question 0"
    graph.invoke(Command(resume="a"), at("waiting"))
    assert graph.invoke(Command(resume="b"), at("waiting"))["log"] == ["input", "a", "b", "n1"]
    assert store.get(ANN, "untouched").value == {"v": 1} and "new" not in saver.threads()


def test_after_a_lost_anchor_adopt_trusts_what_is_stored(lite):
    chain(lite.saver(), at("A"), "one"), lite.store().put(ANN, "iban", {"v": 1})
    lite.stack.close()
    (lite.folder / "anchor").unlink()
    saver, store = lite.saver(), lite.store()
    assert [problem.kind for problem in saver.verify() + store.verify()] == ["unsealed", "unsealed"]
    saver.adopt(), store.adopt()
    assert served(saver, at("A")) == [ONE] and store.get(ANN, "iban")


def test_expire_erases_what_was_not_written_for_so_long(db):
    bare, saver = db.bare(), db.saver()
    for name in "old", "old but written on":
        checkpoint = {
            **bare.get_tuple(put(bare, at("recent"), "one")).checkpoint,
            "ts": "2020-01-01T00:00:00+00:00",
        }
        last = bare.put(at(name), checkpoint, {}, checkpoint["channel_versions"])
    saver.adopt()
    saver.put_writes(last, [("__resume__", "yes")], "task")
    assert (
        saver.expire(older_than=timedelta(days=30)) == 1 and saver.expire(older_than=timedelta(days=30)) == 0
    )
    assert saver.threads() == ["old but written on", "recent"] and bare.get_tuple(at("old")) is None
    assert saver.verify() == []


@on_sql
def test_expire_goes_by_an_items_sealed_time(db):
    bare, store = db.bare_store(), db.store()
    for key in "old", "old, made young", "recent", "recent, made old":
        bare.put(ANN, key, {})
    db.sql("UPDATE store SET updated_at = '2020-01-01 00:00:00' WHERE key IN ('old', 'old, made young')")
    store.adopt()
    for key, year in ("old, made young", 2999), ("recent, made old", 2020):
        db.sql(f"UPDATE store SET updated_at = '{year}-01-01 00:00:00' WHERE key = ?", key)
    assert store.expire(("others",), older_than=timedelta(days=30)) == 0
    assert store.expire(older_than=timedelta(days=30)) == 2
    assert {hit.key for hit in bare.search(ANN)} == {"recent", "recent, made old"}


def test_bad_arguments_are_refused(lite):
    for sealed in lite.saver(), lite.store():
        for taken_at in "yesterday", datetime(2020, 1, 1), datetime.now(UTC) + timedelta(days=1):
            with pytest.raises((TypeError, ValueError), match="taken_at"):
                sealed.restore(taken_at=taken_at)
        for age in 30, timedelta(0), timedelta(days=-1):
            with pytest.raises((TypeError, ValueError), match="older_than"):
                sealed.expire(older_than=age)
    with pytest.raises(ValueError, match="mode must be"):
        lite.saver(mode="warn")
    with pytest.raises(TypeError, match="on_tampered must be a sync function"):
        lite.saver(on_tampered=asyncio.sleep)
    with pytest.raises(TypeError, match="tuple of labels"):
        lite.store().adopt("users")


def test_each_operation_has_an_async_twin(db):
    async def use():
        async with db.bare_async() as inner, db.bare_async_store() as items:
            saver = SealedSaver(inner, keys=[KEY], anchor=db.anchor())
            store = SealedStore(items, keys=[KEY], anchor=db.anchor())
            last = chain(db.bare(), at("A"), "one", "two")
            await items.aput(ANN, "iban", {"v": 1})
            for sealed in saver, store:
                await sealed.aadopt(), await sealed.arotate()
                assert await sealed.averify() == [] == await sealed.arestore(taken_at=datetime.now(UTC))
            db.bare().put_writes(last, [("text", "forged")], "forged")
            assert len(await saver.averify("A")) == 1 and await saver.athreads() == ["A"]
            assert (await saver.aget_tuple(await saver.arewind("A"))).checkpoint["channel_values"][
                "text"
            ] == "one"
            for sealed in saver, store:
                assert await sealed.aexpire(older_than=timedelta(microseconds=1)) == 1

    asyncio.run(use())
