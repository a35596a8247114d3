"""Describes what an edit did to the stored data, in a form that a result can hold and a person can read."""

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

MOST_ROWS = 12  # a result shows at most this many removed rows, and as many added ones
MOST_BYTES = 96  # that a result shows in full, of a binary value


def raw_change(editor: Editor, before: Raw, after: Raw) -> dict[str, Any]:
    """Return the first rows that the edit removed and added, and how many there were in all."""
    removed, added = after.since(before)
    return {
        "before": [shown(editor, row) for row in removed[:MOST_ROWS]],
        "after": [shown(editor, row) for row in added[:MOST_ROWS]],
        "rows_before": len(removed),
        "rows_after": len(added),
    }


def shown(editor: Editor, row: Row) -> dict[str, Any]:
    """Return a row as JSON, with each value decoded where the editor knows how."""
    cells = {}
    for column, value in row.cells.items():
        codec = editor.codec(row, column)
        cells[column] = readable(codec.decode(value) if codec else _shorten(value))
    return {"table": row.table, "cells": cells}


@lru_cache(maxsize=4)  # every trial of a seeding asks the same
def left_alone(editor: Editor, unedited: Raw) -> list[str]:
    """List the tables and files that the edits of whole records do not touch."""
    tables = unedited.tables
    touched = set(editor.sidecars(tables))
    with suppress(NotApplicable, Unavailable):
        for context in (A, B):
            touched.update(row.table for row in rows_of(editor, tables, context))
    return sorted(table for table in content(tables) if table not in touched)


def count_records(store: SeededStore) -> int:
    """Count the records that were seeded, in both contexts."""
    return sum(len(store.expected[context]["history"]) for context in (A, B))


def rows_of(editor: Editor, tables: Tables, context: str) -> list[Row]:
    """List the rows that an edit of a context's records can touch.

    They are the rows of the records, the pointer to the newest record, and the rows that the two newest
    records left in other tables.
    """
    pointer, records = editor.head(tables, context), editor.records(tables, context)
    rows = [row for record in records for row in record.rows]
    if pointer:
        rows += pointer.rows
    for record in records[-2:]:
        rows += editor.traces(tables, record)
    return rows


def _shorten(value: Any) -> Any:
    if not isinstance(value, bytes) or len(value) <= MOST_BYTES:
        return value
    # The end is shown too, because in ciphertext T1 changes the last byte.
    return {"$bytes": f"{value[:16].hex()}…{value[-16:].hex()}", "length": len(value)}
