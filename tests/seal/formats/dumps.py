"""Dump a test database with its anchor to one JSON document, and load it again."""

import base64
import sqlite3
from contextlib import closing
from urllib.parse import quote

TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes", "store")
ANCHOR_TABLES = """
CREATE TABLE seal_anchor (format INTEGER NOT NULL, id TEXT COLLATE "C" NOT NULL);
CREATE TABLE seal_entries (scope TEXT COLLATE "C" NOT NULL, space TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL, part TEXT COLLATE "C" NOT NULL, value TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (scope, space, name, part))
"""


def dump(db):
    if db.kind == "postgres":
        import psycopg

        with psycopg.connect(db.conninfo) as connection:
            return {
                table: [row for (row,) in connection.execute(f"SELECT to_json(t)::text FROM {table} t")]
                for table in (*TABLES, "seal_anchor", "seal_entries")
            }
    found = {"anchor": _dump_sqlite(db.folder / "anchor"), "store.db": _dump_sqlite(db.folder / "store.db")}
    if db.kind == "mongodb":
        from bson import json_util

        with _mongodb(db) as client:
            database = client.checkpointing_db
            for name in ("checkpoints", "checkpoint_writes"):
                found[name] = [json_util.dumps(document) for document in database[name].find()]
    if db.kind == "redis":
        with _redis(db) as client:
            found["keys"] = {
                key.decode(): base64.b64encode(client.dump(key)).decode() for key in sorted(client.keys())
            }
    return found


def load(db, found):
    """Fill an empty database."""
    if db.kind == "postgres":
        import psycopg

        db.bare(), db.bare_store()
        with psycopg.connect(db.conninfo) as connection:
            connection.execute(ANCHOR_TABLES)
            for table, rows in found.items():
                for row in rows:
                    sql = f"INSERT INTO {table} SELECT * FROM json_populate_record(NULL::{table}, %s)"
                    connection.execute(sql, [row])
        return
    for name in ("anchor", "store.db"):
        with closing(sqlite3.connect(db.folder / name)) as connection:
            connection.executescript("\n".join(found[name]))
    db.bare()
    if db.kind == "mongodb":
        from bson import json_util

        with _mongodb(db) as client:
            for name in ("checkpoints", "checkpoint_writes"):
                client.checkpointing_db[name].insert_many(map(json_util.loads, found[name]))
    if db.kind == "redis":
        with _redis(db) as client:
            for key, value in found["keys"].items():
                client.restore(key, 0, base64.b64decode(value))


def _dump_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def _mongodb(db):
    from pymongo import MongoClient

    return MongoClient(f"mongodb://{quote(db.address, safe='')}")


def _redis(db):
    from redis import Redis

    return Redis(unix_socket_path=db.address, protocol=2)
