"""What a real deployment meets: large threads, slow embedders, failing databases and busy event loops."""

import asyncio
import base64
import itertools
import random
import sqlite3
import threading
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime

import pytest
from faults import each_step
from graphs import build
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from sealing import KEY, OTHER_KEY, at, chain, fresh, on, put, served, shared

from amibench_seal import SealedSaver, SealedStore, Tampered, calls, item

(server, db), lite = shared("sqlite", "postgres", "redis", "mongodb", "memory"), fresh()
ANN = ("users", "ann")
ONE_LABEL = ("users",)  # the bare Redis store can `get` from no other
ONE, TWO = ("one", ["one", None]), ("two", ["two", None])


def only(*kinds):
    return pytest.mark.parametrize("server", on(*kinds), indirect=True)


def embed(texts):
    return [[text.count("tea") + 0.01, text.count("rain") + 0.0] for text in texts]


@only("mongodb")
def test_whatever_fits_bare_fits_sealed(db):
    large = "x" * 13_000_000
    checkpoint = {**empty_checkpoint(), "channel_values": {"text": large}}
    first = db.bare().put(at("A"), checkpoint, {}, {})
    (saver := db.saver()).adopt("A")
    saver.put(first, {**checkpoint, "id": empty_checkpoint()["id"]}, {}, {})
    saver.copy_thread("A", "B")
    assert served(saver, at("A")) == served(saver, at("B")) == [(large, [])] * 2


@only("sqlite")
def test_a_rewrite_that_the_store_refuses_leaves_the_thread_as_it_was(db):
    chain(saver := db.saver(), at("A"), "one", "two")
    db.sql("CREATE TRIGGER full BEFORE INSERT ON writes BEGIN SELECT raise(ABORT, 'too large'); END")
    with pytest.raises(sqlite3.IntegrityError, match="too large"):
        saver.prune(["A"])
    assert served(saver, at("A")) == [ONE, TWO] and db.sql("SELECT DISTINCT thread_id FROM checkpoints") == [
        ("A",)
    ]


@only("postgres")
def test_the_memory_of_adopt_and_verify_does_not_grow_with_the_thread(db):
    bare, saver, peaks = db.bare(), db.saver(), []
    for name, length in ("short", 70), ("long", 280):
        config, versions = at(name), {"document": "1"}
        for number in range(length):
            checkpoint = {**empty_checkpoint(), "v": 4, "channel_versions": versions}
            checkpoint["channel_values"] = {"document": ["x" * 200_000]}
            config = bare.put(config, checkpoint, {}, {} if number else versions)
        tracemalloc.start()
        saver.adopt(name)
        assert saver.verify(name) == []
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@only("sqlite", "redis")
def test_the_anchor_never_holds_content(db):
    saver, store = db.saver([KEY, OTHER_KEY]), db.store()
    put(db.bare(), at("A"), "confidential")
    saver.adopt()
    for _ in range(2):
        saver.put_writes(put(saver, at("A"), "confidential"), [("text", "confidential")], "task")
    store.put(ANN, "note", {"text": "confidential"})
    saver.copy_thread("A", "B"), saver.rotate(), saver.prune(["A"]), saver.delete_thread("A")
    stored = b"".join(file.read_bytes() for file in db.folder.glob("anchor*") if file.is_file())
    spellings = [base64.b64encode(b"  confidential"[shift:])[4:-4] for shift in range(3)]
    assert b"thread:A" in stored and not any(text in stored for text in (b"confidential", *spellings))


@only("redis")
def test_floats_on_redis_survive_restarts_and_are_still_guarded(db):
    store, redis = db.store(), db.redis()
    chance = random.Random(0)
    store.put(
        ONE_LABEL,
        "floats",
        {"x": 0.9452706955539223, "many": [chance.random() * 10.0**n for n in range(-200, 200)]},
    )
    sealed = store.get(ONE_LABEL, "floats").value
    assert sealed == store.inner.get(ONE_LABEL, "floats").value and sealed["x"] != 0.9452706955539223
    (key,) = redis.keys("store:*")
    redis.restore(key, 0, redis.dump(key), replace=True)  # as a restart does
    assert store.inner.get(ONE_LABEL, "floats").value != sealed
    assert store.get(ONE_LABEL, "floats").value == store.search(ONE_LABEL)[0].value == sealed
    redis.json().set(key, "$.value.x", 0.945270696)
    with pytest.raises(Tampered, match="was changed"):
        store.get(ONE_LABEL, "floats")


