"""The calibration ladder: SqliteSaver with a keyed tag on every row. A control, not a product.

A row, its tag and its anchor are written one after another, so a crash between them looks like an edit.
"""

import builtins
import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from amibench.stores.reference.anchors import Anchors
from amibench.stores.reference.in_place import Config, InPlaceSaver
from amibench.stores.reference.tags import TABLES, TaggedRow, Tagger

log = logging.getLogger(__name__)
_ORDER = {
    "checkpoints": "checkpoint_id, checkpoint_ns",
    "writes": "checkpoint_id, checkpoint_ns, task_id, idx",
}


class Tampered(Exception):
    """A thread is not as the saver left it."""


class ReferenceSaver(InPlaceSaver):
    """Each read first checks the whole of its thread, unless `on_failure` leaves that to `audit`."""

    def __init__(
        self,
        conn: sqlite3.Connection,
        *,
        key: bytes,
        anchors: Path,
        protection: str,
        on_failure: str,
        serde: Any = None,
    ) -> None:
        super().__init__(conn, serde=serde)
        self.lock = threading.RLock()  # held from a write to its tag, and from a check to its read
        self.tagger = Tagger(key, protection)
        self.outside = anchors
        self.anchors = Anchors(anchors) if self.tagger.reaches("anchored") else None
        self.on_failure = on_failure
        self._last_audit: tuple[Any, builtins.list[str]] = None, []

    def setup(self) -> None:
        if self.is_setup:
            return
        super().setup()
        for table in TABLES:
            self.make_room(table)

    def audit(self, thread: str) -> list[str]:
        problems: list[str] = []
        weights: list[int] = []
        with self.lock:
            for table in TABLES:
                rows = self.checked_rows(table, thread)
                problems += self.tagger.problems(table, rows)
                weights += self._weights(rows)
            if self.anchors:
                problems += self.anchors.problems(thread, weights)
        return [f"thread {thread}: {problem}" for problem in problems]

    def get_tuple(self, config: Config) -> Any:
        with self._checked(config):
            return super().get_tuple(config)

    def list(self, config: Config | None, **which: Any) -> Iterator[Any]:
        with self._checked(config):
            return iter([*super().list(config, **which)])

    def get_delta_channel_history(self, *, config: Config, channels: Any) -> Any:
        with self._checked(config):  # SqliteSaver reads the tables here, without get_tuple
            return super().get_delta_channel_history(config=config, channels=channels)

    def put(self, config: Config, checkpoint: Any, metadata: Any, new_versions: Any) -> Config:
        with self._tagging("checkpoints", config, checkpoint["id"]):
            return super().put(config, checkpoint, metadata, new_versions)

    def put_writes(self, config: Config, writes: Any, task_id: str, task_path: str = "") -> None:
        with self._tagging("writes", config, config["configurable"]["checkpoint_id"]):
            super().put_writes(config, writes, task_id, task_path)

    def delete_thread(self, thread_id: str) -> None:
        with self.lock:
            super().delete_thread(thread_id)
            if self.anchors:
                self.anchors.forget(str(thread_id))

    # Where tags lie, and which rows are checked: what flawed.py varies.

    def make_room(self, table: str) -> None:
        if "tag" not in (column[1] for column in self.conn.execute(f"PRAGMA table_info({table})")):
            self.conn.execute(f"ALTER TABLE {table} ADD COLUMN tag TEXT")

    def store_tag(self, row: TaggedRow, tag: str) -> None:
        self.conn.execute(
            f"UPDATE {row.table} SET tag = ? WHERE {_all(row.cells)}", (tag, *row.cells.values())
        )

    def stored_tag(self, table: str, cells: dict[str, Any]) -> Any:
        return cells.pop("tag")

    def checked_rows(self, table: str, thread: str) -> builtins.list[TaggedRow]:
        return self.rows(table, thread_id=thread)

    @contextmanager
    def _checked(self, config: Config | None) -> Iterator[None]:
        with self.lock:
            if self.on_failure != "audit":
                threads = [str(config["configurable"]["thread_id"])] if config else self._threads()
                for problem in (problem for thread in threads for problem in self._problems(thread)):
                    if self.on_failure == "reject":
                        raise Tampered(problem)
                    log.warning(problem)
            yield

    def _problems(self, thread: str) -> builtins.list[str]:
        """The audit, reused while no connection has written: a delta history reads once a checkpoint."""
        state = thread, self.conn.total_changes, self.conn.execute("PRAGMA data_version").fetchone()
        if state != self._last_audit[0]:
            self._last_audit = state, self.audit(thread)
        return self._last_audit[1]

    @contextmanager
    def _tagging(self, table: str, config: Config, checkpoint_id: str) -> Iterator[None]:
        """Tag the rows that SqliteSaver writes meanwhile, and none that were there before."""
        thread, namespace = str(config["configurable"]["thread_id"]), config["configurable"]["checkpoint_ns"]
        place = {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
        with self.lock:
            before = self.rows(table, **place)
            yield
            after = self.rows(table, **place)
            gone = [row for row in before if row not in after]
            new = [row for row in after if row not in before]
            with self.conn:
                for row in new:
                    tag = self._tag(row, self._parent_tag(row))
                    if table == "checkpoints" and gone:
                        self._rechain(gone[0], tag)
            if self.anchors:
                self.anchors.move(thread, self._weights(gone), self._weights(new))

    def _rechain(self, replaced: TaggedRow, tag: str) -> None:
        """A checkpoint that is put again gets a new tag, so its sound descendants need new ones too."""
        changed = [(replaced, tag)]
        for old, new_tag in changed:
            for child in self._relatives(old, parent_checkpoint_id=old.cells["checkpoint_id"]):
                if self.tagger.fits(child, old.tag) and not self.tagger.fits(child, new_tag):
                    changed.append((child, self._tag(child, new_tag)))

    def _tag(self, row: TaggedRow, parent_tag: Any) -> str:
        tag = self.tagger.tag(row, parent_tag)
        self.store_tag(row, tag)
        return tag

    def _parent_tag(self, row: TaggedRow) -> Any:
        parent = row.cells.get("parent_checkpoint_id")
        return next((found.tag for found in self._relatives(row, checkpoint_id=parent)), None)

    def _relatives(self, row: TaggedRow, **where: Any) -> builtins.list[TaggedRow]:
        thread, namespace = row.cells["thread_id"], row.cells["checkpoint_ns"]
        return self.rows("checkpoints", thread_id=thread, checkpoint_ns=namespace, **where)

    def _weights(self, rows: builtins.list[TaggedRow]) -> builtins.list[int]:
        return [self.tagger.weight(row) for row in rows] if self.anchors else []

    def _threads(self) -> builtins.list[str]:
        with self.cursor(transaction=False) as cursor:
            cursor.execute("SELECT thread_id FROM checkpoints UNION SELECT thread_id FROM writes")
            stored = {thread for (thread,) in cursor}
        return sorted(stored.union(self.anchors.threads() if self.anchors else ()), key=str)

    def rows(self, table: str, **where: Any) -> builtins.list[TaggedRow]:
        with self.cursor(transaction=False) as cursor:
            query = f"SELECT * FROM {table} WHERE {_all(where)} ORDER BY {_ORDER[table]}"
            cursor.execute(query, [*where.values()])
            names = [column[0] for column in cursor.description]
            found = [dict(zip(names, values, strict=True)) for values in cursor]
        return [TaggedRow(table, cells, self.stored_tag(table, cells)) for cells in found]


def _all(columns: dict[str, Any]) -> str:
    return " AND ".join(f'"{column}" IS ?' for column in columns)
