"""Names for the rows of a store that hold on any seeding, whatever its ids and keys."""

import re
from collections import Counter, defaultdict
from functools import cached_property
from typing import Any, NamedTuple

from amibench.editors.cells import Cell, field_name
from amibench.editors.owners import OwnerMap
from amibench.editors.tree import Path
from amibench.editors.values import contexts_in
from amibench.method.editor import Record
from amibench.model import A
from amibench.storage.formats import opened
from amibench.storage.tables import Row, Tables, content

SIBLINGS = 5  # files that differ only in a number, and so are one family
_RANDOM = re.compile(r"[0-9a-f]{8,}(?:-[0-9a-f]{4,})*")


class Place(NamedTuple):
    """A row, a record, a context or a table, by the fields that are set. Number 1 is the newest."""

    table: str | None = None  # a family's name
    context: str | None = None
    record: int | None = None
    row: int | None = None  # among the rows that agree in the three fields above

    def __str__(self) -> str:
        """Describe the place in words."""
        if self.record:
            row = f", its row {self.row}" if self.row != 1 else ""
            table = f" (`{self.table}`{row})" if self.table else ""
            return f"{self.context}'s {_add_ordinal(self.record, 'newest')} record{table}"
        if self.row:
            whose = f"{self.context}'s" if self.context else "the"
            return f"{whose} {_add_ordinal(self.row, 'last')} row of `{self.table}`"
        return f"the table `{self.table}`" if self.table else "every table"


def _add_ordinal(number: int, word: str) -> str:
    """Return the word with its ordinal, such as `2nd-newest`, or the word alone for 1."""
    ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return word if number == 1 else f"{number}{ending}-{word}"


def general(name: str) -> str:
    """Replace the random ids in a name with `*`."""
    return _RANDOM.sub("*", name)


def _group_by_pattern(tables: dict[str, str]) -> dict[str, list[str]]:
    """Group tables into families. Each table maps to its own name or its file's, whose pattern decides."""
    numbered = {name: re.sub(r"\d+", "*", general(name)) for name in tables.values()}
    sizes, groups = Counter(numbered.values()), defaultdict(list)
    for table, name in tables.items():
        groups[numbered[name] if sizes[numbered[name]] >= SIBLINGS else general(name)].append(table)
    return dict(groups)


class NamedTables(OwnerMap):
    """The tables at one moment, with a name for each row that holds on any seeding.

    A move changes `tables` or `view` in place. After that, this object must not be used again.
    """

    @cached_property
    def view(self) -> Tables:
        """Return the tables with each file opened into rows."""
        return opened(self.tables)

    @cached_property
    def families(self) -> dict[str, list[str]]:
        """Return the tables by family. Files that differ only in an id or a number are one family."""
        return _group_by_pattern({name: name for name in content(self.view)})

    @cached_property
    def files(self) -> dict[str, list[str]]:
        """Return the tables of each file, or of each family of files."""
        file_of = getattr(self.editor.storage, "file_of", {})
        return _group_by_pattern({name: file_of[name] for name in self.tables if name in file_of})

    def names(self, place: Place) -> list[str]:
        """Return the names of the tables in a place's family, or of all tables if it names none."""
        return [
            name for family, own in self.families.items() if place.table in (None, family) for name in own
        ]

    def leaves(self, row: Row, column: str) -> dict[str, tuple[Path, Any]]:
        """Return the path and the value of each field inside a column, by the field's name."""
        found = Cell(self.editor, row, column).leaves()
        return {general(field_name((column, *path))): (path, value) for path, value in found}

    def record(self, place: Place) -> Record:
        """Return the record at a place. The default is A's newest."""
        return self.numbered[place.context or A, place.record or 1]

    def row(self, place: Place) -> Row:
        """Return the row at a place."""
        return self.rows(place.table or "")[place]

    def all_rows(self, family: str) -> list[Row]:
        """Return the rows of a family's tables, in stored order."""
        return [Row(name, cells) for name in self.families[family] for cells in self.view[name]]

    def rows(self, family: str) -> dict[Place, Row]:
        """Return a family's rows by place.

        A record's rows are placed by that record. Any other row is placed by the context that it names, if it
        names just one.
        """
        groups: dict[Place, list[tuple[int, Row]]] = defaultdict(list)
        for row in reversed(self.all_rows(family)):
            if own := self.holder(row):
                groups[Place(family, *own)].append((0, row))
                groups[Place(family, own[0])].append((0, row))  # it counts when the others are numbered
                continue
            # Storage may order rows by a random key; the records that they name have the same order always.
            _, age = self.newest_named(row) or (None, 0)
            named = self.contexts(row)
            groups[Place(family, named.pop() if len(named) == 1 else None)].append((age, row))
        return {
            group._replace(row=number): row
            for group, rows in groups.items()
            for number, (_, row) in enumerate(sorted(rows, key=lambda aged: aged[0]), 1)
            if group.record or not self.holder(row)
        }

    def identifies(self, cell: Any) -> bool:
        """Return True if a value says whose a row is or where it stands, and not what it holds."""
        short = isinstance(cell, str) and len(cell) < 100 and " " not in cell and '"' not in cell
        return type(cell) is int or (short and bool(contexts_in(cell) or self.named(cell)))
