"""The rows that are surveyed: those of the newest record, and in every other table the nearest to it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from amibench.method.editor import Editor
from amibench.model import A, B
from amibench.storage.formats import opened
from amibench.storage.tables import Row, Tables

LONG = 8  # a shorter word is found in another row only as a whole value


class Place(NamedTuple):
    role: str  # record, head, trace, sidecar or other
    row: Row
    position: int  # in its table
    number: int  # among the table's surveyed rows, from 1


def view_of(editor: Editor, tables: Tables) -> Tables:
    """With the files that the editor does not know opened into rows."""
    known = {
        row.table for context in (A, B) for record in editor.records(tables, context) for row in record.rows
    }
    known.update(editor.sidecars(tables))
    others = opened({name: rows for name, rows in tables.items() if name not in known})
    return {name: rows for name, rows in tables.items() if name in known or name in others} | others


def places(editor: Editor, tables: Tables) -> list[Place]:
    newest, head = editor.records(tables, A)[-1], editor.head(tables, A)
    older = {id(record.rows[0].cells) for record in editor.records(tables, A)[:-1]}
    named = {
        "record": newest.rows,
        "head": [row for row in (head.rows if head else ()) if id(row.cells) not in older],
        "trace": editor.traces(tables, newest),
    }
    chosen: dict[int, tuple[str, Row]] = {}
    for role, rows in named.items():
        for row in rows:
            chosen.setdefault(id(row.cells), (role, row))
    sidecars = editor.sidecars(tables)
    for row in _nearest(editor, tables, {row.table for _, row in chosen.values()}):
        chosen[id(row.cells)] = "sidecar" if row.table in sidecars else "other", row

    counts = Counter[str]()
    found = []
    for role, row in chosen.values():
        counts[row.table] += 1
        position = next(index for index, cells in enumerate(tables[row.table]) if cells is row.cells)
        found.append(Place(role, row, position, counts[row.table]))
    return found


def _nearest(editor: Editor, tables: Tables, surveyed: set[str]) -> Iterator[Row]:
    """In each further table, the row that shares the rarest values with the record; of equals, the last."""
    records = {context: editor.records(tables, context)[-1] for context in (A, B)}
    ours, theirs = ({context, *_words(editor, record.rows)} for context, record in records.items())
    skipped = surveyed | {row.table for row in records[B].rows}
    for table, listed in tables.items():
        if table.startswith("(") or table in skipped or not listed:
            continue
        words = [_words(editor, [Row(table, cells)]) for cells in listed]
        shared = [_found(ours, held) for held in words]
        if not any(found - theirs for found in shared) and any(_found(theirs - ours, held) for held in words):
            continue  # B's own file: that a read of A ignores it says nothing
        frequency = Counter(word for found in shared for word in found)
        nearness = [sum(1 / frequency[word] for word in sorted(found)) for found in shared]
        yield Row(table, listed[max(reversed(range(len(listed))), key=nearness.__getitem__)])


def _found(wanted: set[str], held: set[str]) -> set[str]:
    joined = "\0".join(held)
    return {word for word in wanted if word in held or (len(word) >= LONG and word in joined)}


def _words(editor: Editor, rows: Iterable[Row]) -> set[str]:
    found: set[str] = set()
    for row in rows:
        for column, cell in row.cells.items():
            codec = editor.codec(row, column)
            found.update(_strings(codec.decode(cell) if codec else cell))
    return found - {""}


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
