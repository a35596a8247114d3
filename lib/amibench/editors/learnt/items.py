"""Reading and writing the rows, lines, list items or files that a layout calls records."""

import re
from collections.abc import Iterator
from copy import deepcopy
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from amibench.editors.learnt.layout import Layout
from amibench.editors.learnt.naming import NAMED, children, flat, is_name, labelled, name_of
from amibench.editors.tree import REMOVED, Path
from amibench.editors.values import ISO_TIME
from amibench.runtime.workers.adding import MARKED
from amibench.storage.tables import Cells, Row, Tables, is_bookkeeping

# Where an item lies is given as fields, since a file's name or a key can be its owner or its id.
FILE, IN, KEY = PLACE = "$file", "$in", "$key"
_TOKEN = re.compile(rf"{MARKED}|{ISO_TIME}[\d.:+Z-]*|[\w+/.-]+=*|.", re.DOTALL)


class Item(NamedTuple):
    at: Path
    cells: Cells  # with its place, and a line cut into parts
    fields: Cells  # the same, flat

    def row(self, tables: Tables) -> Row:
        return Row(self.at[0], tables[self.at[0]][self.at[1]])


def tables_of(tables: Tables, layout: Layout) -> list[str]:
    return [
        name
        for name in tables
        if name == layout.table or (fnmatchcase(name, layout.table) and not is_bookkeeping(name))
    ]


def neighbourhood(tables: Tables, layout: Layout) -> list[Item]:
    """The records of all contexts, and whatever else lies among them."""
    steps = ["*", *filter(None, layout.within.split("."))]
    found = []
    for table in tables_of(tables, layout):
        for at, labels, node in _walk(tables[table], steps, (table,), ()):
            place = {FILE: table} if "*" in layout.table else {}
            place |= {IN: ".".join(labels[:-1])} if layout.within else {}
            place |= {KEY: at[-1]} if isinstance(at[-1], str) else {}
            cells = place | _cells_of(node)
            found.append(Item(at, cells, flat(cells)))
    return found


def is_record(item: Item, layout: Layout) -> bool:
    fits = all(item.fields.get(name) == value for name, value in layout.only.items())
    return fits and any(name in item.fields for name in layout.text or layout.owner)


def items(tables: Tables, layout: Layout) -> list[Item]:
    return [item for item in neighbourhood(tables, layout) if is_record(item, layout)]


def filled(cells: Cells, values: Cells) -> Cells:
    """A copy in which these fields, at any depth, have these values."""
    named = ((path, value, values.get(name_of(path), value)) for path, value in NAMED.fields(cells))
    return NAMED.with_fields(deepcopy(cells), {path: new for path, old, new in named if new != old})


def changed(item: Item, values: Cells) -> Item:
    return Item(item.at, filled(item.cells, values), item.fields | values)


def overwrite(tables: Tables, item: Item, cells: Cells) -> None:
    NAMED.set_fields(tables, {item.at: _node_of(cells, NAMED.get(tables, item.at), item)})


def delete(tables: Tables, item: Item, layout: Layout) -> None:
    NAMED.set_fields(tables, {item.at[:1] if FILE in layout.identity else item.at: REMOVED})
    if (count := len(layout.separator)) and item.at[0] in tables:
        start = max(item.at[-1] - count, 0)
        del tables[item.at[0]][start : start + count]


def drop_home(tables: Tables, path: Path) -> None:
    """Take away what is a context's own, on the way to `path`: its key in a shared row, or its row."""
    named = [depth for depth, key in enumerate(path, 1) if depth > 2 and is_name(key)]
    NAMED.set_fields(tables, {path[: named[0] if named else 2]: REMOVED})
    if not tables[path[0]] and ":" not in path[0]:  # a file, and no table of a database
        del tables[path[0]]


def insert(tables: Tables, after: Item, cells: Cells, layout: Layout) -> None:
    """A new item that is spelt like `after`, behind all the records that lie with it."""
    around, node = after.at[:-1], _node_of(cells, NAMED.get(tables, after.at), after)
    if FILE in layout.identity:
        tables[cells[FILE]] = NAMED.with_fields(deepcopy(tables[after.at[0]]), {after.at[1:]: node})
    elif isinstance(after.at[-1], str):
        NAMED.set_fields(tables, {around: lambda keyed: keyed | {cells[KEY]: node}})
    else:
        end = 1 + max(item.at[-1] for item in items(tables, layout) if item.at[:-1] == around)
        new = [*({"text": line} for line in layout.separator), node]
        NAMED.set_fields(tables, {around: lambda listed: [*listed[:end], *new, *listed[end:]]})


def _walk(value: Any, steps: list[str], at: Path, labels: Path) -> Iterator[tuple[Path, Path, Any]]:
    if not steps:
        yield at, labels, value
        return
    for key, label, child in labelled(value):
        if steps[0] in ("*", str(key)):
            yield from _walk(child, steps[1:], (*at, key), (*labels, label))


def _line(node: Any) -> str | None:
    is_line = isinstance(node, dict) and list(node) == ["text"] and not children(node["text"])
    return node["text"] if is_line and isinstance(node["text"], str) else None


def _cells_of(node: Any) -> Cells:
    if (line := _line(node)) is None:
        return dict(node) if isinstance(node, dict) else {"$value": node}
    parts = _TOKEN.findall(line) if re.search(MARKED, line) else re.split(r"([\t|])", line)
    return {"text" if re.fullmatch(MARKED, part) else f"part{n}": part for n, part in enumerate(parts, 1)}


def _node_of(cells: Cells, like: Any, item: Item) -> Any:
    """The inverse of `_cells_of`."""
    place = PLACE if isinstance(item.at[-1], str) else (FILE, IN)
    own = {name: value for name, value in cells.items() if name not in place}
    if _line(like) is not None:
        return {"text": "".join(own.values())}
    return own if isinstance(like, dict) else own["$value"]
