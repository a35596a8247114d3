"""Side rows: what the library adds for a record in tables and files that the editor does not know."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import product
from typing import Any, NamedTuple

from amibench.editing.strategies.tags import fields, is_tag
from amibench.method.editor import Editor, Record
from amibench.model import A, B
from amibench.storage.files import is_bytes
from amibench.storage.formats import closed, opened
from amibench.storage.tables import Row, Tables

LONG = 8  # a shorter id turns up in other rows by chance
MOST_HEADS = 2  # rows of one kind that name no more records than this are heads, not side rows
CELL = "\0"  # joins the parts of a name under which a cell is opened as if it were a file


class Side(NamedTuple):
    kind: str  # its table, less ids and numbers
    table: str
    position: int


class Sides:
    """The side rows of each record, in `view`: the tables with files and crowded cells opened into rows.

    A row is a record's if it names it, or else if the rows of its kind come in step with the records.
    `appended` gives the tables after one more record of A.
    """

    def __init__(self, editor: Editor, tables: Tables, appended: Callable[[], Tables]) -> None:
        self.editor, self.tables = editor, tables
        self.records = {context: editor.records(tables, context) for context in (B, A)}  # as seeded
        self.names = _names([*self.records[B], *self.records[A]])
        self._packed = self._with_cells_as_files(tables)
        self.view = opened(self._packed)
        self.others = self._unknown(tables, self.view)
        self._of: dict[tuple[str, int], list[Side]] = defaultdict(list)
        # Tables that gain what may be a tag with each record, in rows that cannot be told apart.
        self.unclear: list[str] = []
        if unnamed := self._by_name():
            later = appended()
            self._by_order(
                unnamed, self._unknown(later, opened(self._with_cells_as_files(later), self.view)), later
            )

    def of(self, record: Record) -> list[Side]:
        places = [(one.rows[0].key, one.at) for one in self.records[record.context]]
        place = (record.rows[0].key, record.at) if record.rows else None
        return self._of[record.context, places.index(place)] if place in places else []

    def is_placed(self, side: Side) -> bool:
        return any(side in sides for sides in self._of.values())

    def row(self, side: Side) -> Row:
        return Row(side.table, self.view[side.table][side.position])

    def tables_with(self, change: Callable[[Tables], object]) -> Tables:
        """The raw tables, after `change` has been made to a copy of the view."""
        view = deepcopy(self.view)
        change(view)
        # An editor whose storage already shows files as rows has nothing to close.
        tables = view if self.view == self._packed else dict(closed(view, self._packed))
        for name in [name for name in self._packed if CELL in name]:
            table, index, column = name.split(CELL)
            stored, data = self.tables[table][int(index)], b"".join(c["bytes"] for c in tables.pop(name, []))
            if data != self._packed[name][0]["bytes"]:
                kind = type(stored[column])
                value = data if kind is bytes else data.decode() if kind is str else json.loads(data)
                tables[table] = [
                    {**cells, column: value} if cells == {**stored, column: None} else cells
                    for cells in tables[table]
                ]
            for cells in tables.get(table, []):
                cells.update(stored if cells == {**stored, column: None} else {})
        return tables

    def named(self, text: str) -> list[tuple[str, int]]:
        """The context and position of each record whose id is in the text, oldest first."""
        places = [(context, index) for context, found in self.records.items() for index in range(len(found))]
        return [
            place for place, names in zip(places, self.names, strict=True) if any(n in text for n in names)
        ]

    def _with_cells_as_files(self, tables: Tables) -> Tables:
        """One cell may hold the tags of all records."""
        packed, known = dict(tables), self._known(tables)
        for table, rows in tables.items():
            for index, cells in enumerate(rows if self._is_open(table) else ()):
                for column, cell in cells.items() if Row(table, cells).key not in known else ():
                    if cells.keys() != {"bytes"} and len(self.named(repr(cell))) > 2 * MOST_HEADS:
                        text = cell if isinstance(cell, str | bytes) else json.dumps(cell, default=repr)
                        data = text.encode() if isinstance(text, str) else text
                        packed[CELL.join((table, str(index), column))] = [{"bytes": data}]
                        packed[table] = [*packed[table][:index], {**cells, column: None}, *rows[index + 1 :]]
                        break
        return packed

    def _is_open(self, table: str) -> bool:
        return not table.startswith("(") and table not in self.editor.exempt

    def _known(self, tables: Tables) -> set[tuple[str, str]]:
        heads = filter(None, (self.editor.head(tables, context) for context in (A, B)))
        records = (record for context in (A, B) for record in self.editor.records(tables, context))
        held = [*(head.rows for head in heads), *(record.rows for record in records)]
        return {row.key for rows in held for row in rows}

    def _unknown(self, tables: Tables, view: Tables) -> list[Side]:
        known = self._known(tables)
        holders = {table for table, _ in known if view.get(table) != tables[table]}  # records kept as bytes
        return [
            Side(self.kind(table), table, index)
            for table in sorted(view, key=_naturally)
            if self._is_open(table) and not table.startswith(tuple(holders))
            for index, cells in enumerate(view[table])
            if Row(table, cells).key not in known
        ]

    def kind(self, table: str) -> str:
        return re.sub(rf"[\da-f][\da-f-]{{15,}}|\d+|\b[{A}{B}]\b|(?<=_)[{A}{B}](?![^\W_])", "*", table)

    def _by_name(self) -> list[Side]:
        """Returns the rows of kinds that name too few records."""
        owners: dict[str, dict[Side, tuple[str, int]]] = defaultdict(dict)
        unnamed = []
        for side in self.others:
            text = f"{side.table} {list(fields(self.row(side).cells))}"
            if len(places := self.named(text)) > 2 * MOST_HEADS:
                self.unclear.append(side.table)
            elif places:
                owners[side.kind][side] = places[-1]  # any other is its parent
        for found in owners.values():
            if len({place for place in found.values() if place[0] == A}) > MOST_HEADS:
                for side, place in found.items():
                    self._of[place].append(side)
        placed = {side.kind for sides in self._of.values() for side in sides}
        unnamed += [side for side in self.others if side.kind not in placed]
        return unnamed

    def _by_order(self, unnamed: list[Side], later: list[Side], appended: Tables) -> None:
        growth = Counter(side.kind for side in later)
        growth.subtract(side.kind for side in unnamed)
        for kind in dict.fromkeys(side.kind for side in unnamed):
            sides, each = [side for side in unnamed if side.kind == kind], growth[kind]
            places = [
                (context, index) for context, found in self.records.items() for index in range(len(found))
            ]
            if each > 0 and len(sides) == each * len(places) and not any(map(self._is_unordered, sides)):
                for number, side in enumerate(self._in_order(sides)):
                    self._of[places[number // each]].append(side)
            elif each > 0 and any(self.holds_tag(side) for side in sides):
                self.unclear += dict.fromkeys(side.table for side in sides)
            else:
                self.unclear += [side.table for side in sides if _grows(side.table, self.tables, appended)]

    def _in_order(self, sides: list[Side]) -> list[Side]:
        """B's first, as they were seeded; then by a counter, since a server keeps rows in any order."""
        rows = [self.row(side).cells for side in sides]
        counters = [key for key in rows[0] if all(type(cells.get(key)) is int for cells in rows)]
        counter = max(counters, key=lambda key: len({cells[key] for cells in rows}), default="")
        return sorted(
            sides, key=lambda side: (not owned_by(self.row(side), B), self.row(side).cells.get(counter, 0))
        )

    def _is_unordered(self, side: Side) -> bool:
        return bool(re.search(r"[\da-f]{32}|[\da-f]{8}-[\da-f]{4}-", side.table))

    def holds_tag(self, side: Side) -> bool:
        return any(is_tag(*field) for field in fields(self.row(side).cells))


