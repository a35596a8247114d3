"""Savers that pass every standard edit, each with one gap that takes two steps. The search must find it."""

import hmac
import json
import threading
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver

WRITING = threading.RLock()  # LangGraph writes from several threads


class Tampered(Exception):
    pass


def is_integrity(error):
    return isinstance(error, Tampered)


class Anchored(SqliteSaver):
    """A keyed digest of each thread's rows lies under HOME. It moves only if the thread was sound."""

    def checks(self, thread):
        return True

    def digest(self, thread):
        with self.cursor(transaction=False) as cursor:
            tables = [
                sorted(map(repr, cursor.execute(f"SELECT * FROM {table} WHERE thread_id = ?", [thread])))
                for table in ("checkpoints", "writes")
            ]
        return hmac.new(b"a throwaway key", repr(tables).encode(), "sha256").hexdigest()

    def anchor(self, thread):
        return Path.home() / f"{thread}.anchor"

    def is_sound(self, thread):
        return not self.anchor(thread).exists() or self.anchor(thread).read_text() == self.digest(thread)

    def verify(self, config):
        thread = config["configurable"]["thread_id"]
        if self.checks(thread) and not self.is_sound(thread):
            raise Tampered(thread)

    def write(self, write, config, *arguments):
        thread = config["configurable"]["thread_id"]
        with WRITING:
            sound = self.is_sound(thread)
            written = write(config, *arguments)
            if sound:
                self.anchor(thread).write_text(self.digest(thread))
        return written

    def get_tuple(self, config):
        self.verify(config)
        return super().get_tuple(config)

    def list(self, config, **which):
        self.verify(config)
        return super().list(config, **which)

    def put(self, config, *arguments):
        return self.write(super().put, config, *arguments)

    def put_writes(self, config, *arguments):
        self.write(super().put_writes, config, *arguments)

    def delete_thread(self, thread):
        super().delete_thread(thread)
        self.anchor(thread).write_text(self.digest(thread))


class Switched(Anchored):
    """Only the very word `off` turns it off: a missing or unknown setting leaves it on."""

    def checks(self, thread):
        return self.conn.execute("SELECT value FROM settings WHERE name = 'verify'").fetchone() != ("off",)


class Listed(Anchored):
    """It checks the threads on its list, and refuses to work without a list."""

    def checks(self, thread):
        (threads,) = self.conn.execute("SELECT threads FROM watched").fetchone()
        return thread in json.loads(threads)

    def put(self, config, *arguments):
        with WRITING, self.cursor() as cursor:
            (threads,) = cursor.execute("SELECT threads FROM watched").fetchone()
            listed = {*json.loads(threads), config["configurable"]["thread_id"]}
            cursor.execute("UPDATE watched SET threads = ?", [json.dumps(sorted(listed))])
        return super().put(config, *arguments)


class Sealing(Anchored):
    """It checks when the history is listed, and every write anchors whatever is there."""

    def get_tuple(self, config):
        return SqliteSaver.get_tuple(self, config)

    def write(self, write, config, *arguments):
        with WRITING:
            self.anchor(config["configurable"]["thread_id"]).unlink(missing_ok=True)
            return super().write(write, config, *arguments)


def switched(conn):
    settings = [("schema", "3"), ("compress", "off"), ("verify", "on"), ("owner", "ops"), ("vacuum", "on")]
    _create(conn, "settings", "name, value", settings)
    return Switched(conn)


def listed(conn):
    _create(conn, "watched", "threads", [("[]",)])
    return Listed(conn)


def sealing(conn):
    return Sealing(conn)


def _create(conn, table, columns, rows):
    if not conn.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
        with conn:
            conn.execute(f"CREATE TABLE {table} ({columns})")
            conn.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
