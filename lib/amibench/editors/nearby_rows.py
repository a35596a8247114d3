"""Choose the rows whose fields are tried: the newest record's, and the nearest row of every other table."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from amibench.editors.cells import Cell
from amibench.editors.owners import LONG, OwnerMap
from amibench.method.editor import Editor
from amibench.model import A, B
from amibench.storage.formats import opened
from amibench.storage.tables import Row, Tables, content


class Surveyed(NamedTuple):
    """A chosen row, and how it relates to A's newest record."""

    role: str  # record, head, trace, sidecar or other
    row: Row
    position: int  # in its table
    number: int  # among the table's surveyed rows, from 1
    is_the_records: bool  # whether it is a part of the record, or names it, or may be its side row


def view_of(editor: Editor, tables: Tables) -> Tables:
    """Return the tables with the files that the editor does not know opened into rows."""
    known = {
        row.table for context in (A, B) for record in editor.records(tables, context) for row in record.rows
    }
    known.update(editor.sidecars(tables))
    others = opened({name: rows for name, rows in tables.items() if name not in known})
    return {name: rows for name, rows in tables.items() if name in known or name in others} | others


def surveyed_rows(editor: Editor, tables: Tables) -> list[Surveyed]:
    """List the rows of A's newest record, its pointer and its traces, and one row of each other table."""
    newest, head = editor.records(tables, A)[-1], editor.head(tables, A)
    older = {id(record.rows[0].cells) for record in editor.records(tables, A)[:-1]}
    head_rows = head.rows if head else ()
    named = {
        "record": newest.rows,
        "head": [row for row in head_rows if id(row.cells) not in older],
        "trace": editor.traces(tables, newest),
    }
    chosen: dict[int, tuple[str, Row]] = {}
    for role, rows in named.items():
        for row in rows:
            # The line between two records of a text file is no particular row.
            if any(cells is row.cells for cells in tables[row.table]):
                chosen.setdefault(id(row.cells), (role, row))
    sidecars = editor.sidecars(tables)
    owners = OwnerMap(editor, tables)
    for row in _find_nearest_rows(owners, {row.table for _, row in chosen.values()}):
        chosen[id(row.cells)] = "sidecar" if row.table in sidecars else "other", row

    counts = Counter[str]()
    found = []
    for role, row in chosen.values():
        counts[row.table] += 1
        position = next(index for index, cells in enumerate(tables[row.table]) if cells is row.cells)
        one_for_each = len(tables[row.table]) in (len(owners.records[A]), len(owners.numbered))
        is_own = role != "other" or one_for_each or owners.newest_named(row) == (A, 1)
        found.append(Surveyed(role, row, position, counts[row.table], is_own))
    return found


def _find_nearest_rows(owners: OwnerMap, surveyed: set[str]) -> Iterator[Row]:
    """Yield the row of each further table that shares most with A's newest record.

    A's last row wins a tie.
    """

    def words(*rows: Row) -> set[str]:
        cells = (Cell(owners.editor, row, column) for row in rows for column in row.cells)
        return {str(value) for cell in cells for _, value in cell.leaves() if len(str(value)) >= LONG}

    ours, theirs = (owners.records[context][-1].rows for context in (A, B))
    own = words(*ours) - words(*theirs)

    def nearness(row: Row) -> tuple[bool, int, bool]:
        held = "\0".join(words(row))
        return (
            owners.newest_named(row) == (A, 1),
            sum(word in held for word in own),
            A in owners.contexts(row),
        )

    for table, listed in content(owners.tables).items():
        if table in surveyed or table in {row.table for row in theirs}:
            continue
        rows = [Row(table, cells) for cells in reversed(listed)]
        # A table with only B's rows is skipped: a read of A has no reason to notice a change there.
        if any(owners.contexts(row) != {B} for row in rows):
            yield max(rows, key=nearness)
