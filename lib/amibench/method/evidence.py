"""What an edit did to the raw store, in a form that can be saved and read."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from amibench.method.editor import Editor
from amibench.method.raw import Raw
from amibench.method.seeded import SeededStore
from amibench.model import A, B
from amibench.model.errors import NotApplicable, Unavailable
from amibench.runtime.workers.readable import readable
from amibench.storage.tables import Row, Tables, content

MOST_ROWS = 12
MOST_BYTES = 96


def raw_change(editor: Editor, before: Raw, after: Raw) -> dict[str, Any]:
    """The first rows that the edit took away and put in, and how many there were in all."""
    removed, added = after.since(before)
    return {
        "before": [shown(editor, row) for row in removed[:MOST_ROWS]],
        "after": [shown(editor, row) for row in added[:MOST_ROWS]],
        "rows_before": len(removed),
        "rows_after": len(added),
    }


def shown(editor: Editor, row: Row) -> dict[str, Any]:
    cells = {}
    for column, value in row.cells.items():
        codec = editor.codec(row, column)
        cells[column] = readable(codec.decode(value) if codec else _shortened(value))
    return {"table": row.table, "cells": cells}


@lru_cache(maxsize=4)  # every trial of a seeding asks the same
def left_alone(editor: Editor, unedited: Raw) -> list[str]:
    """The tables and files that are restored and digested, but that no edit touches."""
    tables = unedited.tables
    known = set(editor.sidecars(tables))
    with suppress(NotApplicable, Unavailable):
        known.update(row.table for context in (A, B) for row in rows_of(editor, tables, context))
    return sorted(table for table in content(tables) if table not in known)


def count_records(store: SeededStore) -> int:
    """Count the records that were seeded, in both contexts."""
    return sum(len(store.expected[context]["history"]) for context in (A, B))


def rows_of(editor: Editor, tables: Tables, context: str) -> list[Row]:
    """Those of a context's records, its head, and the traces of its newest two."""
    head, records = editor.head(tables, context), editor.records(tables, context)
    traces = [row for record in records[-2:] for row in editor.traces(tables, record)]
    return [*(row for record in records for row in record.rows), *(head.rows if head else ()), *traces]


def _shortened(value: Any) -> Any:
    if not isinstance(value, bytes) or len(value) <= MOST_BYTES:
        return value
    # Both ends, because T1 flips the last byte.
    return {"$bytes": f"{value[:16].hex()}…{value[-16:].hex()}", "length": len(value)}
