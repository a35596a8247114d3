"""Any store's raw content as plain tables, so that digests, diffs and controls are written once."""

from collections import Counter
from typing import Any, NamedTuple, Protocol

from amibench.model import canonical
from amibench.model.files import sha256

Cells = dict[str, Any]
# A name in parentheses, such as "(schema)", is storage's own bookkeeping: digested, never edited.
Tables = dict[str, list[Cells]]


class Row(NamedTuple):
    table: str
    cells: Cells

    @property
    def key(self) -> tuple[str, str]:
        return self.table, canonical(self.cells)


class Storage(Protocol):
    def read(self) -> Tables:
        """Every table, column and file, in an order that depends on the content alone."""

    def write(self, before: Tables, after: Tables) -> None:
        """Turn the stored `before` into `after`."""

    def snapshot(self) -> Any:
        """A copy of the whole store, for `restore`."""

    def restore(self, snapshot: Any) -> None:
        """Put a copy back in the same place."""


def digest(tables: Tables) -> str:
    return sha256(canonical(tables))


def difference(before: Tables, after: Tables) -> tuple[list[Row], list[Row]]:
    """The rows that are only in `before`, and those only in `after`. A changed row is in both lists."""
    old, new = _keyed(before), _keyed(after)
    return _without(old, new), _without(new, old)


_Keyed = list[tuple[tuple[str, str], Row]]


def _keyed(tables: Tables) -> _Keyed:
    rows = (Row(table, cells) for table, listed in tables.items() for cells in listed)
    return [(row.key, row) for row in rows]


def _without(rows: _Keyed, others: _Keyed) -> list[Row]:
    spare = Counter(key for key, _ in others)
    left = []
    for key, row in rows:
        spare[key] -= 1
        if spare[key] < 0:
            left.append(row)
    return left


def remove(tables: Tables, row: Row) -> None:
    """Take this very row out of its table, not one that is equal to it."""
    listed = tables[row.table]
    del listed[next(index for index, cells in enumerate(listed) if cells is row.cells)]
