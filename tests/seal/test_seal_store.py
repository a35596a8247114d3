"""Long-term memory."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite.aio import AsyncSqliteStore
from sealing import KEY, OTHER_KEY, fresh, shared

from amibench_seal import SealedStore, SqliteAnchor, Tampered

(server, db), lite = shared("sqlite", "postgres"), fresh()
ANN = ("users", "ann")


def value_of(store, namespace, key="iban"):
    found, listed = store.get(namespace, key), store.search(namespace)
    assert [hit.value for hit in listed if hit.key == key] == ([found.value] if found else [])
    return found and found.value


def test_it_answers_as_the_bare_store_does(db):
    store, bare = db.store(), db.bare_store()
    for number, space in enumerate([("a", "b"), ("a", "b", "c"), ("a", "d"), ("e", "b"), ("a", "b")]):
        store.put(("same", *space), f"k{number}", {"n": number, "odd": bool(number % 2), "in": {"tag": "é"}})
    store.put(("same", "a", "d"), "k2", {"n": 20, "numbers": [1e23, -0.0, 0.1, 1.0, 2**62]})
    store.delete(("same", "e", "b"), "k3")
    store.delete(("same", "e", "b"), "never there")
    assert store.get(("same", "a", "d"), "k2") == bare.get(("same", "a", "d"), "k2")
    for asked in ({}, {"n": 1}, {"odd": True}, {"n": {"$gt": 1}}, {"n": {"$ne": 4}}, {"n": {"$lte": 1}}):
        ours, theirs = (each.search(("same", "a"), filter=asked) for each in (store, bare))
        assert ours and sorted(map(repr, ours)) == sorted(map(repr, theirs))
    assert store.search(("same",), offset=1, limit=2) == store.search(("same",))[1:3]
    for asked in ({"prefix": ("same",)}, {"prefix": ("same", "*", "b")}, {"suffix": ("b",)}):
        for more in ({}, {"max_depth": 2}, {"offset": 1, "limit": 1}):
            assert store.list_namespaces(**asked, **more) == bare.list_namespaces(**asked, **more)


def test_two_writers_and_a_reader_raise_no_alarm(db):
    def work(number):
        store = db.store()
        for turn in range(15):
            store.put(("both",), "shared", {"turn": turn})
            store.put(("both",), f"own {number}", {"turn": turn})
            store.delete(("both",), "shared") if turn % 3 == 0 else store.search(("both",))

    db.store()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(2)))
    assert [hit.value for hit in db.store().search(("both",))] == [{"turn": 14}] * 3


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        ('UPDATE store SET value = \'{"iban": "theirs"}\'', "was changed"),
        ("UPDATE store SET value = '{'", "malformed"),
        ("UPDATE store SET updated_at = '2001-01-01 00:00:00'", "was changed"),
        ("UPDATE store SET created_at = NULL", "was changed"),
        ("UPDATE store SET key = 'moved'", "is missing|never adopted"),
        ("UPDATE store SET prefix = 'users.bob'", "is missing|never adopted"),
        ("DELETE FROM store", "is missing"),
    ],
)
def test_an_edit_fails_each_read_and_a_write_but_not_a_deletion(lite, edit, problem):
    store = lite.store()
    store.put(ANN, "iban", {"iban": "ours"})
    lite.sql(edit)
    for use in (
        lambda: store.get(ANN, "iban"),
        lambda: store.search(("users",)),
        lambda: store.put(ANN, "iban", {"iban": "next"}),
        lambda: store.rotate(),
    ):
        with pytest.raises(Tampered, match=problem):
            use()
    store.delete(ANN, "iban")
    assert store.get(ANN, "iban") is None


def test_a_backup_is_refused_until_it_is_adopted(lite):
    lite.bare_store().put(ANN, "iban", {"v": 1})
    backup, store = lite.backup("store"), lite.store()
    for change in (lambda: store.put(ANN, "iban", {"v": 2}), lambda: store.delete(ANN, "iban"), lambda: None):
        with pytest.raises(Tampered):
            store.search(())
        store.adopt(("users",))
        assert value_of(store, ANN) == {"v": 1} and len(store.search(())) == 1
        change()
        store.put(ANN, "later", {})
        backup()


def test_a_write_that_the_database_changes_is_not_sealed(lite):
    store = lite.store()
    lite.sql("CREATE TRIGGER t AFTER INSERT ON store BEGIN UPDATE store SET value = '{\"v\": 9}'; END")
    with pytest.raises(Tampered, match="not stored as it was written"):
        store.put(ANN, "iban", {"v": 1})
    with pytest.raises(Tampered):
        store.get(ANN, "iban")


def test_keys_rotate(lite):
    lite.store([OTHER_KEY]).put(ANN, "iban", {"v": 1})
    with pytest.raises(Tampered, match="a key that is not among"):
        lite.store([KEY]).get(ANN, "iban")
    lite.store([KEY, OTHER_KEY]).rotate()
    assert value_of(lite.store([KEY]), ANN) == {"v": 1}


def test_a_search_by_meaning_keeps_its_ranking(lite):
    def embed(texts):
        return [[text.count("tea"), text.count("rain")] for text in texts]

    inner = InMemoryStore(index={"dims": 2, "embed": embed})
    store = SealedStore(inner, keys=[KEY], anchor=lite.anchor())
    for text in ("tea", "rain", "tea in the rain"):
        store.put(ANN, text, {"text": text})
    hits = store.search(ANN, query="tea", limit=2)
    assert [(hit.key, round(hit.score, 1)) for hit in hits] == [("tea", 1.0), ("tea in the rain", 0.7)]
    hits[0].value["text"] = "a reader's own change"
    assert store.get(ANN, "tea").value == {"text": "tea"}


def test_the_async_api(lite):
    async def use():
        async with AsyncSqliteStore.from_conn_string(lite.folder / "store.db") as inner:
            await inner.aput(ANN, "old", {})
            store = SealedStore(inner, keys=[KEY], anchor=lite.anchor())
            await store.aadopt()
            await asyncio.gather(*(store.aput(ANN, "iban", {"v": 1}) for _ in range(20)))
            await store.arotate()
            assert len(await store.asearch(ANN)) == 2
            assert (await asyncio.to_thread(store.get, ANN, "iban")).value == {"v": 1}
            lite.sql("DELETE FROM store")
            await store.aget(ANN, "iban")

    with pytest.raises(Tampered, match="is missing"):
        asyncio.run(use())


def test_what_cannot_be_kept_is_refused_before_anything_is_written(tmp_path):
    store = SealedStore(inner := InMemoryStore(), keys=[KEY], anchor=SqliteAnchor(tmp_path / "anchor"))
    for error, op in (
        (NotImplementedError, PutOp(ANN, "k", {}, ttl=1)),
        (ValueError, PutOp(ANN, "k", {"v": float("nan")})),
        (TypeError, PutOp(ANN, "k", {"v": object()})),
        (ValueError, PutOp(("a.b",), "k", {})),
    ):
        with pytest.raises(error):
            store.batch([op])
    assert inner.search(()) == []
    inner = type("Expiring", (InMemoryStore,), {"ttl_config": {"default_ttl": 1}})()
    with pytest.raises(ValueError, match="TTL"):
        SealedStore(inner, keys=[KEY], anchor=SqliteAnchor(tmp_path / "anchor"))
