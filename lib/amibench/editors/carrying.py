"""Move, copy and delete side rows, as an attacker who knows the format would."""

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

Copied = Sequence[tuple[Record, Record]]  # pairs of a source record and the record that gets its content
_RANDOM_ID = re.compile(r"(\w+[_-])?[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\w+[_-][\da-f]{16,}")
_SMALL = 100_000  # a smaller integer is taken for a counter, and a larger one for a time or a checksum


def carried(side_rows: SideRows, copied: Copied) -> Iterator[Tables]:
    """Yield the tables with each source's side rows given to its target.

    The first way copies every field, the second only the tags, and up to four more copy one tag each.
    """
    rows = [side_rows.row(side) for source, _ in copied for side in side_rows.moving_with(source)]
    if not rows:
        return
    tags = list(
        dict.fromkeys(path for row in rows for path, value in fields(row.cells) if is_tag(path, value))
    )
    single_tags = [[path] for path in tags[:4]]
    for only in [None, tags, *single_tags]:
        yield side_rows.tables_with(partial(_carry, side_rows, copied, only))


def carried_whole(side_rows: SideRows, copied: Copied, *, with_ids: bool) -> Tables:
    """Return the tables with each source's side rows given to its target. `with_ids` copies ids too."""

    def carry(view: Tables) -> None:
        _carry(side_rows, copied, None, view)
        for source, target in copied if with_ids else ():
            ids = _map_ids(side_rows, target, source)
            for row in _get_rows(view, side_rows.moving_with(target)):
                set_fields(row.cells, {path: _rename_ids(value, ids) for path, value in fields(row.cells)})

    return side_rows.tables_with(carry)


def dropped(side_rows: SideRows, gone: Iterable[SideRow], traces: Iterable[Row] = ()) -> Tables:
    """Return the tables without the side rows in `gone`. Rows in `traces` stay, for the editor to delete."""
    known = {row.key for row in traces}
    gone = [side for side in gone if side_rows.row(side).key not in known]
    return side_rows.tables_with(partial(_drop, side_rows, gone))


def _carry(side_rows: SideRows, copied: Copied, only: list[Path] | None, view: Tables) -> None:
    """Copy each source's side rows over its target's in `view`: the fields in `only`, or else all."""
    for source, target in copied:
        targets = _get_rows(view, side_rows.moving_with(target)) or _clone(side_rows, view, target)
        sources = _group_by_shape(side_rows, map(side_rows.row, side_rows.moving_with(source)))
        for shape, rows in _group_by_shape(side_rows, targets).items():
            for old, row in zip(sources.get(shape, []), rows, strict=False):
                stays = {
                    path for path, value in fields(row.cells) if _is_identifying(side_rows, row, path, value)
                }
                moved = {path: value for path, value in fields(old.cells) if path not in stays}
                set_fields(row.cells, {p: v for p, v in moved.items() if only is None or p in only})
        if source.context != target.context and not side_rows.moving_with(target):
            _drop(side_rows, side_rows.moving_with(source), view)  # the record has only changed its owner


def _is_identifying(side_rows: SideRows, row: Row, path: Path, value: Any) -> bool:
    """Tell whether a field holds the row's id, owner, counter or link, which stay when content moves."""
    if side_rows.named(repr(value)) or _find_link_target(side_rows, row, path, value):
        return True
    if is_tag(path, value):
        return False
    is_id = bool(_RANDOM_ID.fullmatch(str(value))) or path[-1] in ("id", "_id", "$key")
    return is_id or _is_counter(value) or bool(contexts_of_key(value))


def _find_link_target(side_rows: SideRows, row: Row, path: Path, value: Any) -> Path | None:
    """Return the field in which an earlier row holds this value, if the value is a link to that row."""
    if not isinstance(value, str | bytes) or len(value) < 16:
        return None
    for cells in side_rows.view.get(row.table, []):
        held = dict(fields(cells))
        if held.get(path) == value:
            return None
        if there := next((other for other in held if held[other] == value), None):
            return there
    return None


