"""Repair what needs no key after an edit, as an attacker who knows the format would.

Each function changes the edited tables in place, following the pattern of the seeded ones.
"""

from collections.abc import Callable, Iterator
from typing import Any

from amibench.editors.owners import id_parts
from amibench.editors.side_rows import SideRows, owned_by
from amibench.editors.tree import fields, set_fields
from amibench.editors.values import contexts_of_key, is_digest
from amibench.method.editor import Record
from amibench.model import A, B
from amibench.storage.encodings import replaced
from amibench.storage.formats import closed, opened
from amibench.storage.tables import Row, Tables, content


def places(side_rows: SideRows, tables: Tables) -> None:
    """Repair the columns that say where a record stands: a counter, its owner, a parent's value."""
    for context, seeded in side_rows.records.items():
        usual, now = (
            [_get_plain_values(record) for record in seeded],
            side_rows.editor.records(tables, context),
        )
        for name in usual[0]:
            stood: list[Any] = [columns.get(name) for columns in usual]
            counts = type(stood[0]) is int and stood == list(range(stood[0], stood[0] + len(stood)))
            copies = [other for other in usual[0] if stood[1:] == [row.get(other) for row in usual[:-1]]]
            for index, record in enumerate(now):
                if counts or set(map(repr, stood)) == {repr(context)}:
                    due = stood[0] + index if counts else context
                elif index and copies and name not in copies:
                    due = _get_plain_values(now[index - 1]).get(copies[0])
                else:
                    continue
                set_fields(record.rows[0].cells, {(*record.at, name): due})


def heads(side_rows: SideRows, tables: Tables) -> None:
    """Repair the rows, unknown to the editor, that name the newest record or count the records."""
    unknown = {side_rows.row(side).key for side in side_rows.others if not side_rows.is_placed(side)}
    now = {context: side_rows.editor.records(tables, context) for context in (A, B)}

    def mend(view: Tables) -> None:
        rows = [row for row in _list_rows(view) if row.key in unknown]
        for context in filter(now.get, now):
            names, numbers = _map_pointer_values(side_rows.records[context], now[context])
            for row in rows:
                changes = {}
                for path, value in fields(row.cells):
                    if type(value) is not int:
                        changes[path] = names.get(value)
                    elif owned_by(row, context) or any(context in contexts_of_key(key) for key in path):
                        changes[path] = numbers.get(value)
                set_fields(row.cells, {path: new for path, new in changes.items() if new is not None})

    _mend_through_files(side_rows, tables, mend)


def leftovers(side_rows: SideRows, tables: Tables) -> None:
    """Delete what is left of A once its records are gone, in the tables that are exempt from replays."""
    for table in side_rows.editor.exempt.keys() & tables.keys():
        rows = (Row(table, cells) for cells in tables[table])
        tables[table] = [row.cells for row in rows if owned_by(row, B) or not owned_by(row, A)]


def inner_ids(side_rows: SideRows, copied: tuple[tuple[Record, Record], ...], tables: Tables) -> None:
    """Give copied content its target's id wherever it repeats the source's: a store may compare them."""
    for source, target in copied:
        ids = {
            a: b for a, b in zip(id_parts(source), id_parts(target), strict=False) if side_rows.named(str(a))
        }
        for record in side_rows.editor.records(tables, target.context):
            if ids and record.id == target.id:
                cells = record.rows[0].cells
                cells.update(replaced({key: cells[key] for key in record.content if key in cells}, ids))


def _map_pointer_values(seeded: list[Record], now: list[Record]) -> tuple[dict[Any, Any], dict[int, int]]:
    """Map what a pointer to the newest record held (its id, a digest, a count) to what it should hold now.

    The second map has only the integers of the first.
    """
    old, new = _get_plain_values(seeded[-1]), _get_plain_values(now[-1])
    pairs = [*zip(id_parts(seeded[-1]), id_parts(now[-1]), strict=False)]
    pairs += [(old[key], new.get(key)) for key in old if is_digest(old[key])]
    pairs += [(len(seeded) - less, len(now) - less) for less in (1, 0)]
    return dict(pairs), {a: b for a, b in pairs if type(a) is int}


def _list_rows(view: Tables) -> Iterator[Row]:
    return (Row(table, cells) for table, rows in content(view).items() for cells in rows)


def _mend_through_files(side_rows: SideRows, tables: Tables, mend: Callable[[Tables], None]) -> None:
    """Apply `mend` to the tables with their files opened into rows, and store the result in `tables`."""
    view = opened(tables, side_rows.view)
    is_raw = view == tables
    mend(view)
    tables.update(view if is_raw else closed(view, tables))


def _get_plain_values(record: Record) -> dict[Any, Any]:
    """Return the plain values of a record's main row, or of its item in that row."""
    held: Any = record.rows[0].cells
    if record.at:
        return {path[-1]: value for path, value in fields(held) if path[:-1] == record.at}
    return {key: value for key, value in held.items() if not isinstance(value, dict | list)}