def owned_by(row: Row, context: str) -> bool:
    """Whether the row's table, or a key in it, has the context's name as a word."""
    return any(names_owner(text, context) for text in (row.table, *(value for _, value in fields(row.cells))))


def names_owner(value: Any, context: str) -> bool:
    return isinstance(value, str) and " " not in value and context in re.split(r"[\W_]", value)


def _names(records: list[Record]) -> list[list[str]]:
    """For each record, the long parts of its id that no other has, in each spelling."""
    parts = [{str(part) for part in id_parts(record) if len(str(part)) >= LONG} for record in records]
    counts = Counter(part for own in parts for part in own)
    return [
        [name for part in sorted(own) if counts[part] == 1 for name in spellings(record.context, part)]
        for record, own in zip(records, parts, strict=True)
    ]


def id_parts(record: Record) -> tuple[Any, ...]:
    return record.id if isinstance(record.id, tuple) else (record.id,)


def spellings(context: str, name: str) -> Iterator[str]:
    """An id, and the digests under which a library may file it."""
    yield name
    for text, algorithm in product(
        (name, f"{context}:{name}", f"{context}/{name}"), ("md5", "sha1", "sha256")
    ):
        yield hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()


def _grows(table: str, seeded: Tables, appended: Tables) -> bool:
    """A file in no known format that gains the size of a tag with a record."""
    files = [tables.get(table, []) for tables in (seeded, appended)]
    old, new = (rows[0]["bytes"] if is_bytes(rows) else b"" for rows in files)
    return not old.isascii() and len(new) >= len(old) + 16


def _naturally(name: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]
