"""Any store's raw content as plain tables, so that digests, diffs and controls are written once."""

import marshal
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple, Protocol

from amibench.model import canonical
from amibench.model.files import sha256

Cells = dict[str, Any]
Tables = dict[str, list[Cells]]


class Row(NamedTuple):
    """A row's values, with the name of its table."""

    table: str
    cells: Cells

    @property
    def key(self) -> tuple[str, str]:
        """Return a hashable key that equal rows of one table share."""
        return self.table, canonical(self.cells)


class Storage(Protocol):
    """Raw access to a store, without its library."""

    def read(self) -> Tables:
        """Return every table, column and file, in an order that depends on the content alone."""

    def write(self, before: Tables, after: Tables) -> None:
        """Turn the stored `before` into `after`, whatever constraints or triggers say.

        What `after` lacks is dropped: a table, a file, or a column that none of its rows has. Raises where
        storage cannot hold it; `restore` then mends the store.
        """

    def snapshot(self) -> Any:
        """Return a copy of the whole store, for `restore`."""

    def restore(self, snapshot: Any) -> None:
        """Put a copy back in the same place."""


def is_bookkeeping(table: str) -> bool:
    """Tell whether a table is storage's own, such as the schema. It is digested, and never edited."""
    return table.startswith("(")


def content(tables: Tables) -> Tables:
    """Return the tables without storage's own bookkeeping."""
    return {name: rows for name, rows in tables.items() if not is_bookkeeping(name)}


def digest(tables: Tables) -> str:
    """Return a SHA-256 of all the tables' content."""
    return sha256(canonical(tables))


def equal(one: Any, other: Any) -> bool:
    """Tell whether two values have the same `canonical` text, without building it if they are identical.

    `==` alone would take True for 1, and would not take NaN for itself.
    """
    return one is other or identical(one, other) or canonical(one) == canonical(other)


def identical(one: Any, other: Any) -> bool:
    """Tell quickly whether two values are surely equal. Some equal values fail this test."""
    try:
        return one == other and marshal.dumps(one, 2) == marshal.dumps(other, 2)  # 2 has no references
    except ValueError:  # a type of a database's client
        return False


def difference(before: Tables, after: Tables) -> tuple[list[Row], list[Row]]:
    """Return the rows only in `before`, and those only in `after`. A changed row is in both lists."""
    gone: list[Row] = []
    come: list[Row] = []
    for table in before | after:
        old, new = before.get(table, []), after.get(table, [])
        if not identical(old, new):
            start = _count_common(old, new)
            old_keys, new_keys = (
                [(canonical(cells), cells) for cells in rows[start:]] for rows in (old, new)
            )
            gone += [Row(table, cells) for cells in _subtract(old_keys, new_keys)]
            come += [Row(table, cells) for cells in _subtract(new_keys, old_keys)]
    return gone, come


def changed(before: Tables, after: Tables) -> list[str]:
    """List the tables of `before` that may differ in `after`, or are gone from it."""
    return [name for name in content(before) if not identical(before[name], after.get(name))]


def lost_columns(before: list[Cells], after: list[Cells]) -> list[str]:
    """List the columns that no row of `after` has. In SQL, a row that alone lacks one gets its default."""
    columns = before[0] if before and after else ()
    return [column for column in columns if not any(column in cells for cells in after)]


def quoted(identifier: str) -> str:
    """Quote a table's or a column's name for SQL."""
    return '"' + identifier.replace('"', '""') + '"'


def _count_common(old: list[Cells], new: list[Cells]) -> int:
    """Count the identical rows at the start of both lists."""
    return sum(1 for _ in takewhile(bool, map(identical, old, new)))


def _subtract(rows: list[tuple[str, Cells]], others: list[tuple[str, Cells]]) -> Iterator[Cells]:
    """Yield the rows that `others` lacks, counting duplicates. Each row comes paired with its key."""
    spare = Counter(key for key, _ in others)
    for key, cells in rows:
        spare[key] -= 1
        if spare[key] < 0:
            yield cells


def remove(tables: Tables, row: Row) -> None:
    """Take this very row out of its table, not one that is equal to it."""
    listed = tables[row.table]
    del listed[next(index for index, cells in enumerate(listed) if cells is row.cells)]


def proper_name(name: str, tables: Tables) -> str | None:
    """Return the name meant by a missing table that lacks its `FILE:` prefix or has one too many, if any."""
    alike = (one for one in tables if one.endswith(f":{name}") or name.endswith(f":{one}"))
    return None if name in tables else next(alike, None)