@only("redis")
def test_an_edited_vector_cannot_carry_an_item_into_another_users_search(db):
    store, redis = db.store(index={"dims": 2, "embed": embed}), db.redis()
    store.put(ANN, "note", {"text": "tea"})
    redis.json().set(redis.keys("store_vectors:*")[0], "$.prefix", r"users\.bob")
    assert store.inner.search(("users", "bob"), query="tea")
    with pytest.raises(Tampered):
        store.search(("users", "bob"), query="tea")


@only("sqlite", "postgres", "mongodb")
def test_text_that_json_normalizes_raises_no_alarm(db):
    halves = "\ud83d\ude00"  # an emoji, as a stream may deliver it
    for saver, name in (db.saver(), "sealed"), (db.bare(), "bare"):
        put(saver, at(name), halves, note=halves)
    assert served(db.saver(), at("sealed")) == served(db.bare(), at("bare"))


@only("redis")
def test_the_redis_store_builds_nothing_from_a_value_that_is_not_verified(db, monkeypatch):
    store, redis = db.store(), db.redis()
    store.put(ONE_LABEL, "when", {"at": datetime(2020, 1, 1, tzinfo=UTC)})
    assert store.get(ONE_LABEL, "when").value == store.inner.get(ONE_LABEL, "when").value
    redis.json().set(redis.keys("store:*")[0], "$.value.__serde_data__", "00")
    monkeypatch.setattr(store.inner._serde, "loads_typed", lambda data: pytest.fail("it was decoded"))
    with pytest.raises(Tampered):
        store.search(ONE_LABEL)


@only("postgres", "redis", "memory")
def test_puts_that_fail_in_the_embedder_cost_no_wait_and_raise_no_alarm(db, monkeypatch):
    def moody(texts):
        if any("fail" in text for text in texts):
            raise ValueError("the embedder is down")
        return embed(texts)

    store = db.store(index={"dims": 2, "embed": moody})
    store.put(ANN, "0", {"text": "tea"})
    for number in range(20):
        with pytest.raises(ValueError, match="embedder is down"):
            store.put(ANN, str(number), {"text": "fail"})
    monkeypatch.setattr(calls.Api, "sleep", lambda *_: pytest.fail("it waited"))
    for asked in {}, {"query": "tea"}:
        assert repr(store.search(ANN, **asked)) == repr(store.inner.search(ANN, **asked))
    with pytest.raises(ValueError, match="embedder is down"):
        store.search(ANN, query="fail")
    assert store.verify() == []


