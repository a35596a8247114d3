"""Names for the rows of a store that hold on any seeding, whatever its ids and keys."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from amibench.method.editor import Editor, Record
from amibench.model import A, B
from amibench.probes.coverage.parts import Leaf, field_name, leaves
from amibench.storage.formats import opened
from amibench.storage.tables import Cells, Row, Tables

LONG = 8  # a shorter id could be in a row by chance
SIBLINGS = 5  # files that differ only in a number, and so are one family
_RANDOM = re.compile(r"[0-9a-f]{8,}(?:-[0-9a-f]{4,})*")
_CONTEXT = re.compile(rf"(?<![A-Za-z0-9+])({A}|{B})(?![A-Za-z0-9+=])")
_TOKEN = re.compile(r"(?=[\w+/-]*[a-z])(?=[\w+/-]*\d)[\w+/-]{40,}")  # such as base64, with a stray letter


class Spot(NamedTuple):
    """A row; with less filled in, a record, a context or a table. Both counts go back from the newest, 1."""

    table: str | None = None  # a family's name
    context: str | None = None
    record: int | None = None
    row: int | None = None  # among the rows that agree in the above


def general(name: str) -> str:
    return _RANDOM.sub("*", name)


def name_of(column: str, leaf: Leaf) -> str:
    return general(field_name((column, *leaf.path)))


def contexts_in(value: Any) -> set[str]:
    if isinstance(value, dict | list):
        return set().union(*map(contexts_in, value.values() if isinstance(value, dict) else value))
    if isinstance(value, bytes) and value.isascii():
        value = value.decode()
    return set(_CONTEXT.findall(_TOKEN.sub("", value))) if isinstance(value, str) else set()


def _grouped(tables: dict[str, str]) -> dict[str, list[str]]:
    """The keys, by the pattern of the name that each maps to."""
    numbered = {name: re.sub(r"\d+", "*", general(name)) for name in tables.values()}
    sizes, groups = Counter(numbered.values()), defaultdict(list)
    for table, name in tables.items():
        groups[numbered[name] if sizes[numbered[name]] >= SIBLINGS else general(name)].append(table)
    return dict(groups)


@dataclass
class Layout:
    """The tables at one moment. A move changes `tables` or `view` in place, and this layout is then spent."""

    editor: Editor
    tables: Tables

    @cached_property
    def view(self) -> Tables:
        return opened(self.tables)

    @cached_property
    def families(self) -> dict[str, list[str]]:
        """Each table under its name, but files that are named for an id or a number under one pattern."""
        return _grouped({name: name for name in self.view if not name.startswith("(")})

    @cached_property
    def files(self) -> dict[str, list[str]]:
        """The tables of each file, or family of files."""
        file_of = getattr(self.editor.storage, "file_of", {})
        return _grouped({name: file_of[name] for name in self.tables if name in file_of})

    def names(self, spot: Spot) -> list[str]:
        """The tables of one family, or all."""
        return [name for family, own in self.families.items() if spot.table in (None, family) for name in own]

    def texts(self, row: Row) -> list[Any]:
        """What a digest may be taken of: each cell, and each value inside one."""
        inner = (
            leaf.value for column in row.cells for leaf in leaves(self.editor, row, column) if leaf.steps
        )
        return [*row.cells.values(), *inner]

    @cached_property
    def records(self) -> dict[str, list[Record]]:
        """There are none where the editor does not know the format, or has lost its way. Newest first."""
        try:
            return {context: self.editor.records(self.tables, context)[::-1] for context in (A, B)}
        except Exception:
            return {A: [], B: []}

    def record(self, spot: Spot) -> Record:
        return self.records[spot.context or A][(spot.record or 1) - 1]

    def row(self, spot: Spot) -> Row:
        return self.rows(spot.table or "")[spot]

    def all_rows(self, family: str) -> list[Row]:
        return [Row(name, cells) for name in self.families[family] for cells in self.view[name]]

    def rows(self, family: str) -> dict[Spot, Row]:
        """The rows of a record by that record; the others by the context that they name, if just one."""
        groups: dict[Spot, list[tuple[int, Row]]] = defaultdict(list)
        for row in reversed(self.all_rows(family)):
            if own := self._owners.get(id(row.cells)):
                groups[Spot(family, *own)].append((0, row))
                groups[Spot(family, own[0])].append((0, row))  # it counts when the others are numbered
                continue
            # Storage may order rows by a random key; the records that they name have the same order always.
            context, age = min(self._named(row.cells), key=lambda named: named[1], default=(None, 0))
            named = {context} if context else contexts_in([row.table, row.cells])
            groups[Spot(family, named.pop() if len(named) == 1 else None)].append((age, row))
        return {
            group._replace(row=number): row
            for group, rows in groups.items()
            for number, (_, row) in enumerate(sorted(rows, key=lambda aged: aged[0]), 1)
            if group.record or id(row.cells) not in self._owners
        }

    def identifies(self, cell: Any) -> bool:
        """Whether a cell says whose a row is or where it stands, and not what it holds."""
        short = isinstance(cell, str) and len(cell) < 100 and " " not in cell and '"' not in cell
        return type(cell) is int or (short and bool(contexts_in(cell) or list(self._named({"": cell}))))

    @cached_property
    def _owners(self) -> dict[int, tuple[str, int]]:
        return {id(row.cells): place for place, record in reversed(self._numbered) for row in record.rows}

    @cached_property
    def _numbered(self) -> list[tuple[tuple[str, int], Record]]:
        return [((who, n), record) for who in (A, B) for n, record in enumerate(self.records[who], 1)]

    def _named(self, cells: Cells) -> Iterator[tuple[str, int]]:
        text = "\0".join(cell for cell in cells.values() if isinstance(cell, str))
        for place, record in self._numbered:
            ids = record.id if isinstance(record.id, tuple) else (record.id,)
            long = [part for part in ids if isinstance(part, str) and len(part) >= LONG]
            if long and long[-1] in text:
                yield place
