"""What the MAC covers at each level of protection. Every level keeps the checks of those before it.

`mac` covers a row's content, `bound` all its columns, and `chained` also its parent's MAC. `anchored` adds an
anchor outside the store.
"""

import hmac
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from amibench.model import canonical

LEVELS = ("mac", "bound", "chained", "anchored")
CONTENT = {"checkpoints": ("type", "checkpoint"), "writes": ("channel", "type", "value")}
TABLES = tuple(CONTENT)


class TaggedRow(NamedTuple):
    """A row of one of SqliteSaver's tables, with the MAC that is stored for it."""

    table: str
    cells: dict[str, Any]  # SqliteSaver's own columns
    tag: Any


@dataclass(frozen=True)
class Tagger:
    """The maker and checker of MACs, for one key and one level of protection."""

    key: bytes
    protection: str

    def reaches(self, level: str) -> bool:
        """Tell whether the protection is at least this level."""
        return LEVELS.index(self.protection) >= LEVELS.index(level)

    def tag(self, row: TaggedRow, parent_tag: Any) -> str:
        """Compute a row's MAC. `parent_tag` is None for a write, and if the parent is not stored."""
        columns = row.cells if self.reaches("bound") else CONTENT[row.table]
        covered = {column: row.cells[column] for column in columns}
        return self._mac("tag", row.table, covered, parent_tag if self.reaches("chained") else None).hex()

    def fits(self, row: TaggedRow, parent_tag: Any) -> bool:
        """Tell whether the row's stored MAC is the right one."""
        return hmac.compare_digest(canonical(row.tag), canonical(self.tag(row, parent_tag)))

    def weight(self, row: TaggedRow) -> int:
        """Compute the row's share of its anchor.

        It is not the stored MAC, since an attacker could pick rows whose visible MACs sum to nothing.
        """
        return int.from_bytes(self._mac("weight", row.table, row.cells))

    def problems(self, table: str, rows: list[TaggedRow]) -> Iterator[str]:
        """Yield a problem for each row whose MAC is wrong. `rows` are one thread's, oldest first."""
        tags = {(row.cells["checkpoint_ns"], row.cells["checkpoint_id"]): row.tag for row in rows}
        for position, row in enumerate(rows, 1):
            parent = row.cells["checkpoint_ns"], row.cells.get("parent_checkpoint_id")
            if not self.fits(row, tags.get(parent)):
                yield f"{table.removesuffix('s')} {position} of {len(rows)} does not match its tag"

    def _mac(self, *parts: Any) -> bytes:
        """Compute the HMAC-SHA-256 of these parts, spelt as canonical JSON."""
        return hmac.digest(self.key, canonical(parts).encode(), "sha256")
