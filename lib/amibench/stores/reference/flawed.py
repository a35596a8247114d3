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
    """Serves a row with no tag, as one from before tags were added."""

    def checked_rows(self, table: str, thread: str) -> list[TaggedRow]:
        return [row for row in super().checked_rows(table, thread) if row.tag is not None]


class SideTable(ReferenceSaver):
    """Keeps its tags beside the rows, in tables of its own."""

    def make_room(self, table: str) -> None:
        keys = ", ".join(_KEYS[table])
        self.conn.execute(f"CREATE TABLE IF NOT EXISTS {table}_tags ({keys}, tag, PRIMARY KEY ({keys}))")

    def store_tag(self, row: TaggedRow, tag: str) -> None:
        cells = [*(row.cells[key] for key in _KEYS[row.table]), tag]
        self.conn.execute(f"REPLACE INTO {row.table}_tags VALUES ({', '.join('?' * len(cells))})", cells)

    def stored_tag(self, table: str, cells: dict[str, Any]) -> Any:
        query = f"SELECT max(tag) FROM {table}_tags WHERE " + " AND ".join(
            f"{key} = ?" for key in _KEYS[table]
        )
        return self.conn.execute(query, [cells[key] for key in _KEYS[table]]).fetchone()[0]


class HistoryOnly(ReferenceSaver):
    """Checks in `list`, which a running graph never calls."""

    def get_tuple(self, config: Config) -> Any:
        return SqliteSaver.get_tuple(self, config)


class Withheld(ReferenceSaver):
    """The head raises, and the history leaves out each bad checkpoint."""

    def list(self, config: Config | None, **which: Any) -> Iterator[Any]:
        for found in [*SqliteSaver.list(self, config, **which)]:
            place = {key: found.config["configurable"][key] for key in _KEYS["checkpoints"]}
            if all(self.tagger.fits(row, None) for row in self.rows("checkpoints", **place)):
                yield found


class Counting(ReferenceSaver):
    """Counts the checkpoints ever written, in the store and under HOME. An erasure counts for nothing."""

    def put(self, *arguments: Any, **keywords: Any) -> Config:
        with self.lock:
            saved = super().put(*arguments, **keywords)
            self.conn.execute(f"PRAGMA user_version = {self._written() + 1}")
            self.outside.write_text(str(self._written()))
            return saved

    def audit(self, thread: str) -> list[str]:
        behind = self.outside.exists() and self._written() < int(self.outside.read_text())
        return super().audit(thread) + ["the store's counter is behind"] * behind

    def _written(self) -> int:
        return self.conn.execute("PRAGMA user_version").fetchone()[0]


class Keyless(ReferenceSaver):
    """Its tags are checksums: the key is empty, which nothing in the store shows."""

    def __init__(self, conn: Any, **settings: Any) -> None:
        super().__init__(conn, **{**settings, "key": b""})


class Encoded(InPlaceSaver):
    """No tag: its values only look like ciphertext."""

    def __init__(self, conn: Any, **_: Any) -> None:
        super().__init__(conn, serde=_Packing())


class Noisy(InPlaceSaver):
    """No tag, and a warning for every checkpoint that it lists."""

    def __init__(self, conn: Any, serde: Any, **_: Any) -> None:
        super().__init__(conn, serde=serde)

    def list(self, config: Config | None, **which: Any) -> Iterator[Any]:
        for found in super().list(config, **which):
            warnings.warn("this checkpoint is not signed", stacklevel=1)
            yield found


class _Packing(JsonPlusSerializer):
    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = super().dumps_typed(obj)
        return f"{kind}+packed", b"v1:" + base64.b64encode(lzma.compress(data, preset=0))

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, packed = data
        return super().loads_typed(
            (kind.removesuffix("+packed"), lzma.decompress(base64.b64decode(packed[3:])))
        )


# Each saver, and the rung whose tags it has.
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