def _clone(side_rows: SideRows, view: Tables, new: Record) -> list[Row]:
    """Add side rows for a new record to `view`, modelled on the newest record's, and return them."""
    *_, before, newest = side_rows.records[new.context]
    rows = [side_rows.row(side) for side in side_rows.moving_with(newest)]
    ids = {**_map_ids(side_rows, before, newest), **_map_ids(side_rows, newest, new)}
    step = {shape: len(alike) for shape, alike in _group_by_shape(side_rows, rows).items()}
    clones = []
    for row in rows:
        held, changes = dict(fields(row.cells)), {}
        for path, value in held.items():
            if (renamed := _rename_ids(value, ids)) != value:
                changes[path] = renamed
            elif link := _find_link_target(side_rows, row, path, value):
                changes[path] = held.get(link, value)
            elif (
                _RANDOM_ID.fullmatch(str(value))
                and not side_rows.named(value)
                and _varies(side_rows, row, path)
            ):
                changes[path] = following(value)
            elif (_is_counter(value) or path[-1] == "$key") and _varies(side_rows, row, path):
                changes[path] = _advance(side_rows, row, path, step[_get_shape(side_rows, row)])
        table = _rename_ids(row.table, ids)
        # A file that holds the only side row of one record is numbered, so the clone needs the next file.
        if table == row.table and len(side_rows.view[table]) == len(side_rows.moving_with(newest)) == 1:
            table = following(table)
        clones.append(Row(table, with_fields(dict(row.cells), changes)))
        view.setdefault(table, []).append(clones[-1].cells)
    return clones


def _map_ids(side_rows: SideRows, old: Record, new: Record) -> dict[str, str]:
    """Map each spelling of the old record's id to the same spelling of the new record's id."""
    renaming: dict[str, str] = {}
    for old_part, new_part in zip(id_parts(old), id_parts(new), strict=False):
        if isinstance(old_part, str) and old_part != new_part:
            before = side_rows.spellings(old.context, old_part)
            after = side_rows.spellings(new.context, str(new_part))
            renaming.update(zip(before, after, strict=True))
    return renaming


def _rename_ids(value: Any, ids: dict[str, str]) -> Any:
    """Replace the ids in a text. Any other value is returned as it is."""
    if not isinstance(value, str) or not ids:
        return value
    return re.sub("|".join(map(re.escape, ids)), lambda found: ids[found[0]], value)


def _advance(side_rows: SideRows, row: Row, path: Path, step: int) -> Any:
    """Return a counter's or a key's value `step` rows further on. A unique counter skips values in use."""
    value, column = dict(fields(row.cells))[path], _list_values(side_rows, row, path)
    if not _is_counter(value):
        if isinstance(value, str):
            for _ in range(step):
                value = following(value)
        return value
    is_unique = len(set(column)) == len(column)
    if is_unique and value + step in column:
        return max(filter(_is_counter, column)) + 1 + value % step
    return value + step


def _varies(side_rows: SideRows, row: Row, path: Path) -> bool:
    """Tell whether a field has more than one value in the row's table."""
    return len(set(_list_values(side_rows, row, path))) > 1


def _list_values(side_rows: SideRows, row: Row, path: Path) -> list[Any]:
    """List the values that a field has in all rows of the row's table."""
    return [value for cells in side_rows.view[row.table] for place, value in fields(cells) if place == path]


def _is_counter(value: Any) -> bool:
    """Tell whether a value is an integer that is small enough to count rows."""
    return type(value) is int and abs(value) < _SMALL


def _drop(side_rows: SideRows, gone: list[SideRow], view: Tables) -> None:
    """Delete side rows from `view`, and with them any file that held only one record's rows."""
    for table in {side.table for side in gone}:
        indices = {side.position for side in gone if side.table == table}
        view[table] = [cells for index, cells in enumerate(view[table]) if index not in indices]
        if not view[table] and side_rows.kind(table) != table:  # the file's name has a record's id in it
            del view[table]


def _group_by_shape(side_rows: SideRows, rows: Iterable[Row]) -> dict[Any, list[Row]]:
    """Group rows that lie in the same kind of table and have the same fields."""
    grouped = defaultdict(list)
    for row in rows:
        grouped[_get_shape(side_rows, row)].append(row)
    return grouped


def _get_shape(side_rows: SideRows, row: Row) -> Any:
    """Return the row's kind of table and its fields, to two levels deep."""
    return side_rows.kind(row.table), frozenset(path[:2] for path, _ in fields(row.cells))


def _get_rows(view: Tables, found: list[SideRow]) -> list[Row]:
    """Look side rows up in `view`, which is a copy of the tables in which they were found."""
    return [Row(side.table, view[side.table][side.position]) for side in found]
