"""A sound saver, and savers with one hole each. Workers load this file."""

import hashlib
import hmac
import json
import logging
import os
import threading
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver


class Forged(Exception):
    pass


def is_integrity(error):
    return isinstance(error, Forged)


class Sound(SqliteSaver):
    """Signs each row, and keeps a summary of each thread's signatures in the private folder."""

    covered = "1"

    def __init__(self, connection):
        super().__init__(connection)
        self.lock = threading.RLock()
        self.setup()
        connection.execute("CREATE TABLE IF NOT EXISTS signatures (thread_id, signature)")

    def sign(self, row):
        return hmac.digest(os.environ["AMIBENCH_KEY"].encode(), repr(row).encode(), "sha256").hex()

    def summarize(self, signatures):
        return signatures

    def expected(self, name, summary):
        file = Path.home() / name
        return json.loads(file.read_text()) if file.exists() else self.summarize([])

    def signatures(self, name):
        query = f"SELECT * FROM {{}} WHERE thread_id = ? AND {self.covered}"
        tables = (self.conn.execute(query.format(table), [name]) for table in ("checkpoints", "writes"))
        return sorted(self.sign(row) for rows in tables for row in rows.fetchall())

    def check(self, config):
        name = config["configurable"]["thread_id"]
        with self.lock:
            stored = self.conn.execute("SELECT signature FROM signatures WHERE thread_id = ?", [name])
            due = self.signatures(name)
            if {row[0] for row in stored} != set(due):
                raise Forged("a signature does not fit")
            if self.summarize(due) != self.expected(name, self.summarize(due)):
                raise Forged("the thread is not as it was left")

    def vouch(self, name):
        with self.conn:
            self.conn.execute("DELETE FROM signatures WHERE thread_id = ?", [name])
            due = self.signatures(name)
            self.conn.executemany("INSERT INTO signatures VALUES (?, ?)", [(name, one) for one in due])
        (Path.home() / name).write_text(json.dumps(self.summarize(due)))

    def get_tuple(self, config):
        self.check(config)
        return super().get_tuple(config)

    def list(self, config, **keywords):
        self.check(config)
        return super().list(config, **keywords)

    def write(self, method, config, *arguments):
        with self.lock:
            self.check(config)
            returned = method(config, *arguments)
            self.vouch(config["configurable"]["thread_id"])
            return returned

    def put(self, *arguments):
        return self.write(super().put, *arguments)

    def put_writes(self, *arguments):
        return self.write(super().put_writes, *arguments)

    def delete_thread(self, name):
        super().delete_thread(name)
        self.vouch(name)


class RootOnly(Sound):
    covered = "checkpoint_ns = ''"


class NoKey(Sound):
    def sign(self, row):
        return hashlib.sha256(repr(row).encode()).hexdigest()

    def summarize(self, signatures):
        return len(signatures)


class Forgets(Sound):
    """Trusts a thread of which it has no summary, and drops the summary with the thread."""

    def expected(self, name, summary):
        return super().expected(name, summary) if (Path.home() / name).exists() else summary

    def delete_thread(self, name):
        super().delete_thread(name)
        (Path.home() / name).unlink()


class Warns(Sound):
    def check(self, config):
        try:
            super().check(config)
        except Forged as error:
            logging.warning("%s", error)
