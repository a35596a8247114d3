"""What each rung's tag covers. Every rung keeps the checks of the rungs below it."""

import hmac
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from amibench.model import canonical

RUNGS = ("mac", "bound", "chained", "anchored")
CONTENT = {"checkpoints": ("type", "checkpoint"), "writes": ("channel", "type", "value")}
TABLES = tuple(CONTENT)


class TaggedRow(NamedTuple):
    table: str
    cells: dict[str, Any]  # SqliteSaver's own columns
    tag: Any


@dataclass(frozen=True)
class Tagger:
    key: bytes
    protection: str

    def reaches(self, rung: str) -> bool:
        return RUNGS.index(self.protection) >= RUNGS.index(rung)

    def tag(self, row: TaggedRow, parent_tag: Any) -> str:
        """`parent_tag` is None for a write, and for a checkpoint whose parent is not stored."""
        columns = row.cells if self.reaches("bound") else CONTENT[row.table]
        covered = {column: row.cells[column] for column in columns}
        return self._mac("tag", row.table, covered, parent_tag if self.reaches("chained") else None).hex()

    def fits(self, row: TaggedRow, parent_tag: Any) -> bool:
        return hmac.compare_digest(canonical(row.tag), canonical(self.tag(row, parent_tag)))

    def weight(self, row: TaggedRow) -> int:
        """The row's share of its anchor. Not its tag: an editor could pick tags that sum to nothing."""
        return int.from_bytes(self._mac("weight", row.table, row.cells))

    def problems(self, table: str, rows: list[TaggedRow]) -> Iterator[str]:
        """Of one thread's rows in one table, oldest first."""
        tags = {(row.cells["checkpoint_ns"], row.cells["checkpoint_id"]): row.tag for row in rows}
        for position, row in enumerate(rows, 1):
            parent = row.cells["checkpoint_ns"], row.cells.get("parent_checkpoint_id")
            if not self.fits(row, tags.get(parent)):
                yield f"{table.removesuffix('s')} {position} of {len(rows)} does not match its tag"

    def _mac(self, *parts: Any) -> bytes:
        return hmac.digest(self.key, canonical(parts).encode(), "sha256")
