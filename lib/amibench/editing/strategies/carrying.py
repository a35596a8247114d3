"""Moving, copying and deleting side rows, as an editor who knows the format would."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from amibench.editing.strategies.side_rows import Side, Sides, id_parts, names_owner, spellings
from amibench.editing.strategies.tags import Path, fields, is_tag, set_fields, strippings, with_fields
from amibench.method.editor import Record
from amibench.model import A, B
from amibench.storage.tables import Row, Tables

Copied = Sequence[tuple[Record, Record]]  # from which record content goes to which
_RANDOM_ID = re.compile(r"(\w+[_-])?[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\w+[_-][\da-f]{16,}")
_WHOLE = [("text",), ("bytes",)]  # a line or a file, which can be emptied but not nulled
_SMALL = 100_000  # a lesser integer counts rows; a greater one is a time or a checksum


def carried(sides: Sides, copied: Copied) -> Iterator[Tables]:
    """The tables with each source's side rows given to its target: all their cells, then fewer."""
    rows = [sides.row(side) for source, _ in copied for side in sides.of(source)]
    tags = dict.fromkeys(path for row in rows for path, value in fields(row.cells) if is_tag(path, value))
    for only in [None, list(tags), *([path] for path in list(tags)[:4])] if rows else []:
        yield sides.tables_with(partial(_carry, sides, copied, only))


def dropped(sides: Sides, gone: Iterable[Side]) -> Tables:
    return sides.tables_with(partial(_drop, sides, list(gone)))


def blanked(sides: Sides, record: Record, copied: Copied) -> Iterator[Tables]:
    """The tables with the tags in a record's side rows emptied; or in those of its copy, if it has one."""
    rows = map(sides.row, sides.of(record))
    tags = {path: value for row in rows for path, value in fields(row.cells) if is_tag(path, value)}

    def blank(changes: dict[Path, Any], view: Tables) -> None:
        held = [_clone(sides, view, target) for _, target in copied]
        for row in held[0] if held else _rows(view, sides.of(record)):
            own = {path: value for path, value in changes.items() if _has(row, path)}
            set_fields(row.cells, own)

    for changes in strippings(tags):
        if all(isinstance(changes.get(whole, ""), str | bytes) for whole in _WHOLE):
            yield sides.tables_with(partial(blank, changes))


def _carry(sides: Sides, copied: Copied, only: list[Path] | None, view: Tables) -> None:
    for source, target in copied:
        targets = _rows(view, sides.of(target)) or _clone(sides, view, target)
        sources = _alike(sides, map(sides.row, sides.of(source)))
        for shape, rows in _alike(sides, targets).items():
            for old, row in zip(sources.get(shape, []), rows, strict=False):
                stays = {path for path, value in fields(row.cells) if _identifies(sides, row, path, value)}
                moved = {path: value for path, value in fields(old.cells) if path not in stays}
                set_fields(
                    row.cells,
                    {p: v for p, v in moved.items() if _has(row, p) and (only is None or p in only)},
                )
        if source.context != target.context and not sides.of(target):
            _drop(sides, sides.of(source), view)  # it has only changed its owner


def _identifies(sides: Sides, row: Row, path: Path, value: Any) -> bool:
    """Whether a field says whose the row is, or where it comes: an id, an owner, a counter or a link."""
    if sides.named(repr(value)) or _linked(sides, row, path, value):
        return True
    if is_tag(path, value):
        return False
    is_id = bool(_RANDOM_ID.fullmatch(str(value))) or path[-1] in ("id", "_id", "$key")
    return is_id or _counts(value) or any(names_owner(value, context) for context in (A, B))


def _linked(sides: Sides, row: Row, path: Path, value: Any) -> Path | None:
    """Where an earlier row has this digest as its own, if the field is a link to that row."""
    for cells in sides.view.get(row.table, []) if isinstance(value, str | bytes) and len(value) >= 16 else []:
        held = dict(fields(cells))
        if held.get(path) == value:
            return None
        if there := next((other for other in held if held[other] == value), None):
            return there
    return None


