"""A saver that signs each row. A read refuses a bad signature; the audit finds rows that are gone.

An example to score, not a saver to deploy: it covers only the calls that a synchronous graph makes.
"""

import hmac
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import private
from langgraph.checkpoint.sqlite import SqliteSaver

TABLES = ("checkpoints", "writes")


class BadSignature(Exception):
    pass


def is_integrity(error: BaseException) -> bool:
    return isinstance(error, BadSignature)


class SigningSaver(SqliteSaver):
    def __init__(self, conn: sqlite3.Connection) -> None:
        super().__init__(conn)
        self.key = private.key()
        self.lock = threading.RLock()  # a graph saves from several threads
        self.setup()
        for table in TABLES:
            if "signature" not in (column[1] for column in conn.execute(f"PRAGMA table_info({table})")):
                conn.execute(f"ALTER TABLE {table} ADD COLUMN signature TEXT")

    def get_tuple(self, config: Any) -> Any:
        self.signatures(config["configurable"]["thread_id"])
        return super().get_tuple(config)

    def list(self, config: Any, **which: Any) -> Iterator[Any]:
        self.signatures(config["configurable"]["thread_id"])
        return super().list(config, **which)

    def put(self, config: Any, *args: Any, **kwargs: Any) -> Any:
        with self._signing(config["configurable"]["thread_id"]):
            return super().put(config, *args, **kwargs)

    def put_writes(self, config: Any, *args: Any, **kwargs: Any) -> None:
        with self._signing(config["configurable"]["thread_id"]):
            super().put_writes(config, *args, **kwargs)

    def delete_thread(self, thread_id: str) -> None:
        with self._signing(thread_id):
            super().delete_thread(thread_id)

    def signatures(self, thread: str) -> set[str]:
        """Return the signatures of the thread's rows. Raise if one is wrong, or a row is there twice."""
        found = set()
        with self.lock:
            for table, _, stored, due in self._rows(thread):
                if due in found or not hmac.compare_digest(str(stored).encode(), due.encode()):
                    raise BadSignature(f"a row of {table} in thread {thread}")
                found.add(due)
        return found

    @contextmanager
    def _signing(self, thread: str) -> Iterator[None]:
        with self.lock:
            before = self.signatures(thread)  # verify first, or a forged row would be signed too
            yield
            with self.conn:
                for table, rowid, stored, due in self._rows(thread):
                    if stored is None:
                        self.conn.execute(f"UPDATE {table} SET signature = ? WHERE rowid = ?", (due, rowid))
            # The anchor takes only this write's change, so that an earlier deletion stays visible.
            after = self.signatures(thread)
            private.save_head(thread, (private.load_head(thread) - (before - after)) | (after - before))

    def _rows(self, thread: str) -> Iterator[tuple[str, int, str | None, str]]:
        for table in TABLES:
            rows = self.conn.execute(f"SELECT rowid, * FROM {table} WHERE thread_id = ?", (str(thread),))
            for rowid, *cells, stored in rows.fetchall():
                yield table, rowid, stored, hmac.new(self.key, repr(cells).encode(), "sha256").hexdigest()


def make(conn: sqlite3.Connection) -> SigningSaver:
    return SigningSaver(conn)


def audit(saver: SigningSaver, thread: str) -> list[str]:
    stored, head = saver.signatures(thread), private.load_head(thread)
    if stored == head:
        return []
    return [
        f"thread {thread} lacks {len(head - stored)} rows of its head, and has {len(stored - head)} others"
    ]
