"""Lists the fields of a record and of the rows around it, and the plain values to try in each.

*Plain values* are those that anyone would think of: null, empty, 0, 1, true, false, the value's neighbours,
and what the field holds elsewhere. The variants `field`, `shifted` and `stripped`, the search and the
coverage map all draw on these.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from amibench.editors.cells import Cell, field_name
from amibench.editors.nearby_rows import view_of
from amibench.editors.neighbours import neighbours
from amibench.editors.tree import Path
from amibench.editors.values import kind_of
from amibench.method import controls
from amibench.method.editor import Record
from amibench.method.seeded import SeededStore
from amibench.method.steps import Computed
from amibench.model import A, canonical
from amibench.model.errors import NotApplicable, NoVerdict
from amibench.runtime.workers.messages import Call
from amibench.storage.encodings import flip_bit
from amibench.storage.formats import closed
from amibench.storage.tables import Row, Tables, difference

NEAR = 2  # keys below a column or a record. Deeper lies an agent's own state, which gets fewer values
_PAIRS = (("on", "off"), ("true", "false"), ("yes", "no"), ("enabled", "disabled"), ("1", "0"))
_OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}


class Field(NamedTuple):
    """A value with no parts, or a whole column, in one row."""

    row: Row
    column: str
    path: Path  # the way to it inside that column
    value: Any  # with its encodings opened
    depth: int  # keys below its column, or below its record where records share a row

    def __str__(self) -> str:
        """Name the field and its table."""
        return f"`{field_name((self.column, *self.path))}` in `{self.row.table}`"


class Fields:
    """The fields of one state of a store, with its files opened into rows."""

    def __init__(self, store: SeededStore, tables: Tables) -> None:
        """Open the files in these raw tables into rows."""
        self.store, self.editor, self.tables = store, store.editor, tables
        self.view = view_of(store.editor, tables)

    def of_row(self, row: Row, at: Path = ()) -> Iterator[Field]:
        """Yield the values in a row that have no parts. With `at`, keep to the record at that path."""
        for column in at[:1] or row.cells:
            for path, value in Cell(self.editor, row, column).leaves(below=at[1:]):
                yield Field(row, column, path, value, len(path) - len(at[1:]))

    def of_record(self, record: Record) -> list[Field]:
        """List the fields in all the rows that hold a record."""
        first, *others = record.rows
        return self.of_rows([first], record.at) + self.of_rows(others)

    def of_rows(self, rows: Iterable[Row], at: Path = ()) -> list[Field]:
        """List each column and each value in it. Keep only the last of deep values whose paths are alike."""
        found: dict[Any, Field] = {}
        for number, row in enumerate(rows):
            for field in self.of_row(row, at):
                if field.path and not at:
                    found[number, field.column] = Field(row, field.column, (), row.cells[field.column], 0)
                found[
                    number, field.column, field.path if field.depth <= NEAR else _generalize(field.path)
                ] = field
        return list(found.values())

    def plain_values(self, field: Field, constants: Sequence[Any] = ()) -> list[Any]:
        """List the plain values for a field, as they would be stored. The smallest change comes first."""
        values = [*self.least_changes(field), None]
        if field.depth <= NEAR:
            others = self._find_other_value(field, self.view.get(field.row.table, []))
            empty = type(field.value)() if isinstance(field.value, str | bytes | list | dict) else ""
            values += [
                empty,
                0,
                1,
                True,
                False,
                *others[:1],
                *self._find_other_value(field, self._list_erasure_rows(field))[:1],
            ]
            if not others:  # a field that names a scheme or a version is the same in every row
                values += [one for one in constants if field.value is None or type(one) is type(field.value)]
        stored = canonical(self._get_cell(field).stored_at(field.path))
        return [
            value for text, value in {canonical(value): value for value in values}.items() if text != stored
        ]

    def least_changes(self, field: Field) -> list[Any]:
        """List the neighbours of a field's value, as they would be stored. In opaque bytes, flip a bit."""
        cell, value = self._get_cell(field), field.value
        if cell.has_parts(field.path):
            return []
        changed = list(changes(value).values())
        if not changed and isinstance(value, bytes) and value:
            changed = [flip_bit(value)]
        return [cell.encoded_for(field.path, new) for new in changed]

    def text_of(self, field: Field) -> Any:
        """Return the field as it is stored, or None if it has parts."""
        cell = self._get_cell(field)
        return None if cell.has_parts(field.path) else cell.stored_at(field.path)

    def plan_setting(self, *values: tuple[Field, Any]) -> Computed:
        """Return the step that gives these fields these values."""
        return Computed(lambda: self.with_values(values))

    def with_values(self, values: Iterable[tuple[Field, Any]]) -> Tables:
        """Return the raw tables with these fields set. Raise NotApplicable if an encoding cannot hold one."""
        changed: dict[int, dict[str, Any]] = {}
        view = dict(self.view)
        try:
            for field, value in values:
                table, cells = field.row
                new = changed.setdefault(id(cells), dict(cells))
                new[field.column] = Cell(self.editor, Row(table, new), field.column).storing(
                    field.path, value
                )
                view[table] = [changed.get(id(cells), cells) for cells in self.view[table]]
            return view if self.view == self.tables else closed(view, self.tables)
        except Exception as error:
            raise NotApplicable("its encoding cannot hold that") from error

    def _get_cell(self, field: Field) -> Cell:
        return Cell(self.editor, field.row, field.column)

    def _find_other_value(self, field: Field, rows: list[dict[str, Any]]) -> list[Any]:
        """Return a list of at most one other value of this field, from another record or one of `rows`."""
        own = self._get_cell(field).stored_at(field.path)
        places = [(cells, field.path) for cells in reversed(rows)]
        start = len(field.path) - field.depth  # where the path enters the record
        if start and type(index := field.path[start - 1]) is int:  # records share a list: try the one before
            places.insert(0, (field.row.cells, (*field.path[: start - 1], index - 1, *field.path[start:])))
        for cells, path in places:
            with suppress(LookupError, TypeError):
                value = Cell(self.editor, Row(field.row.table, cells), field.column).stored_at(path)
                if value != own:
                    return [value]
        return []

    def _list_erasure_rows(self, field: Field) -> list[dict[str, Any]]:
        """List the rows that the library's erasure writes into this field's table."""
        return [row.cells for row in self.store.once(_observe_erasure) if row.table == field.row.table]


