"""What a release has stored must stay readable. Never write a committed fixture again: add the next one."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from graphs import build
from langgraph.types import Command
from sealing import KEY, at, chain, fresh, served

from amibench_seal import SealedSaver, Tampered, records

FORMATS = Path(__file__).with_name("formats")
STAGES = ["plain", "message", "subgraph"]
lite = fresh()


def write(db):
    """How formats/1 was made: this, and then SQLite's dump of both files."""
    saver = db.saver()
    build(STAGES).compile(saver).invoke({"log": ["input"]}, at("waiting"), durability="sync")
    chain(saver, at("pruned"), "one", "two")
    saver.prune(["pruned"])
    db.store().put(("users", "ann"), "iban", {"iban": "é", "limit": 0.5})


@pytest.mark.parametrize("folder", sorted(FORMATS.glob("[0-9]*")), ids=lambda folder: folder.name)
def test_a_stored_format_is_read_and_written_on(lite, folder):
    for dump, name in ("anchor.sql", "anchor"), ("store.sql", "store.db"):
        with closing(sqlite3.connect(lite.folder / name)) as connection:
            connection.executescript((folder / dump).read_text(encoding="utf-8"))
    saver = lite.saver()
    assert served(saver, at("pruned")) == [("two", ["two", None])]
    assert lite.store().get(("users", "ann"), "iban").value == {"iban": "é", "limit": 0.5}
    state = build(STAGES).compile(saver).invoke(Command(resume="yes"), at("waiting"), durability="sync")
    assert (state["log"], state["last"], state["messages"][0].text) == (["input", "n0"], ".yes", "é☃")
    lite.sql("DELETE FROM writes WHERE thread_id = 'pruned'")
    with pytest.raises(Tampered, match="is missing"):
        saver.get_tuple(at("pruned"))


def test_a_genuine_record_of_a_later_format_is_no_alarm(lite, monkeypatch):
    saver = SealedSaver(lite.bare(), keys=[KEY], anchor=lite.anchor())
    with monkeypatch.context() as patch:
        patch.setattr(records, "VERSION", "seal2")
        chain(saver, at("A"), "one")
    with pytest.raises(ValueError, match=r"'seal2'.*upgrade amibench-seal"):
        saver.get_tuple(at("A"))
