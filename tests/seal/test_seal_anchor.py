"""Keys and anchors fail closed, and real processes may share an anchor, and die."""

import json
import os
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from sealing import KEY, at, chain, fresh, on, served, shared

from amibench_seal import AnchorError, PostgresAnchor, SealedSaver, SealedStore, SqliteAnchor, Tampered, locks
from amibench_seal.anchor import Session
from amibench_seal.calls import SYNC, run
from amibench_seal.rows import at_places

(server, db), lite = shared("sqlite", "postgres"), fresh()
OTHER_SESSIONS = "FROM pg_stat_activity WHERE datname = 'amibench' AND pid <> pg_backend_pid()"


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
        connection.execute("UPDATE seal_anchor SET format = 3")
    with pytest.raises(AnchorError, match="upgrade amibench-seal"):
        lite.anchor()


def test_a_lost_anchor_is_made_again_and_vouches_for_nothing(lite):
    chain(lite.saver(), at("A"), "one")
    lite.store().put(("users",), "ann", {})
    lite.stack.close()
    (lite.folder / "anchor").unlink()
    for read in lambda: lite.saver().get_tuple(at("A")), lambda: lite.store().get(("users",), "ann"):
        with pytest.raises(Tampered, match="never adopted"):
            read()
    assert (lite.folder / "anchor").stat().st_mode & 0o077 == 0


def test_while_the_anchor_is_out_of_reach_nothing_is_served_or_written(db):
    saver, store, config = db.saver(), db.store(), at()
    last = chain(saver, config, "one")

    def rename(old, new):
        run(Session(db.anchor(), SYNC).commit([(f"ALTER TABLE {old} RENAME TO {new}", ())]), None)

    rename("seal_rows", "away")
    for use in (
        lambda: saver.get_tuple(config),
        lambda: chain(saver, last, "two"),
        lambda: store.get(("away",), "k"),
        lambda: store.put(("away",), "k", {}),
    ):
        with pytest.raises(AnchorError, match="cannot be used"):
            use()
    rename("away", "seal_rows")
    assert served(saver, config) == [("one", ["one", None])] and store.search(("away",)) == []


def test_a_lock_that_is_never_let_go_is_an_error(db, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE", 0.05)
    saver, holder = db.saver(), Session(db.anchor(), SYNC)
    run(holder.lock("thread:A", at_places([("", "", "", "")])), None)
    with pytest.raises(AnchorError, match="lock"):
        chain(saver, at("A"), "one")
    chain(saver, at("B"), "one")
    holder.unlock()
    chain(saver, at("A"), "one")


def test_writers_that_are_killed_at_random_raise_no_alarm_and_lose_nothing(db):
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


FORKING = """
import os, sys
from langgraph.store.memory import InMemoryStore
from amibench_seal import SealedStore, SqliteAnchor

anchor = SqliteAnchor(sys.argv[1])
store = SealedStore(InMemoryStore(), keys=[bytes(32)], anchor=anchor)
store.get(("users",), "ann")
closed, tell = os.pipe()
if not os.fork():
    os.read(closed, 1)
    store.put(("users",), "ann", {})
    os._exit(0)
anchor.close()
os.write(tell, b".")
os.wait()
"""


def test_a_forked_child_loses_nothing_when_its_parent_closes_the_anchor(tmp_path):
    subprocess.run([sys.executable, "-c", FORKING, tmp_path / "anchor"], check=True)
    with closing(sqlite3.connect(tmp_path / "anchor")) as connection:
        assert connection.execute("SELECT name FROM seal_rows WHERE kind = 'item'").fetchall() == [("ann",)]


@pytest.mark.parametrize("server", on("postgres"), indirect=True)
class TestPostgresAnchor:
    def test_an_idle_connection_that_was_closed_is_replaced(self, db, lite):
        saver = SealedSaver(lite.bare(), keys=[KEY], anchor=db.anchor())
        for text in "one", "two":
            chain(saver, at(text), text)
            db.sql(f"SELECT pg_terminate_backend(pid, 5000) {OTHER_SESSIONS}")
        assert served(saver, at("one")) == [("one", ["one", None])]

    def test_a_role_that_may_create_nothing_uses_the_tables(self, db, lite):
        db.anchor()
        db.sql("CREATE ROLE plain LOGIN; GRANT USAGE ON SCHEMA public TO plain")
        db.sql("GRANT SELECT, INSERT, UPDATE, DELETE ON seal_anchor, seal_rows TO plain")
        with closing(PostgresAnchor(f"{db.conninfo} user=plain")) as anchor:
            chain(saver := SealedSaver(lite.bare(), keys=[KEY], anchor=anchor), at("A"), "one")
            assert served(saver, at("A")) == [("one", ["one", None])]

    def test_sixty_writers_at_once_share_eight_connections(self, db):
        everyone = threading.Barrier(60)

        class Slow(InMemoryStore):
            def batch(self, ops):
                everyone.wait(60)  # so all hold their locks at once
                return super().batch(ops)

        store = SealedStore(Slow(), keys=[KEY], anchor=db.anchor())
        with ThreadPoolExecutor(60) as pool:
            list(pool.map(lambda number: store.put((f"user {number}",), "k", {}), range(60)))
        assert 1 <= db.sql(f"SELECT count(*) {OTHER_SESSIONS}")[0][0] <= 8

    def test_the_server_is_told_to_notice_a_vanished_client(self, db):
        sql = "SELECT name FROM pg_settings WHERE name ~ '^tcp_' AND source = 'session'"
        assert len(run(Session(db.anchor(), SYNC).select(sql), None)) == 4
