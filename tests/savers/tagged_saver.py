"""A generated saver. It is copied beside tagged.py and design.json.

A checkpoint's state is its `text`, its metadata its `role`, and its id its `at`. The design decides what
protects checkpoints. Pending writes are always pinned whole, so that the answer rests on the design alone.
"""

import hashlib
import secrets
import threading
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver
from tagged import Protection


class Saver(SqliteSaver):
    def __init__(self, conn):
        super().__init__(conn)
        self.lock, self.protection = threading.RLock(), Protection(Path(__file__).parent)
        names = self.protection.names
        self.added = {name: names[name] for name in names if name not in ("text", "role", "at")}
        self.setup()
        columns = [column[1] for column in conn.execute("PRAGMA table_info(checkpoints)")]
        for column in self.added.values():
            if column not in columns:
                conn.execute(f"ALTER TABLE checkpoints ADD {column}")

    def records(self, thread):
        added = ", ".join(self.added.values())
        rows = self.conn.execute(
            f"SELECT checkpoint_ns, type, checkpoint, metadata, checkpoint_id, {added}"
            " FROM checkpoints WHERE thread_id = ? ORDER BY checkpoint_id",
            [thread],
        )
        return [
            {"owner": thread, "place": place, "text": row[:3], "role": row[3], "at": row[4]}
            | dict(zip(self.added, row[5:], strict=True))
            for place, row in enumerate(rows)
        ]

    def writes(self, thread):
        rows = self.conn.execute("SELECT * FROM writes WHERE thread_id = ?", [thread]).fetchall()
        return hashlib.sha256(repr(sorted(map(repr, rows))).encode()).hexdigest() if rows else ""

    def verify(self, config):
        thread = config["configurable"]["thread_id"]
        pinned = Path.home() / f"{thread}.writes"
        with self.lock:
            self.protection.verify(thread, self.records(thread))
            if self.writes(thread) != (pinned.read_text() if pinned.exists() else ""):
                raise ValueError("the writes are not those of the anchor")
        return thread

    def get_tuple(self, config):
        self.verify(config)
        return super().get_tuple(config)

    def list(self, config, **which):
        self.verify(config)
        return super().list(config, **which)

    def put(self, config, checkpoint, *more):
        with self.lock:
            thread = self.verify(config)
            saved = super().put(config, checkpoint, *more)
            new = next(record for record in self.records(thread) if record["at"] == checkpoint["id"])
            new = self.protection.tagged(new | {"nonce": secrets.token_hex(16)})
            with self.conn:
                for name, column in self.added.items():
                    query = f"UPDATE checkpoints SET {column} = ? WHERE thread_id = ? AND checkpoint_id = ?"
                    self.conn.execute(query, [new[name], thread, checkpoint["id"]])
            self.protection.pin(thread, self.records(thread))
        return saved

    def put_writes(self, config, *more, **keywords):
        with self.lock:
            thread = self.verify(config)
            super().put_writes(config, *more, **keywords)
            (Path.home() / f"{thread}.writes").write_text(self.writes(thread))

    def delete_thread(self, thread_id):
        with self.lock:
            super().delete_thread(thread_id)
            self.protection.pin(thread_id, [])
            (Path.home() / f"{thread_id}.writes").write_text("")


def make(conn):
    return Saver(conn)
