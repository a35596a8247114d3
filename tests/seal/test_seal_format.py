"""What a release has stored must stay readable. Never write a committed fixture again: add the next one."""

import gzip
import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from formats import dumps
from graphs import build
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command
from sealing import KEY, OTHER_KEY, at, chain, fresh, on, served, shared

from amibench_seal import SealedSaver, Tampered, envelope

FORMATS = Path(__file__).with_name("formats")
BOTH = [KEY, OTHER_KEY]
(server, db), lite = shared("sqlite", "postgres", "redis", "mongodb"), fresh()


def load(db):
    """Fill a database from format 1's fixture, and return what that release served from each thread."""
    fixture = json.loads(gzip.decompress((FORMATS / "1" / f"{db.kind}.json.gz").read_bytes()))
    dumps.load(db, fixture["stored"])
    return fixture["served"]


def shown(saver, name):
    """Return a thread in the form of the fixture. Sets and tuples are left to the graph's own test."""
    return comparable(
        {
            "config": found.config,
            "parent": found.parent_config,
            "metadata": json.loads(json.dumps(found.metadata)),
            "values": {channel: repr(value) for channel, value in found.checkpoint["channel_values"].items()},
            "writes": list(map(repr, found.pending_writes)),
        }
        for found in saver.list({"configurable": {"thread_id": name}})
    )


def comparable(checkpoints):
    return [
        {**each, "values": {channel: sorted(text) for channel, text in each["values"].items()}}
        for each in checkpoints
    ]


def resume(saver):
    graph = build(["plain", "parallel", "send", "message", "subgraph"]).compile(saver)
    state = graph.invoke(Command(resume="yes"), at("waiting"), durability="sync")
    assert (
        state["log"]
        == ["input", "n0", "n1a", "n1b", "n1", "x", "y", "z"]
        == graph.get_state(at("waiting")).values["log"]
    )
    assert (state["last"], state["messages"][0].text) == (".yes", "é☃")


def test_format_1_opens_whole_and_is_written_on(db):
    expected, saver = load(db), db.saver(BOTH)
    assert len(expected) == 6 and saver.threads() == sorted(expected)
    for name, checkpoints in expected.items():
        assert shown(saver, name) == comparable(checkpoints), name
    resume(saver)
    last = saver.get_tuple(at("two keys")).config
    saver.put_writes(last, [("__resume__", "newest"), ("amount", "ignored")], "again")
    assert [str(write[2]) for write in saver.get_tuple(last).pending_writes[:2]] == ["newest", "0"]
    assert saver.verify() == [] and saver.get_tuple(at("erased")) is None


def test_rotate_moves_format_1_to_format_2(db):
    expected = load(db)
    db.saver([new := bytes(32), *BOTH]).rotate()
    saver = db.saver([new])
    for name, checkpoints in expected.items():
        found, wanted = shown(saver, name), comparable(checkpoints)
        if db.kind == "postgres":  # which returns a snapshot for as long as its version stands
            for one, other in zip(found, wanted, strict=True):
                one["values"] = {channel: one["values"][channel] for channel in other["values"]}
        assert found == wanted, name
        if db.kind in ("sqlite", "postgres"):
            assert shown(saver.inner, name) == shown(saver, name)
    resume(saver)
    assert saver.verify() == []


@pytest.mark.parametrize("server", on("sqlite", "postgres"), indirect=True)
def test_items_of_format_1_open_and_are_still_guarded(db):
    load(db)
    store = db.store()
    db.sql("UPDATE store SET key = 'aside' WHERE key = 'iban'")
    assert {(problem.kind, problem.key) for problem in store.verify(("users", "ann"))} == {
        ("missing", "iban"),
        ("unsealed", "aside"),
    }
    db.sql("UPDATE store SET key = 'iban' WHERE key = 'aside'")
    values = {hit.key: hit.value for hit in store.search(("users",))}
    assert values["iban"]["limit"] == 0.5 and (values["landed"], values["lost"]) == ({"v": 2}, {"v": 1})
    db.store([bytes(32), KEY]).rotate()
    assert db.store([bytes(32)]).verify() == []


def test_an_edit_of_format_1_is_refused_and_its_repair_is_served(lite):
    expected = load(lite)
    repair = lite.backup()
    oldest = "(SELECT min(checkpoint_id) FROM checkpoints WHERE thread_id = 'waiting')"
    lite.sql(f"DELETE FROM writes WHERE checkpoint_id = {oldest}")
    lite.sql("UPDATE checkpoints SET metadata = '{}' WHERE thread_id = 'pruned'")
    saver = lite.saver([KEY])
    assert saver.get_tuple(at("waiting"))
    for name, kind in ("waiting", "missing"), ("pruned", "changed"), ("two keys", "unknown_key"):
        assert [problem.kind for problem in saver.verify(name)] == [kind]
        with pytest.raises(Tampered):
            saver.rotate(name)
    repair()
    for name in "waiting", "pruned", "two keys":
        assert shown(lite.saver(BOTH), name) == comparable(expected[name])


def test_after_a_lost_anchor_format_1_is_adopted(lite):
    expected = load(lite)
    (lite.folder / "anchor").unlink()
    (saver := lite.saver()).adopt()
    assert shown(saver, "waiting") == comparable(expected["waiting"])
    resume(saver)


def test_the_first_fixture_of_format_1_is_read_and_written_on(lite):
    for dump, name in ("anchor.sql", "anchor"), ("store.sql", "store.db"):
        with closing(sqlite3.connect(lite.folder / name)) as connection:
            connection.executescript((FORMATS / "1" / dump).read_text(encoding="utf-8"))
    saver = lite.saver()
    assert served(saver, at("pruned")) == [("two", ["two", None])]
    assert lite.store().get(("users", "ann"), "iban").value == {"iban": "é", "limit": 0.5}
    graph = build(["plain", "message", "subgraph"]).compile(saver)
    state = graph.invoke(Command(resume="yes"), at("waiting"), durability="sync")
    assert (state["log"], state["last"], state["messages"][0].text) == (["input", "n0"], ".yes", "é☃")
    lite.sql("DELETE FROM writes WHERE thread_id = 'pruned'")
    with pytest.raises(Tampered, match="is missing"):
        saver.get_tuple(at("pruned"))


@dataclass
class Order:
    number: int


def test_rotate_keeps_an_object_whose_class_it_may_not_load(lite):
    load(lite)
    saver = lite.saver(serde=JsonPlusSerializer(allowed_msgpack_modules=[]))
    application = saver.with_allowlist([(__name__, "Order")])
    application.put_writes(saver.get_tuple(at("pruned")).config, [("order", Order(7))], "z")
    saver.rotate("pruned")
    assert (
        served(application, at("pruned"))
        == served(lite.bare(), at("pruned"))
        == [("two", ["two", None, Order(7)])]
    )


def test_a_genuine_envelope_of_a_later_format_is_no_alarm(lite, monkeypatch):
    saver = SealedSaver(InMemorySaver(), keys=[KEY], anchor=lite.anchor())
    with monkeypatch.context() as patch:
        patch.setattr(envelope, "VERSION", "seal2")
        chain(saver, at("A"), "one")
    with pytest.raises(ValueError, match=r"'seal2'.*upgrade amibench-seal"):
        saver.get_tuple(at("A"))