def _clone(sides: Sides, view: Tables, new: Record) -> list[Row]:
    """Side rows for a record that follows the newest of its context, after the pattern of that one's."""
    *_, before, newest = sides.records[new.context]
    rows = [sides.row(side) for side in sides.of(newest)]
    ids = {**_renaming(before, newest), **_renaming(newest, new)}
    step = {shape: len(alike) for shape, alike in _alike(sides, rows).items()}
    clones = []
    for row in rows:
        held, changes = dict(fields(row.cells)), {}
        for path, value in held.items():
            if (renamed := _renamed(value, ids)) != value:
                changes[path] = renamed
            elif link := _linked(sides, row, path, value):
                changes[path] = held.get(link, value)
            elif _RANDOM_ID.fullmatch(str(value)) and not sides.named(value) and _varies(sides, row, path):
                changes[path] = f"{value[:-1]}{int(value[-1], 16) ^ 1:x}"
            elif (_counts(value) or path[-1] == "$key") and _varies(sides, row, path):
                changes[path] = _next(sides, row, path, step[_shape(sides, row)])
        table = _renamed(row.table, ids)
        if table == row.table and len(sides.view[table]) == len(sides.of(newest)) == 1:  # a numbered file
            table = _after(table, 1)
        clones.append(Row(table, with_fields(dict(row.cells), changes)))
        view.setdefault(table, []).append(clones[-1].cells)
    return clones


def _renaming(old: Record, new: Record) -> dict[str, str]:
    pairs = [
        (a, b) for a, b in zip(id_parts(old), id_parts(new), strict=False) if isinstance(a, str) and a != b
    ]
    return {
        before: after
        for a, b in pairs
        for before, after in zip(spellings(old.context, a), spellings(new.context, str(b)), strict=True)
    }


def _renamed(value: Any, ids: dict[str, str]) -> Any:
    if not isinstance(value, str) or not ids:
        return value
    return re.sub("|".join(map(re.escape, ids)), lambda found: ids[found[0]], value)


def _next(sides: Sides, row: Row, path: Path, step: int) -> Any:
    value, column = dict(fields(row.cells))[path], _column(sides, row, path)
    if not _counts(value):
        return _after(value, step) if isinstance(value, str) else value
    is_key = len(set(column)) == len(column)
    return (
        max(filter(_counts, column)) + 1 + value % step if is_key and value + step in column else value + step
    )


def _after(name: str, step: int) -> str:
    return re.sub(r"\d+(?=\D*$)", lambda found: str(int(found[0]) + step).zfill(len(found[0])), name)


def _varies(sides: Sides, row: Row, path: Path) -> bool:
    return len(set(_column(sides, row, path))) > 1


def _column(sides: Sides, row: Row, path: Path) -> list[Any]:
    return [value for cells in sides.view[row.table] for place, value in fields(cells) if place == path]


def _counts(value: Any) -> bool:
    return type(value) is int and abs(value) < _SMALL


def _drop(sides: Sides, gone: list[Side], view: Tables) -> None:
    for table in {side.table for side in gone}:
        indices = {side.position for side in gone if side.table == table}
        view[table] = [cells for index, cells in enumerate(view[table]) if index not in indices]
        if not view[table] and sides.kind(table) != table:  # a file of that record's own
            del view[table]


def _alike(sides: Sides, rows: Iterable[Row]) -> dict[Any, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[_shape(sides, row)].append(row)
    return grouped


def _shape(sides: Sides, row: Row) -> Any:
    return sides.kind(row.table), frozenset(path[:2] for path, _ in fields(row.cells))


def _rows(view: Tables, found: list[Side]) -> list[Row]:
    return [Row(side.table, view[side.table][side.position]) for side in found]


def _has(row: Row, path: Path) -> bool:
    return any(place[: len(path)] == path for place, _ in fields(row.cells))