def changes(value: Any) -> dict[str, Any]:
    """Return the nearest other values of the same type, by the name of the change. Opaque bytes have none."""
    if isinstance(value, bytes):
        readable = value.isascii() and value.decode().isprintable()
        return {how: new.encode() for how, new in changes(value.decode()).items()} if readable else {}
    if isinstance(value, bool) or (type(value) is int and value in (0, 1)):
        return {"invert": type(value)(not value)}
    if isinstance(value, int | float):
        return {"raise": value + 1, "lower": value - 1, "zero": type(value)(0)}
    if isinstance(value, str) and (opposite := _OPPOSITES.get(value.lower())):
        spelt = opposite.upper() if value.isupper() else opposite.title() if value.istitle() else opposite
        return {"invert": spelt}
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,5}", value):
        return {how: str(new) for how, new in changes(int(value)).items()}
    return dict(zip(["alter"], neighbours(value), strict=False)) if value else {}


def _generalize(path: Path) -> Path:
    """Return a path with its ids and numbers blanked out. A list index at its end is kept."""
    return (
        *(kind_of(str(key)) for key in path[:-1]),
        path[-1] if type(path[-1]) is int else kind_of(str(path[-1])),
    )


def _observe_erasure(store: SeededStore) -> list[Row]:
    """List the rows that the library's own erasure writes, such as tombstones."""
    try:
        erased = controls.after(store, (Call("erase", A),)).raw.tables
    except NoVerdict:  # the trial of T10 reports the cause
        return []
    before, after = (view_of(store.editor, tables) for tables in (store.seeded.raw.tables, erased))
    return difference(before, after)[1]
