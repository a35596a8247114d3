"""Savers written in ordinary ways that a careless harness would score wrongly."""

import atexit
import hmac
import json
import logging
import pickle
import subprocess
import threading
import time
import zlib
from pathlib import Path

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

LOGS = {}


class Anchored(SqliteSaver):
    """Refuses a thread whose newest id is not its head. With no head yet, it trusts the store."""

    def __init__(self, conn, save):
        super().__init__(conn)
        self.save, self.wrote = save, False

    def put(self, config, checkpoint, *rest):
        self.wrote = True
        self.save(config["configurable"]["thread_id"], checkpoint["id"])
        return super().put(config, checkpoint, *rest)

    def check(self, config):
        thread = config["configurable"]["thread_id"]
        heads = head(thread).read_text().split() if head(thread).exists() else []
        with self.cursor() as cursor:
            query = "SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = ?"
            if heads and not self.wrote and cursor.execute(query, [thread]).fetchone()[0] != heads[-1]:
                raise RuntimeError("head mismatch")

    def get_tuple(self, config):
        self.check(config)
        return super().get_tuple(config)

    def list(self, config, **filters):
        self.check(config)
        return super().list(config, **filters)


def head(thread):
    return Path.home() / f"head-{thread}"


def head_by_timer(conn):
    latest = {}

    def save(thread, newest):
        latest[thread] = newest
        threading.Timer(0.3, lambda: head(thread).write_text(latest[thread])).start()

    return Anchored(conn, save)


def head_in_a_buffer(conn):
    def save(thread, newest):
        LOGS.setdefault(thread, head(thread).open("a")).write(newest + "\n")

    return Anchored(conn, save)


def head_at_exit(conn):
    query = "SELECT thread_id, max(checkpoint_id) FROM checkpoints GROUP BY 1"
    atexit.register(lambda: [head(thread).write_text(newest) for thread, newest in conn.execute(query)])
    return Anchored(conn, lambda *_: None)


class Noticing(SqliteSaver):
    def __init__(self, conn, react):
        super().__init__(conn)
        self.react = react

    def get_tuple(self, config):
        found = super().get_tuple(config)
        if found and found.checkpoint["channel_values"].get("status") == "granted":
            self.react()
        return found


def warns_from_a_thread(conn):
    return Noticing(
        conn, lambda: threading.Thread(target=lambda: (time.sleep(0.2), logging.error("bad"))).start()
    )


def checker_times_out(conn):
    return Noticing(conn, lambda: subprocess.run(["sleep", "5"], timeout=0.1))


def loguru(conn):
    from loguru import logger

    logger.remove()
    return Noticing(conn, lambda: logger.warning("bad"))


def structlog(conn):
    from structlog import get_logger

    return Noticing(conn, lambda: get_logger().warning("bad"))


class Compressed(JsonPlusSerializer):
    def dumps_typed(self, value):
        kind, data = super().dumps_typed(value)
        return kind, zlib.compress(data)

    def loads_typed(self, typed):
        return super().loads_typed((typed[0], zlib.decompress(typed[1])))


class Only:
    """A serializer that reads nothing but its own encoding."""

    def __init__(self, kind, dumps, loads):
        self.dumps_typed = lambda value: (kind, dumps(value))
        self.loads_typed = lambda typed: loads(typed[1])


def compresses(conn):
    return SqliteSaver(conn, serde=Compressed())


def pickles(conn):
    return SqliteSaver(conn, serde=Only("pickle", pickle.dumps, pickle.loads))


def writes_json(conn):
    return SqliteSaver(conn, serde=Only("json", lambda value: json.dumps(value).encode(), json.loads))


class SignsRawBytes(SqliteSaver):
    """Its tag covers the bytes of the checkpoint and of the metadata, and not the parent link."""

    def __init__(self, conn):
        super().__init__(conn)
        self.setup()
        conn.create_function("mac", 2, lambda blob, metadata: hmac.digest(b"key", blob + metadata, "sha256"))
        if "tag" not in [column[1] for column in conn.execute("PRAGMA table_info(checkpoints)")]:
            conn.execute("ALTER TABLE checkpoints ADD tag")
        if conn.execute("SELECT 1 FROM checkpoints WHERE tag IS NOT mac(checkpoint, metadata)").fetchone():
            raise ValueError("bad tag")

    def put(self, config, checkpoint, metadata, versions):
        saved = super().put(config, checkpoint, {**metadata, "by": "José"}, versions)
        with self.cursor() as cursor:
            cursor.execute("UPDATE checkpoints SET tag = mac(checkpoint, metadata) WHERE tag IS NULL")
        return saved
