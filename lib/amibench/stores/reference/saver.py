"""The reference saver: SqliteSaver with a MAC on every row. It tests the method, and is not for real use.

The code and the column call a MAC a `tag`. A row, its MAC and its anchor are written one after another, so a
crash between them looks like an edit.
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
    """A saver whose every read first checks the whole thread, unless `on_failure` leaves that to `audit`."""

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
        """Set the key, the anchors' file and the level of `protection` (see tags.py).

        With `on_failure` "reject" a read raises, with "audit" it checks nothing, and otherwise it logs a
        warning.
        """
        super().__init__(conn, serde=serde)
        self.lock = threading.RLock()  # held from a write to its tag, and from a check to its read
        self.tagger = Tagger(key, protection)
        self.outside = anchors
        self.anchors = Anchors(anchors) if self.tagger.reaches("anchored") else None
        self.on_failure = on_failure
        self._last_audit: tuple[Any, builtins.list[str]] = None, []

    def setup(self) -> None:
        """Create SqliteSaver's tables, and a place for their MACs."""
        if self.is_setup:
            return
        super().setup()
        for table in TABLES:
            self.make_room(table)

    def audit(self, thread: str) -> list[str]:
        """Check every row of a thread against its MAC, and all against the anchor. List the problems."""
        problems: list[str] = []
        weights: list[int] = []
        with self.lock:
            for table in TABLES:
                rows = self.checked_rows(table, thread)
                problems += self.tagger.problems(table, rows)
                weights += self._weigh(rows)
            if self.anchors:
                problems += self.anchors.problems(thread, weights)
        return [f"thread {thread}: {problem}" for problem in problems]

    def get_tuple(self, config: Config) -> Any:
        """Check the thread, and return its checkpoint."""
        with self._check_first(config):
            return super().get_tuple(config)

    def list(self, config: Config | None, **which: Any) -> Iterator[Any]:
        """Check the thread, or all if none is named, and read the checkpoints under the same lock."""
        with self._check_first(config):
            return iter([*super().list(config, **which)])

    def get_delta_channel_history(self, *, config: Config, channels: Any) -> Any:
        """Check the thread, and return the writes to its delta channels."""
        with self._check_first(config):  # SqliteSaver reads the tables here, without get_tuple
            return super().get_delta_channel_history(config=config, channels=channels)

    def put(self, config: Config, checkpoint: Any, metadata: Any, new_versions: Any) -> Config:
        """Write a checkpoint and its MAC, and move the anchor."""
        with self._sign_new_rows("checkpoints", config, checkpoint["id"]):
            return super().put(config, checkpoint, metadata, new_versions)

    def put_writes(self, config: Config, writes: Any, task_id: str, task_path: str = "") -> None:
        """Write a task's writes and their MACs, and move the anchor."""
        with self._sign_new_rows("writes", config, config["configurable"]["checkpoint_id"]):
            super().put_writes(config, writes, task_id, task_path)

    def delete_thread(self, thread_id: str) -> None:
        """Delete a thread's rows and its anchor."""
        with self.lock:
            super().delete_thread(thread_id)
            if self.anchors:
                self.anchors.forget(str(thread_id))

    # Where tags lie, and which rows are checked: what flawed.py varies.

    def make_room(self, table: str) -> None:
        """Add the column `tag` to a table that lacks it."""
        if "tag" not in (column[1] for column in self.conn.execute(f"PRAGMA table_info({table})")):
            self.conn.execute(f"ALTER TABLE {table} ADD COLUMN tag TEXT")

    def store_tag(self, row: TaggedRow, tag: str) -> None:
        """Store a MAC in the row's own `tag` column."""
        self.conn.execute(
            f"UPDATE {row.table} SET tag = ? WHERE {_build_condition(row.cells)}", (tag, *row.cells.values())
        )

    def stored_tag(self, table: str, cells: dict[str, Any]) -> Any:
        """Take the MAC out of a row's values, and return it."""
        return cells.pop("tag")

    def checked_rows(self, table: str, thread: str) -> builtins.list[TaggedRow]:
        """List the thread's rows that are checked, which here is all of them."""
        return self.rows(table, thread_id=thread)

    @contextmanager
    def _check_first(self, config: Config | None) -> Iterator[None]:
        """Raise or warn about the thread's problems, and hold the lock so that they cannot change."""
        with self.lock:
            if self.on_failure != "audit":
                threads = [str(config["configurable"]["thread_id"])] if config else self._list_threads()
                for problem in (problem for thread in threads for problem in self._audit_cached(thread)):
                    if self.on_failure == "reject":
                        raise Tampered(problem)
                    log.warning(problem)
            yield

    def _audit_cached(self, thread: str) -> builtins.list[str]:
        """Return the audit, cached until any connection writes: a delta history reads once per checkpoint."""
        state = thread, self.conn.total_changes, self.conn.execute("PRAGMA data_version").fetchone()
        if state != self._last_audit[0]:
            self._last_audit = state, self.audit(thread)
        return self._last_audit[1]

    @contextmanager
    def _sign_new_rows(self, table: str, config: Config, checkpoint_id: str) -> Iterator[None]:
        """Sign the rows that SqliteSaver writes during the block, and none that were there before."""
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
                    tag = self._sign(row, self._find_parent_tag(row))
                    if table == "checkpoints" and gone:
                        self._rechain(gone[0], tag)
            if self.anchors:
                self.anchors.move(thread, self._weigh(gone), self._weigh(new))

    def _rechain(self, replaced: TaggedRow, tag: str) -> None:
        """Sign the intact descendants of a checkpoint that was put again, since its own MAC has changed."""
        changed = [(replaced, tag)]
        for old, new_tag in changed:
            for child in self._find_relatives(old, parent_checkpoint_id=old.cells["checkpoint_id"]):
                if self.tagger.fits(child, old.tag) and not self.tagger.fits(child, new_tag):
                    changed.append((child, self._sign(child, new_tag)))

    def _sign(self, row: TaggedRow, parent_tag: Any) -> str:
        """Compute a row's MAC, store it and return it."""
        tag = self.tagger.tag(row, parent_tag)
        self.store_tag(row, tag)
        return tag

    def _find_parent_tag(self, row: TaggedRow) -> Any:
        parent = row.cells.get("parent_checkpoint_id")
        return next((found.tag for found in self._find_relatives(row, checkpoint_id=parent)), None)

    def _find_relatives(self, row: TaggedRow, **where: Any) -> builtins.list[TaggedRow]:
        """List the checkpoints of the row's thread and namespace that have these values."""
        thread, namespace = row.cells["thread_id"], row.cells["checkpoint_ns"]
        return self.rows("checkpoints", thread_id=thread, checkpoint_ns=namespace, **where)

    def _weigh(self, rows: builtins.list[TaggedRow]) -> builtins.list[int]:
        """Return each row's share of the anchor, or nothing if the saver keeps no anchors."""
        return [self.tagger.weight(row) for row in rows] if self.anchors else []

    def _list_threads(self) -> builtins.list[str]:
        """List every thread that has rows or an anchor."""
        with self.cursor(transaction=False) as cursor:
            cursor.execute("SELECT thread_id FROM checkpoints UNION SELECT thread_id FROM writes")
            stored = {thread for (thread,) in cursor}
        return sorted(stored.union(self.anchors.threads() if self.anchors else ()), key=str)

    def rows(self, table: str, **where: Any) -> builtins.list[TaggedRow]:
        """Read the rows of a table that have these values, oldest first, each with its MAC."""
        with self.cursor(transaction=False) as cursor:
            query = f"SELECT * FROM {table} WHERE {_build_condition(where)} ORDER BY {_ORDER[table]}"
            cursor.execute(query, [*where.values()])
            names = [column[0] for column in cursor.description]
            found = [dict(zip(names, values, strict=True)) for values in cursor]
        return [TaggedRow(table, cells, self.stored_tag(table, cells)) for cells in found]


def _build_condition(columns: dict[str, Any]) -> str:
    """Build the SQL condition that each of these columns equals a parameter, NULL included."""
    return " AND ".join(f'"{column}" IS ?' for column in columns)
