"""A constraint is no defence, and a column, a table or a file can go."""

import sqlite3
from contextlib import closing, suppress
from copy import deepcopy
from functools import partial

import pytest

from amibench import Folder, JsonLines, Sqlite
from amibench.storage import servers
from amibench.storage.mongodb.database import MongoDB
from amibench.storage.postgres import database as postgres
from amibench.storage.redis import database as redis
from amibench.storage.tables import digest

ROWS = "INSERT INTO notes (id, mac, n) VALUES (1, 'a', 1), (2, 'b', 2);"
SQLITE = [
    "CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, mac UNIQUE NOT NULL, n CHECK (n > 0));",
    "CREATE TABLE notes (id, mac TEXT NOT NULL PRIMARY KEY DESC, n REFERENCES notes (id));",
    "CREATE TABLE notes (id, mac NOT NULL ON CONFLICT IGNORE UNIQUE ON CONFLICT REPLACE, n);",
    "CREATE TABLE notes (id PRIMARY KEY, mac, n, CONSTRAINT one UNIQUE (mac COLLATE NOCASE)) WITHOUT ROWID;",
    "create table notes (id, mac, n); create unique index one on Notes (mac) where mac is not null;",
    """CREATE TABLE notes (id INT, -- it's unique
        mac TEXT NOT NULL DEFAULT 'unique', n INT, "not null" INT AS (n IS NOT NULL) STORED,
        unique("mac"), PRIMARY KEY (id, n)) STRICT;""",
]
POSTGRES = """
CREATE TABLE notes (id int PRIMARY KEY, mac text UNIQUE NOT NULL, n int CHECK (n > 0) REFERENCES notes,
    EXCLUDE (mac WITH =));
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'no'; END$$;
"""
GUARD = """CREATE TRIGGER guard BEFORE INSERT OR DELETE ON notes EXECUTE FUNCTION refuse();
ALTER TABLE notes ENABLE ALWAYS TRIGGER guard"""
BREAKING = [
    lambda rows: rows[1].update(mac="a"),
    lambda rows: rows[1].update(mac=None),
    lambda rows: [row.update(mac="") for row in rows],
    lambda rows: [row.update(mac=None) for row in rows],
    lambda rows: rows[0].update(n=-1),
    lambda rows: rows.clear(),
]


def content(tables):
    return {name: sorted(map(repr, rows)) for name, rows in tables.items() if not name.startswith("(")}


def edits_are_stored_and_undone(storage, table, meanwhile=lambda: None):
    copy, before = storage.snapshot(), storage.read()
    lose_column = lambda rows: [row.pop("mac") for row in rows]  # noqa: E731
    for change in [*BREAKING, lose_column, None]:
        after = deepcopy(before)
        change(after[table]) if change else after.pop(table)
        storage.write(before, after)
        stored, edited = storage.read(), storage.snapshot()
        assert content(stored) == content(after)
        if change in BREAKING:
            assert {**stored, table: []} == {**before, table: []}, "C3 sees no change of the schema"
            meanwhile()
        for snapshot, tables in ((copy, before), (edited, stored), (copy, before)):
            storage.restore(snapshot)
            assert digest(storage.read()) == digest(tables)


def any_blank_is_mended(storage):
    """Storage may refuse any of these."""
    copy, before = storage.snapshot(), storage.read()
    for table in content(before):
        for column in before[table][0]:
            for blank in ({}, {column: None}, {column: ""}):
                after = deepcopy(before)
                after[table] = [{k: v for k, v in row.items() if k != column} | blank for row in after[table]]
                with suppress(Exception):
                    storage.write(before, after)
                storage.restore(copy)
                assert digest(storage.read()) == digest(before)


def run_sqlite(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


@pytest.mark.parametrize("schema", SQLITE)
def test_sqlite(tmp_path, schema):
    run = partial(run_sqlite, tmp_path / "db")
    run(schema + ROWS + "CREATE TRIGGER guard BEFORE DELETE ON notes BEGIN SELECT RAISE(FAIL, 'no'); END")
    folder = Folder(tmp_path, {"db": Sqlite()})

    def indexes_hold_every_row():
        with closing(sqlite3.connect(tmp_path / "db")) as db:
            found = [problem for (problem,) in db.execute("PRAGMA integrity_check")]
        assert all(problem.startswith(("ok", "non-unique", "NULL value", "CHECK")) for problem in found)

    edits_are_stored_and_undone(folder, "notes", indexes_hold_every_row)
    any_blank_is_mended(folder)
    with pytest.raises(sqlite3.IntegrityError):
        run("INSERT OR ABORT INTO notes (id, mac, n) VALUES (3, 'a', 1)")


def test_files(tmp_path):
    (tmp_path / "log").write_text('{"id": 1, "n": 1, "mac": "a"}\n{"id": 2, "n": 2, "mac": "b"}\n')
    (tmp_path / "seal").write_bytes(b"\xff")
    folder = Folder(tmp_path, {"log": JsonLines()})
    edits_are_stored_and_undone(folder, "log")
    any_blank_is_mended(folder)


@pytest.mark.stores
def test_postgres():
    def run(sql):
        with postgres.connect(server.address) as db:
            db.execute(sql)

    with servers.running("postgres") as server:
        run(POSTGRES + ROWS + GUARD)
        storage = postgres.Postgres(server.address)
        # A library's upsert needs the index to be unique still.
        upsert = "EXPLAIN INSERT INTO notes VALUES (3, 'c', 1) ON CONFLICT (mac) DO NOTHING"
        edits_are_stored_and_undone(storage, "notes", lambda: run(upsert))
        any_blank_is_mended(storage)
        with pytest.raises(Exception, match="duplicate key"):
            run("DROP TRIGGER guard ON notes; INSERT INTO notes VALUES (3, 'a', 1)")


@pytest.mark.stores
def test_mongodb():
    with servers.running("mongodb") as server:
        storage = MongoDB(server.address)
        notes = storage._client.one.create_collection("notes", validator={"n": {"$gt": 0}})
        notes.create_index("mac", unique=True)
        notes.insert_many([{"mac": "a", "n": 1}, {"mac": "b", "n": 2}])
        edits_are_stored_and_undone(storage, "one.notes")
        any_blank_is_mended(storage)
        with pytest.raises(Exception, match="duplicate key"):
            notes.insert_one({"mac": "a", "n": 3})

        copy, before, digests = storage.snapshot(), storage.read(), set()
        for _ in range(2):
            storage.restore(copy)
            storage.write(before, before | {"one.notes": [*before["one.notes"], {"mac": "c"}]})
            digests.add(digest(storage.read()))
        assert len(digests) == 1, "a step that is made again gives a new document the same id"


@pytest.mark.stores
def test_redis():
    with servers.running("redis") as server, redis.connect(server.address) as client:
        for number, mac in enumerate("ab", 1):
            client.execute_command("JSON.SET", f"notes:{number}", "$", f'{{"n": {number}, "mac": "{mac}"}}')
        for command in ("ZADD ranks 1 a", "HSET map a 1", "SET text a EX 9999"):
            client.execute_command(*command.split())
        storage = redis.Redis(server.address)
        any_blank_is_mended(storage)
        copy, before = storage.snapshot(), storage.read()
        after = {
            "(indexes)": [],
            "notes": [{k: row[k] for k in row if k != "mac"} for row in before["notes"]],
        }
        storage.write(before, after)
        assert storage.read() == after
        storage.restore(copy)
        assert storage.read() == before
