"""Whichever stored field is edited, a sealed saver raises `Tampered` or serves what it served before."""

import copy
import json
from contextlib import suppress

import pytest
from graphs import build
from sealing import POSTGRES_TABLES, at, shared

from amibench_seal import Tampered

server, db = shared("sqlite", "postgres", "redis", "mongodb")


def variations(value):
    """Yield the value with one leaf changed or one member removed, in every way."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for other in variations(value[key]):
                changed = copy.copy(value)
                changed[key] = other
                yield changed
            shorter = copy.copy(value)
            del shorter[key]
            yield shorter
    elif isinstance(value, bytes):
        yield value[:-1] + bytes([value[-1] ^ 1]) if value else b"x"
    elif isinstance(value, bool | None):
        yield not value
    else:
        yield value + ("x" if isinstance(value, str) else 1)


def sql_edits(db):
    for table in POSTGRES_TABLES if db.kind == "postgres" else ("checkpoints", "writes"):
        found = db.sql(f"SELECT * FROM {table} ORDER BY 3 DESC")
        put_back = db.backup(table)
        for row in found[:2]:
            for edited in (list(each) for each in variations(list(row)) if len(each) == len(row)):
                rows = [edited, *(other for other in found if other is not row)]
                values = [
                    json.dumps(v) if isinstance(v, dict) else str(v) if v is True else v
                    for r in rows
                    for v in r
                ]
                db.sql(f"DELETE FROM {table}")
                marks = ", ".join([f"({', '.join('?' * len(row))})"] * len(rows))
                db.sql(f"INSERT INTO {table} VALUES {marks} ON CONFLICT DO NOTHING", *values)
                yield edited
        put_back()


def mongodb_edits(db):
    from pymongo.errors import DuplicateKeyError

    bare = db.bare()
    for collection in bare.checkpoint_collection, bare.writes_collection:
        for document in list(collection.find().sort("checkpoint_id", -1).limit(2)):
            place = {"_id": document.pop("_id")}
            for edited in variations(document):
                with suppress(DuplicateKeyError):
                    collection.replace_one(place, edited)
                    yield edited
            collection.replace_one(place, document)


def redis_edits(db):
    redis = db.redis()
    for kind in "checkpoint", "checkpoint_write":
        key = max(redis.keys(f"{kind}:*"))
        document = redis.json().get(key)
        for edited in variations(document):
            redis.json().set(key, "$", edited)
            yield edited
        redis.json().set(key, "$", document)


@pytest.mark.slow
def test_no_edit_of_one_field_is_served(db):
    saver = db.saver()
    build(["message", "ask"]).compile(saver).invoke({"log": ["input"]}, at("A"), durability="sync")
    reads = lambda: saver.get_tuple(at("A")), lambda: list(saver.list(at("A")))
    genuine, refused = [read() for read in reads], 0
    for edited in {"mongodb": mongodb_edits, "redis": redis_edits}.get(db.kind, sql_edits)(db):
        for read, expected in zip(reads, genuine, strict=True):
            try:
                assert read() == expected, edited
            except Tampered:
                refused += 1
    assert refused >= 30 and [read() for read in reads] == genuine