def test_a_locked_database_and_a_bad_filter_raise_their_own_errors(lite):
    store = lite.store()
    store.put(ANN, "k", {"v": 1})
    with pytest.raises(ValueError, match="Unsupported operator"):
        store.search(ANN, filter={"v": {"$near": 1}})
    lite.stack.close()
    with closing(sqlite3.connect(lite.folder / "store.db", timeout=0, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = DELETE")
        store = SealedStore(type(store.inner)(connection), keys=[KEY], anchor=lite.anchor())
        store.get(ANN, "k")
        with closing(sqlite3.connect(lite.folder / "store.db")) as other:
            other.execute("BEGIN EXCLUSIVE")
            with pytest.raises(ValueError, match="database is locked"):
                store.get(ANN, "k")


@only("sqlite", "postgres", "redis")
def test_an_adopted_item_may_expire_by_its_own_ttl_but_not_before(db, monkeypatch):
    bare = db.bare_store()
    for key in "early", "in time":
        bare.put(ANN, key, {}, ttl=1)
    bare.put(ANN, "lasting", {})
    (store := db.store()).adopt()
    bare.delete(ANN, "early")
    assert [problem.key for problem in store.verify()] == ["early"]
    monkeypatch.setattr(item, "CLOCK_SKEW", 61)  # a minute passes, and the store drops the item
    bare.delete(ANN, "in time")
    assert [hit.key for hit in store.search(ANN)] == ["lasting"] and store.get(ANN, "in time") is None


@only("postgres", "redis", "memory")
@pytest.mark.parametrize("adopted", [False, True])
def test_a_semantic_search_notices_that_vectors_are_gone(db, adopted):
    store = db.store(index={"dims": 2, "embed": embed, "fields": ["text"]})
    writer = store.inner if adopted else store
    for key, value, index in (
        ("tea", {"text": "tea"}, None),
        ("rain", {"text": "rain"}, None),
        ("plain", {"text": "tea"}, False),
        ("bare", {}, None),
    ):
        writer.put(ANN, key, value, index)
    store.adopt()
    for asked in {}, {"limit": 1}, {"offset": 1}, {"filter": {"text": "rain"}}:
        assert repr(store.search(ANN, query="tea", **asked)) == repr(
            store.inner.search(ANN, query="tea", **asked)
        )
    if db.kind == "postgres":
        db.sql("DELETE FROM store_vectors")
    elif db.kind == "redis":
        db.redis().delete(*db.redis().keys("store_vectors:*"))
    else:
        store.inner._vectors.clear()
    with pytest.raises(Tampered, match="lost its vector"):
        store.search(ANN, query="tea")
    assert {problem.key for problem in store.verify()} == {"tea", "rain"}


@only("sqlite", "postgres")
def test_a_search_notices_what_is_left_out_of_a_full_page_and_reads_no_more(db):
    store = db.store()
    store.inner.batch([PutOp(ANN, f"k{n:02}", {"owner": "ann" if n % 3 else "bob"}) for n in range(30)])
    for number in range(30):
        db.sql(
            "UPDATE store SET updated_at = ? WHERE key = ?", f"2020-01-01 00:00:{number:02}", f"k{number:02}"
        )
    store.adopt()
    repair = db.backup("store")
    db.sql("DELETE FROM store WHERE key = 'k03'")
    assert len(store.search(ANN, limit=5)) == len(store.search(ANN, filter={"owner": "bob"}, limit=5)) == 5
    for edit, asked in (
        ("DELETE FROM store WHERE key = 'k27'", {}),
        ("DELETE FROM store WHERE key = 'k27'", {"offset": 5}),
        ("DELETE FROM store WHERE key = 'k27'", {"filter": {"owner": "bob"}, "offset": 2}),
        ("""UPDATE store SET value = '{"owner": "ann"}' WHERE key = 'k21'""", {"filter": {"owner": "bob"}}),
        ("UPDATE store SET updated_at = '2000-01-01 00:00:00' WHERE key = 'k29'", {}),
    ):
        repair()
        db.sql(edit)
        with pytest.raises(Tampered):
            store.search(ANN, limit=3, **asked)


@only("sqlite")
@pytest.mark.parametrize("asked", [{}, {"limit": 2}, {"filter": {"owner": "ann"}, "limit": 2}])
def test_a_copy_of_a_genuine_row_cannot_stand_in_for_a_deleted_one(db, asked):
    store = db.store()
    store.inner.batch([PutOp(ANN, key, {"owner": "ann"}) for key in ("kept", "deleted")])
    db.sql("UPDATE store SET updated_at = '2020-01-01 00:00:00'")
    store.adopt()
    # A table without its primary key takes the same row twice.
    db.sql("ALTER TABLE store RENAME TO earlier")
    kept = "SELECT * FROM earlier WHERE key = 'kept'"
    db.sql(f"CREATE TABLE store AS {kept} UNION ALL {kept}")
    with pytest.raises(Tampered):
        store.search(ANN, **asked)


@only("sqlite")
@pytest.mark.parametrize(
    ("edit", "asked"),
    [
        ("""value = '{"owner": "bob", "owner": "ann"}'""", {"filter": {"owner": "bob"}}),
        ("""value = '{"owner": "bob", "owner": "ann"}'""", {"filter": {"owner": "ann"}}),
        ("updated_at = replace(updated_at, ' ', 'T')", {"limit": 1}),
    ],
)
def test_a_row_that_reads_the_same_cannot_filter_or_sort_otherwise(db, edit, asked):
    store = db.store()
    for number, key in enumerate("ab"):
        store.inner.put(ANN, key, {"owner": "ann"})
        db.sql("UPDATE store SET updated_at = ? WHERE key = ?", f"2020-01-01 00:00:0{number}", key)
    store.adopt()
    db.sql(f"UPDATE store SET {edit} WHERE key = 'a'")
    with pytest.raises(Tampered):
        store.search(ANN, **asked)


@only("sqlite", "postgres")
def test_a_namespace_that_is_gone_or_forged_shows_in_their_list(db):
    store = db.store()
    for name in "abc":
        store.put(("users", name), "k", {})
    for edit in (
        "DELETE FROM store WHERE prefix = 'users.b'",
        "UPDATE store SET prefix = 'users.aa' WHERE prefix = 'users.c'",
    ):
        repair = db.backup("store")
        db.sql(edit)
        with pytest.raises(Tampered):
            store.list_namespaces(limit=2)
        repair()


@only("sqlite", "postgres")
def test_a_subgraph_that_was_deleted_shows_when_it_is_read_and_in_verify(db):
    graph = build(["subgraph"]).compile(saver := db.saver())
    graph.invoke({"log": []}, at("A"))
    db.sql("DELETE FROM checkpoints WHERE checkpoint_ns <> ''")
    assert {problem.kind for problem in saver.verify("A")} == {"missing"}
    for read in (
        lambda: graph.get_state(at("A"), subgraphs=True),
        lambda: graph.invoke(Command(resume="yes"), at("A")),
    ):
        with pytest.raises(Tampered, match="is missing"):
            read()


@pytest.mark.slow
@only("sqlite", "postgres")
def test_each_edit_that_would_change_a_delta_channel_is_refused(db):
    graph = build(["send", "plain", "send"]).compile(db.saver())
    for _ in range(2):
        said = graph.invoke({"log": ["input"]}, at("A"), durability="sync")["log"]
    graph.update_state(at("A"), {"log": ["one"]}, as_node="n0")
    said = graph.invoke(None, at("A"), durability="sync")["log"]
    writes, value = ("writes", "value") if db.kind == "sqlite" else ("checkpoint_writes", "blob")
    repair, bare, refused = db.backup(), build(["send", "plain", "send"]).compile(db.bare()), 0
    edits = [
        "DELETE FROM checkpoints WHERE checkpoint_id = ?",
        "UPDATE checkpoints SET parent_checkpoint_id = NULL WHERE checkpoint_id = ?",
    ]
    edits += [
        f"DELETE FROM {writes} WHERE checkpoint_id = ?",
        f"UPDATE {writes} SET task_path = '' WHERE checkpoint_id = ? AND task_path LIKE '%%2, %%'",
    ]
    edits += [
        f"UPDATE {writes} SET {value} = (SELECT {value} FROM {writes} WHERE channel = 'log'"
        " ORDER BY 1 LIMIT 1) WHERE checkpoint_id = ? AND channel = 'log'"
    ]
    if db.kind == "postgres":
        edits += ["DELETE FROM checkpoint_blobs WHERE channel = 'log' AND ? <> ''"]
    for (name,), edit in itertools.product(
        db.sql("SELECT checkpoint_id FROM checkpoints ORDER BY 1 DESC LIMIT 7"), edits
    ):
        db.sql(edit, name)
        try:
            assert graph.get_state(at("A")).values["log"] == said == bare.get_state(at("A")).values["log"]
        except Tampered:
            refused += 1
        repair()
    assert refused >= 10


@only("sqlite", "postgres")
def test_the_calls_of_a_turn_do_not_grow_with_its_thread(db):
    graph, counts = build(["plain"]).compile(db.saver()), []
    for _ in range(12):
        graph.invoke({"log": ["input"]}, at("A"))
        steps = []
        with each_step(lambda *step: steps.append(step)):  # noqa: B023
            graph.get_state(at("A"))
        counts.append(len(steps))
    assert max(counts[6:]) <= max(counts[:6]) <= 12


def test_listing_the_newest_of_all_threads_reads_no_others(lite):
    saver = lite.saver()
    for number in range(30):
        put(saver, at(str(number)), "one")
    lite.sql("UPDATE checkpoints SET metadata = '{}' WHERE thread_id = '3'")
    assert [each.config["configurable"]["thread_id"] for each in saver.list(None, limit=2)] == ["29", "28"]
    lite.sql("DELETE FROM checkpoints WHERE thread_id = '28'")
    with pytest.raises(Tampered, match="thread '28'"):
        list(saver.list(None, limit=2))


@only("sqlite", "postgres", "redis", "mongodb", "memory")
def test_a_rollback_touches_only_its_own_thread_and_keeps_a_delta_channel(db):
    graph = build(["plain", "plain"]).compile(saver := db.saver())
    for run in "first", "second":
        graph.invoke({"log": [run]}, {**at("A"), "metadata": {"run_id": run}}, durability="sync")
    saver.inner.put_writes(chain(saver, at("edited"), "one"), [("text", "forged")], "other")
    with pytest.raises(NotImplementedError, match="a later run builds on this one"):
        saver.delete_for_runs(["first"])
    saver.delete_for_runs(["second"])
    assert graph.get_state(at("A")).values["log"] == ["first", "n0", "n1"]
    assert graph.invoke({"log": ["third"]}, at("A"))["log"] == ["first", "n0", "n1", "third", "n0", "n1"]


@only("sqlite", "postgres", "redis", "mongodb")
def test_the_metadata_of_a_copy_names_the_copy(db):
    put(saver := db.saver(), at("A"), "one", thread_id="A")
    saver.copy_thread("A", "B")
    assert [saver.get_tuple(at(name)).metadata["thread_id"] for name in "AB"] == ["A", "B"]


def test_a_new_connection_of_the_inner_saver_is_used(lite):
    chain(saver := lite.saver(), at("A"), "one")
    saver.inner.conn.close()
    saver.inner.conn = lite.sqlite()
    assert served(saver, at("A")) == [ONE]


@only("sqlite", "postgres")
def test_an_async_write_is_cancelled_while_its_table_is_locked(db):
    async def write():
        async with db.bare_async() as inner:
            saver = SealedSaver(inner, keys=[KEY], anchor=db.anchor())
            last = await asyncio.to_thread(chain, saver, at("A"), "one")
            other = db.bare().conn
            other.execute("BEGIN IMMEDIATE" if db.kind == "sqlite" else "BEGIN")
            if db.kind == "postgres":
                other.execute("LOCK checkpoint_writes")
            writing = asyncio.ensure_future(saver.aput_writes(last, [("a", "cancelled")], "z"))
            await asyncio.sleep(0.2)
            writing.cancel()
            await asyncio.wait([writing], timeout=3)
            assert writing.cancelled(), "though the table is still locked"
            other.execute("COMMIT")
            await saver.aput_writes(last, [("a", "next")], "y")
            return [write[2] for write in (await saver.aget_tuple(last)).pending_writes]

    assert asyncio.run(write())[:3] == ["one", None, "next"]
    assert db.saver().verify() == []


class Waiting(InMemoryStore):
    """Its async searches and writes wait until they are let through."""

    def __init__(self):
        super().__init__()
        self.gate, self.waiting = asyncio.Event(), 0

    async def abatch(self, ops):
        results = self.batch(ops)
        if not hasattr(ops[0], "refresh_ttl") or hasattr(ops[0], "query"):
            self.waiting += 1
            await self.gate.wait()
        return results

    async def until(self, count):
        async with asyncio.timeout(60):
            while self.waiting < count:
                await asyncio.sleep(0.005)


@only("sqlite", "postgres")
def test_slow_calls_hold_up_no_other_thread_or_item(db):
    async def use():
        anchor, threads = db.anchor(), threading.active_count()
        store = SealedStore(inner := Waiting(), keys=[KEY], anchor=anchor)
        saver = SealedSaver(InMemorySaver(), keys=[KEY], anchor=anchor)
        slow = [store.asearch(("none",), query="tea") for _ in range(200)]
        slow = asyncio.gather(*slow, *(store.aput(ANN, str(number), {}) for number in range(100)))
        await inner.until(300)
        config = await saver.aput(at("A"), empty_checkpoint(), {}, {})
        assert await saver.aget_tuple(config) and await store.aget(ANN, "other") is None
        assert threading.active_count() <= threads + 8
        inner.gate.set()
        await slow

    asyncio.run(use())


def test_a_sync_call_on_the_event_loop_never_freezes_it(lite):
    async def use():
        store = SealedStore(inner := Waiting(), keys=[KEY], anchor=lite.anchor())
        writing = asyncio.ensure_future(store.aput(ANN, "k", {"v": 1}))
        await inner.until(1)
        assert store.get(ANN, "k").value == store.search(ANN)[0].value == {"v": 1}
        with pytest.raises(asyncio.InvalidStateError, match="await the async method"):
            store.put(ANN, "k", {"v": 2})
        inner.gate.set()
        await writing
        async with lite.bare_async_store() as inner:
            with pytest.raises(asyncio.InvalidStateError, match="await the async method"):
                SealedStore(inner, keys=[KEY], anchor=lite.anchor()).get(ANN, "k")

    asyncio.run(use())
