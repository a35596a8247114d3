"""The variant `stripped`: the edit, with the record's tag removed or emptied wherever it lies."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from amibench.editing.owners import id_parts
from amibench.editing.strategies import carrying
from amibench.editing.strategies.groundwork import (
    distinct,
    edits_of,
    require_clear,
    side_rows_of,
    without_rows,
)
from amibench.editing.strategies.tags import strippings
from amibench.editing.tree import Path, fields, set_fields
from amibench.editing.values import is_tag
from amibench.method.editor import Editor, Record
from amibench.method.seeded import SeededStore
from amibench.method.steps import Edit, Rehash, Rewrite, Step, Try
from amibench.model import A, Case
from amibench.storage.tables import Tables


def stripped(store: SeededStore, case: Case) -> Iterator[Try]:
    editor, newest, sides = store.editor, edits_of(store).newest, side_rows_of(store)
    copied = edits_of(store).change(case).copied
    in_rows: list[list[Step]] = [
        [Rewrite(partial(_strip, editor, number, changes))]
        for number, tags in enumerate(_tags(editor, newest))
        for changes in strippings(tags)
    ]
    in_rows += [[Rewrite(partial(_untag, editor, number))] for number in range(len(editor.stripped(newest)))]
    beside: list[list[Step]] = []
    if tagged := [side for side in sides.of(newest) if sides.holds_tag(side)]:
        beside.append([] if copied else without_rows(store, tagged))  # a forged record has none to begin with
        beside += [[step] for step in distinct(store, carrying.blanked(sides, newest, copied))]
    if sides.unclear:
        beside.append(without_rows(store, [side for side in sides.others if side.table in sides.unclear]))
    alone = [*product(beside, [[]]), *product([[]], in_rows)]
    for before, after in [*product(beside[:1], in_rows[:3]), *alone]:
        yield Try([*before, Edit(case), *after], optional=True)
    if type(editor).unsigned is not Editor.unsigned:
        for blank in (False, True):
            yield Try([Edit(case), Rehash(), Rewrite(partial(editor.unsigned, blank=blank))], optional=True)
    require_clear(sides)


def _tags(editor: Editor, record: Record) -> list[dict[Path, Any]]:
    """Those in each of its rows."""
    declared = [(column,) for column in editor.tags(record)]
    others = [record.link, *id_parts(record)]
    return [
        {
            path: value
            for path, value in fields(row.cells)
            if path[: len(record.at)] == record.at
            and value not in others
            and (path in declared or is_tag(path, value))
        }
        for row in record.rows
    ]


def _strip(editor: Editor, number: int, changes: dict[Path, Any], tables: Tables) -> None:
    record = editor.records(tables, A)[-1]
    depth = len(record.at)
    set_fields(record.rows[number].cells, {(*record.at, *path[depth:]): new for path, new in changes.items()})


def _untag(editor: Editor, number: int, tables: Tables) -> None:
    record = editor.records(tables, A)[-1]
    editor.replace(tables, record, replace(record, content=editor.stripped(record)[number]))
