"""A JSON document as tables.

A list or a map of records inside it is the table `FILE#/path/to/it`, and leaves {"$table": that name} in
its place. A map's key is in the column `$key`, and an item that is no object in the column `$value`.
"""

import re
from typing import Any

from amibench.storage.files import KEY
from amibench.storage.tables import Cells, Tables

INSIDE, TABLE, VALUE = "#/", "$table", "$value"
FEWEST = 3  # a shorter list is taken for a part of one record
_FIELD = re.compile(r"[_$@]*([a-z]|[A-Z][a-z])[A-Za-z_]*|sha\d+|md5")


def split(name: str, document: Any, like: Tables) -> tuple[Tables, set[str]]:
    """Split a document into tables, and return them with the names of those that are maps.

    Whatever is a table in `like` becomes one here too, however short it is.
    """
    tables: Tables = {}
    maps: set[str] = set()

    def add(table: str, items: Any, path: str) -> None:
        tables[table] = rows = []
        if isinstance(items, dict):
            maps.add(table)
            rows += [
                {KEY: key, **_make_row(lifted(item, _extend_path(path, key)))} for key, item in items.items()
            ]
        else:
            rows += [_make_row(lifted(item, _extend_path(path, index))) for index, item in enumerate(items)]

    def lifted(value: Any, path: str) -> Any:
        if not isinstance(value, dict | list):
            return value
        if path in like or _holds_records(value):
            add(path, value, path)
            return {TABLE: path}
        return opened_inside(value, path)

    def opened_inside(value: Any, path: str) -> Any:
        if isinstance(value, list):
            return [lifted(item, _extend_path(path, index)) for index, item in enumerate(value)]
        return {key: lifted(item, _extend_path(path, key)) for key, item in value.items()}

    root = name + INSIDE.rstrip("/")
    if isinstance(document, list) or _is_map(document, like.get(name)):
        add(name, document, root)
    else:
        tables[name] = []
        tables[name].append(opened_inside(document, root))
    return tables, maps


def whole(table: str, view: Tables, maps: set[str]) -> Any:
    """Rebuild the list or the map that a table stands for, with the tables inside it."""

    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(filled, value))
        if not isinstance(value, dict):
            return value
        if value.keys() == {TABLE} and INSIDE in str(value[TABLE]):
            return whole(value[TABLE], view, maps)
        return {key: filled(item) for key, item in value.items()}

    def item(row: Cells) -> Any:
        return filled(row[VALUE] if VALUE in row else {key: row[key] for key in row if key != KEY})

    rows = view.get(table, [])
    return {row[KEY]: item(row) for row in rows} if table in maps else list(map(item, rows))


def _make_row(item: Any) -> Cells:
    """Return an object as a row. Any other item, or one with a reserved key, goes under `$value`."""
    return item if isinstance(item, dict) and not item.keys() & {KEY, VALUE, TABLE} else {VALUE: item}


def _extend_path(path: str, key: str | int) -> str:
    """Append a key to a path, escaped as in a JSON Pointer."""
    return f"{path}/{str(key).replace('~', '~0').replace('/', '~1')}"


def _holds_records(value: Any) -> bool:
    """Tell whether a list or a map is long and regular enough to become a table."""
    if len(value) < FEWEST:
        return False
    if isinstance(value, dict):
        return _is_map(value, None)
    return all(isinstance(item, dict | list | str) for item in value)


def _is_map(value: dict[str, Any], like: list[Cells] | None) -> bool:
    """Tell whether an object's keys are data, such as ids, and not the names of fields."""
    if like:
        return KEY in like[0]
    shapes = {tuple(item) if isinstance(item, dict) and item else key for key, item in value.items()}
    if len(value) >= FEWEST and len(shapes) == 1:
        return True
    return sum(not _FIELD.fullmatch(key) for key in value) * 2 > len(value) or not value
