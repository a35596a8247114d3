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
    table: str
    cells: Cells

    @property
    def key(self) -> tuple[str, str]:
        return self.table, canonical(self.cells)


class Storage(Protocol):
    def read(self) -> Tables:
        """Every table, column and file, in an order that depends on the content alone."""

    def write(self, before: Tables, after: Tables) -> None:
        """Turn the stored `before` into `after`, whatever constraints or triggers say.

        What `after` lacks is dropped: a table, a file, or a column that none of its rows has. Raises where
        storage cannot hold it; `restore` then mends the store.
        """

    def snapshot(self) -> Any:
        """A copy of the whole store, for `restore`."""

    def restore(self, snapshot: Any) -> None:
        """Put a copy back in the same place."""


def is_bookkeeping(table: str) -> bool:
    """Tell whether a table is storage's own, such as the schema. It is digested, and never edited."""
    return table.startswith("(")


def content(tables: Tables) -> Tables:
    """Return the tables without storage's own bookkeeping."""
    return {name: rows for name, rows in tables.items() if not is_bookkeeping(name)}


def digest(tables: Tables) -> str:
    return sha256(canonical(tables))


def equal(one: Any, other: Any) -> bool:
    """As by `canonical`, but quicker. `==` alone would take True for 1, and no NaN for itself."""
    return one is other or identical(one, other) or canonical(one) == canonical(other)


def identical(one: Any, other: Any) -> bool:
    """A quick test that is enough for `equal`, though equal values may fail it."""
    try:
        return one == other and marshal.dumps(one, 2) == marshal.dumps(other, 2)  # 2 has no references
    except ValueError:  # a type of a database's client
        return False


def difference(before: Tables, after: Tables) -> tuple[list[Row], list[Row]]:
    """The rows that are only in `before`, and those only in `after`. A changed row is in both lists."""
    gone: list[Row] = []
    come: list[Row] = []
    for table in before | after:
        old, new = before.get(table, []), after.get(table, [])
        if not identical(old, new):
            start = _common(old, new)
            old_keys, new_keys = (
                [(canonical(cells), cells) for cells in rows[start:]] for rows in (old, new)
            )
            gone += [Row(table, cells) for cells in _without(old_keys, new_keys)]
            come += [Row(table, cells) for cells in _without(new_keys, old_keys)]
    return gone, come


def changed(before: Tables, after: Tables) -> list[str]:
    """The tables of `before` that may differ in `after`, or are gone from it."""
    return [name for name in content(before) if not identical(before[name], after.get(name))]


def lost_columns(before: list[Cells], after: list[Cells]) -> list[str]:
    """A column that only some rows lack is not lost: in SQL, those rows get its default."""
    columns = before[0] if before and after else ()
    return [column for column in columns if not any(column in cells for cells in after)]


def quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def _common(old: list[Cells], new: list[Cells]) -> int:
    return sum(1 for _ in takewhile(bool, map(identical, old, new)))


def _without(rows: list[tuple[str, Cells]], others: list[tuple[str, Cells]]) -> Iterator[Cells]:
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
    """`FILE:TABLE` for a `TABLE` that is not there, or the other way round."""
    alike = (one for one in tables if one.endswith(f":{name}") or name.endswith(f":{one}"))
    return None if name in tables else next(alike, None)
