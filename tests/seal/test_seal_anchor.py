"""Keys and anchors fail closed, and real processes may share an anchor, and die."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from sealing import KEY, at, chain, fresh, served, shared

from amibench_seal import (
    AnchorError,
    PostgresAnchor,
    SealedSaver,
    SealedStore,
    SqliteAnchor,
    Tampered,
    databases,
    item,
)
from amibench_seal import anchor as anchors

(server, db), lite = shared("sqlite", "postgres"), fresh()


@pytest.mark.parametrize(
    "keys", [[], [b""], [b"x" * 31], [KEY, b"short"], KEY, [KEY.hex()], None, iter([KEY])]
)
def test_bad_keys_are_refused(lite, keys):
    for kind, inner in (SealedSaver, InMemorySaver()), (SealedStore, InMemoryStore()):
        with pytest.raises((TypeError, ValueError), match=r"^keys must") as error:
            kind(inner, keys=keys, anchor=lite.anchor())
        assert KEY.hex() not in str(error.value)


def test_the_wrong_kind_of_argument_is_named(lite):
    with pytest.raises(TypeError, match="anchor must be a SqliteAnchor or a PostgresAnchor, not str"):
        SealedSaver(InMemorySaver(), keys=[KEY], anchor="anchor.db")
    for kind, inner in (SealedSaver, InMemoryStore()), (SealedStore, InMemorySaver()):
        with pytest.raises(TypeError, match=f"not {type(inner).__name__}"):
            kind(inner, keys=[KEY], anchor=lite.anchor())


def test_an_anchor_that_cannot_be_opened_says_why(tmp_path):
    (tmp_path / "text").write_text("no database " * 20)
    for path, why in (tmp_path / "no folder/anchor", "No such file"), (tmp_path / "text", "not a database"):
        with pytest.raises(AnchorError, match=why):
            SqliteAnchor(path)
    for conninfo, why in (f"host={tmp_path} password=secret", "cannot be used"), ("secret", "malformed"):
        with pytest.raises(AnchorError, match=why) as error:
            PostgresAnchor(conninfo)
        assert "secret" not in str(error.value)


def test_an_anchor_of_a_later_format_is_refused(lite):
    lite.anchor()
    with closing(sqlite3.connect(lite.folder / "anchor")) as connection, connection:
        connection.execute("UPDATE seal_anchor SET format = 2")
    with pytest.raises(AnchorError, match="upgrade amibench-seal"):
        lite.anchor()


def test_a_lost_anchor_is_made_again_and_vouches_for_nothing(lite):
    chain(lite.saver(), at("A"), "one")
    lite.store().put(("users",), "ann", {})
    lite.stack.close()
    (lite.folder / "anchor").unlink()
    for read in lambda: lite.saver().get_tuple(at("A")), lambda: lite.store().get(("users",), "ann"):
        with pytest.raises(Tampered, match="not adopted"):
            read()
    assert (lite.folder / "anchor").stat().st_mode & 0o077 == 0


def test_while_the_anchor_is_out_of_reach_nothing_is_served_or_written(db):
    saver, store, config = db.saver(), db.store(), at()
    last = chain(saver, config, "one")

    def rename(old, new):
        with db.anchor().open("") as ledger:
            ledger.changes.append((f"DROP TABLE IF EXISTS {new}", ()))
            ledger.changes.append((f"ALTER TABLE {old} RENAME TO {new}", ()))

    rename("seal_entries", "away")
    for use in (
        lambda: saver.get_tuple(config),
        lambda: chain(saver, last, "two"),
        lambda: store.get(("away",), "k"),
        lambda: store.put(("away",), "k", {}),
    ):
        with pytest.raises(AnchorError, match="cannot be used"):
            use()
    rename("away", "seal_entries")
    assert served(saver, config) == [("one", ["one", None])] and store.search(("away",)) == []


def test_a_lock_that_is_never_let_go_is_an_error(db, monkeypatch):
    for module in anchors, databases:
        monkeypatch.setattr(module, "PATIENCE", 0.05)
    first = db.anchor()
    with first.locked("scope", "lock", "", ""):
        for second in first, db.anchor():
            with pytest.raises(AnchorError, match="lock"), second.locked("scope", "lock", "", ""):
                pass


def test_writers_that_are_killed_at_random_raise_no_alarm_and_lose_nothing(db, monkeypatch):
    monkeypatch.setattr(item, "GRACE", 0)
    saver, store = db.saver(), db.store()
    command = [sys.executable, Path(__file__).with_name("killing.py"), db.kind, db.folder, db.conninfo]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    acknowledged = [json.loads(line) for line in done.stdout.splitlines()]
    history = dict(served(saver, at("killed")))
    assert len(acknowledged) >= 40 and all(history[text] == [text, None] for _, text in acknowledged)
    for writer, text in dict(acknowledged).items():
        assert store.get(("killed",), writer).value["text"] >= text
