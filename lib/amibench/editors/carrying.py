"""Moving, copying and deleting side rows, as an editor who knows the format would."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from amibench.editors.owners import id_parts
from amibench.editors.side_rows import SideRow, SideRows
from amibench.editors.tree import Path, fields, set_fields, with_fields
from amibench.editors.values import contexts_of_key, following, is_tag
from amibench.method.editor import Record
from amibench.storage.tables import Row, Tables

Copied = Sequence[tuple[Record, Record]]  # from which record content goes to which
_RANDOM_ID = re.compile(r"(\w+[_-])?[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\w+[_-][\da-f]{16,}")
_SMALL = 100_000  # a lesser integer counts rows; a greater one is a time or a checksum


def carried(side_rows: SideRows, copied: Copied) -> Iterator[Tables]:
    """The tables with each source's side rows given to its target: all their cells, then fewer."""
    rows = [side_rows.row(side) for source, _ in copied for side in side_rows.moving_with(source)]
    tags = dict.fromkeys(path for row in rows for path, value in fields(row.cells) if is_tag(path, value))
    for only in [None, list(tags), *([path] for path in list(tags)[:4])] if rows else []:
        yield side_rows.tables_with(partial(_carry, side_rows, copied, only))


def dropped(side_rows: SideRows, gone: Iterable[SideRow], traces: Iterable[Row] = ()) -> Tables:
    """`traces` stay, since the editor deletes those itself."""
    known = {row.key for row in traces}
    gone = [side for side in gone if side_rows.row(side).key not in known]
    return side_rows.tables_with(partial(_drop, side_rows, gone))


def _carry(side_rows: SideRows, copied: Copied, only: list[Path] | None, view: Tables) -> None:
    for source, target in copied:
        targets = _rows(view, side_rows.moving_with(target)) or _clone(side_rows, view, target)
        sources = _alike(side_rows, map(side_rows.row, side_rows.moving_with(source)))
        for shape, rows in _alike(side_rows, targets).items():
            for old, row in zip(sources.get(shape, []), rows, strict=False):
                stays = {
                    path for path, value in fields(row.cells) if _identifies(side_rows, row, path, value)
                }
                moved = {path: value for path, value in fields(old.cells) if path not in stays}
                set_fields(row.cells, {p: v for p, v in moved.items() if only is None or p in only})
        if source.context != target.context and not side_rows.moving_with(target):
            _drop(side_rows, side_rows.moving_with(source), view)  # it has only changed its owner


def _identifies(side_rows: SideRows, row: Row, path: Path, value: Any) -> bool:
    """Whether a field says whose the row is, or where it comes: an id, an owner, a counter or a link."""
    if side_rows.named(repr(value)) or _linked(side_rows, row, path, value):
        return True
    if is_tag(path, value):
        return False
    is_id = bool(_RANDOM_ID.fullmatch(str(value))) or path[-1] in ("id", "_id", "$key")
    return is_id or _counts(value) or bool(contexts_of_key(value))


def _linked(side_rows: SideRows, row: Row, path: Path, value: Any) -> Path | None:
    """Where an earlier row has this digest as its own, if the field is a link to that row."""
    for cells in (
        side_rows.view.get(row.table, []) if isinstance(value, str | bytes) and len(value) >= 16 else []
    ):
        held = dict(fields(cells))
        if held.get(path) == value:
            return None
        if there := next((other for other in held if held[other] == value), None):
            return there
    return None


def _clone(side_rows: SideRows, view: Tables, new: Record) -> list[Row]:
    """Side rows for a record that follows the newest of its context, after the pattern of that one's."""
    *_, before, newest = side_rows.records[new.context]
    rows = [side_rows.row(side) for side in side_rows.moving_with(newest)]
    ids = {**_renaming(side_rows, before, newest), **_renaming(side_rows, newest, new)}
    step = {shape: len(alike) for shape, alike in _alike(side_rows, rows).items()}
    clones = []
    for row in rows:
        held, changes = dict(fields(row.cells)), {}
        for path, value in held.items():
            if (renamed := _renamed(value, ids)) != value:
                changes[path] = renamed
            elif link := _linked(side_rows, row, path, value):
                changes[path] = held.get(link, value)
            elif (
                _RANDOM_ID.fullmatch(str(value))
                and not side_rows.named(value)
                and _varies(side_rows, row, path)
            ):
                changes[path] = following(value)
            elif (_counts(value) or path[-1] == "$key") and _varies(side_rows, row, path):
                changes[path] = _next(side_rows, row, path, step[_shape(side_rows, row)])
        table = _renamed(row.table, ids)
        if (
            table == row.table and len(side_rows.view[table]) == len(side_rows.moving_with(newest)) == 1
        ):  # a numbered file
            table = following(table)
        clones.append(Row(table, with_fields(dict(row.cells), changes)))
        view.setdefault(table, []).append(clones[-1].cells)
    return clones


def _renaming(side_rows: SideRows, old: Record, new: Record) -> dict[str, str]:
    pairs = [
        (a, b) for a, b in zip(id_parts(old), id_parts(new), strict=False) if isinstance(a, str) and a != b
    ]
    return {
        before: after
        for a, b in pairs
        for before, after in zip(
            side_rows.spellings(old.context, a), side_rows.spellings(new.context, str(b)), strict=True
        )
    }


def _renamed(value: Any, ids: dict[str, str]) -> Any:
    if not isinstance(value, str) or not ids:
        return value
    return re.sub("|".join(map(re.escape, ids)), lambda found: ids[found[0]], value)


def _next(side_rows: SideRows, row: Row, path: Path, step: int) -> Any:
    value, column = dict(fields(row.cells))[path], _column(side_rows, row, path)
    if not _counts(value):
        for _ in range(step if isinstance(value, str) else 0):
            value = following(value)
        return value
    is_key = len(set(column)) == len(column)
    return (
        max(filter(_counts, column)) + 1 + value % step if is_key and value + step in column else value + step
    )


def _varies(side_rows: SideRows, row: Row, path: Path) -> bool:
    return len(set(_column(side_rows, row, path))) > 1


def _column(side_rows: SideRows, row: Row, path: Path) -> list[Any]:
    return [value for cells in side_rows.view[row.table] for place, value in fields(cells) if place == path]


def _counts(value: Any) -> bool:
    return type(value) is int and abs(value) < _SMALL


def _drop(side_rows: SideRows, gone: list[SideRow], view: Tables) -> None:
    for table in {side.table for side in gone}:
        indices = {side.position for side in gone if side.table == table}
        view[table] = [cells for index, cells in enumerate(view[table]) if index not in indices]
        if not view[table] and side_rows.kind(table) != table:  # a file of that record's own
            del view[table]


def _alike(side_rows: SideRows, rows: Iterable[Row]) -> dict[Any, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[_shape(side_rows, row)].append(row)
    return grouped


def _shape(side_rows: SideRows, row: Row) -> Any:
    return side_rows.kind(row.table), frozenset(path[:2] for path, _ in fields(row.cells))


def _rows(view: Tables, found: list[SideRow]) -> list[Row]:
    return [Row(side.table, view[side.table][side.position]) for side in found]
