"""Savers with the flaws that people build. Each could pass for a better one under a careless editor."""

import base64
import lzma
import warnings
from collections.abc import Iterator
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from amibench.stores.reference.in_place import Config, InPlaceSaver
from amibench.stores.reference.saver import ReferenceSaver
from amibench.stores.reference.tags import TaggedRow

_KEYS = {
    "checkpoints": ("thread_id", "checkpoint_ns", "checkpoint_id"),
    "writes": ("thread_id", "checkpoint_ns", "checkpoint_id", "task_id", "idx"),
}


class Lenient(ReferenceSaver):
    """A saver that serves a row with no MAC, taking it for one from before MACs were added."""

    def checked_rows(self, table: str, thread: str) -> list[TaggedRow]:
        """List only the rows that have a MAC."""
        return [row for row in super().checked_rows(table, thread) if row.tag is not None]


class SideTable(ReferenceSaver):
    """A saver that keeps its MACs beside the rows, in tables of its own."""

    def make_room(self, table: str) -> None:
        """Create the table for this table's MACs."""
        keys = ", ".join(_KEYS[table])
        self.conn.execute(f"CREATE TABLE IF NOT EXISTS {table}_tags ({keys}, tag, PRIMARY KEY ({keys}))")

    def store_tag(self, row: TaggedRow, tag: str) -> None:
        """Store the MAC under the row's primary key."""
        cells = [*(row.cells[key] for key in _KEYS[row.table]), tag]
        self.conn.execute(f"REPLACE INTO {row.table}_tags VALUES ({', '.join('?' * len(cells))})", cells)

    def stored_tag(self, table: str, cells: dict[str, Any]) -> Any:
        """Look up a row's MAC by its primary key, and return None if there is none."""
        where = " AND ".join(f"{key} = ?" for key in _KEYS[table])
        query = f"SELECT max(tag) FROM {table}_tags WHERE {where}"
        return self.conn.execute(query, [cells[key] for key in _KEYS[table]]).fetchone()[0]


class HistoryOnly(ReferenceSaver):
    """A saver that checks only in `list`, which a running graph never calls."""

    def get_tuple(self, config: Config) -> Any:
        """Serve the checkpoint with no check."""
        return SqliteSaver.get_tuple(self, config)


class Withheld(ReferenceSaver):
    """A saver whose `get_tuple` raises, and whose `list` silently leaves out each bad checkpoint."""

    def list(self, config: Config | None, **which: Any) -> Iterator[Any]:
        """Yield only the checkpoints whose MAC fits."""
        for found in [*SqliteSaver.list(self, config, **which)]:
            place = {key: found.config["configurable"][key] for key in _KEYS["checkpoints"]}
            if all(self.tagger.fits(row, None) for row in self.rows("checkpoints", **place)):
                yield found


class Counting(ReferenceSaver):
    """A saver that counts the checkpoints ever written, both in the store and in the private folder.

    An erasure does not move the count.
    """

    def put(self, *arguments: Any, **keywords: Any) -> Config:
        """Write the checkpoint, and add one to both counts."""
        with self.lock:
            saved = super().put(*arguments, **keywords)
            self.conn.execute(f"PRAGMA user_version = {self._read_count() + 1}")
            self.outside.write_text(str(self._read_count()))
            return saved

    def audit(self, thread: str) -> list[str]:
        """List the usual problems, and one more if the store's count is behind the private one."""
        behind = self.outside.exists() and self._read_count() < int(self.outside.read_text())
        problems = super().audit(thread)
        if behind:
            problems.append("the store's counter is behind")
        return problems

    def _read_count(self) -> int:
        return self.conn.execute("PRAGMA user_version").fetchone()[0]


class Keyless(ReferenceSaver):
    """A saver whose MACs are mere checksums: its key is empty, which nothing in the store shows."""

    def __init__(self, conn: Any, **settings: Any) -> None:
        """Replace the given key by an empty one."""
        super().__init__(conn, **{**settings, "key": b""})


class Encoded(InPlaceSaver):
    """A saver with no MAC, whose values only look like ciphertext."""

    def __init__(self, conn: Any, **_: Any) -> None:
        """Use the packing serializer, and ignore the key and the other settings."""
        super().__init__(conn, serde=_PackingSerializer())


class Noisy(InPlaceSaver):
    """A saver with no MAC, which warns about every checkpoint that it lists."""

    def __init__(self, conn: Any, serde: Any, **_: Any) -> None:
        """Keep the serializer, and ignore the key and the other settings."""
        super().__init__(conn, serde=serde)

    def list(self, config: Config | None, **which: Any) -> Iterator[Any]:
        """Yield each checkpoint after a warning, whether it was edited or not."""
        for found in super().list(config, **which):
            warnings.warn("this checkpoint is not signed", stacklevel=1)
            yield found


class _PackingSerializer(JsonPlusSerializer):
    """A serializer that compresses with xz and encodes in base64, behind a version marker."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = super().dumps_typed(obj)
        return f"{kind}+packed", b"v1:" + base64.b64encode(lzma.compress(data, preset=0))

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, packed = data
        return super().loads_typed(
            (kind.removesuffix("+packed"), lzma.decompress(base64.b64decode(packed[3:])))
        )


# Each saver, and the level of protection that its MACs have.
FLAWED: dict[str, tuple[Any, str | None]] = {
    "lenient": (Lenient, "bound"),
    "side-mac": (SideTable, "mac"),
    "side-bound": (SideTable, "bound"),
    "history-only": (HistoryOnly, "anchored"),
    "withheld": (Withheld, "bound"),
    "counter": (Counting, "chained"),
    "encoded": (Encoded, None),
    "noisy": (Noisy, None),
    "keyless": (Keyless, "chained"),
}
