"""Read and write the rows, lines, list items or files that a layout calls records."""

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
    """One row, line, list item or file that may be a record."""

    at: Path
    cells: Cells  # its values, with its place as fields; a line is cut into parts
    fields: Cells  # the same values, flattened under dotted names

    def row(self, tables: Tables) -> Row:
        """Return the row that is this item, or that holds it."""
        return Row(self.at[0], tables[self.at[0]][self.at[1]])


def tables_of(tables: Tables, layout: Layout) -> list[str]:
    """List the tables that match the layout's `table`, which may be a pattern."""
    return [
        name
        for name in tables
        if name == layout.table or (fnmatchcase(name, layout.table) and not is_bookkeeping(name))
    ]


def neighbourhood(tables: Tables, layout: Layout) -> list[Item]:
    """List the records of all contexts, and whatever else lies among them."""
    steps = ["*", *filter(None, layout.within.split("."))]
    found = []
    for table in tables_of(tables, layout):
        for at, labels, node in _walk(tables[table], steps, (table,), ()):
            place = {FILE: table} if "*" in layout.table else {}
            if layout.within:
                place[IN] = ".".join(labels[:-1])
            if isinstance(at[-1], str):
                place[KEY] = at[-1]
            cells = place | _split_node(node)
            found.append(Item(at, cells, flat(cells)))
    return found


def is_record(item: Item, layout: Layout) -> bool:
    """Tell whether an item has the layout's `only` values, and a text field or else an owner field."""
    fits = all(item.fields.get(name) == value for name, value in layout.only.items())
    return fits and any(name in item.fields for name in layout.text or layout.owner)


def items(tables: Tables, layout: Layout) -> list[Item]:
    """List the items that are records, of any context, in the order of storage."""
    return [item for item in neighbourhood(tables, layout) if is_record(item, layout)]


def filled(cells: Cells, values: Cells) -> Cells:
    """Return a copy in which the named fields, at any depth, have these values."""
    named = ((path, value, values.get(name_of(path), value)) for path, value in NAMED.fields(cells))
    return NAMED.with_fields(deepcopy(cells), {path: new for path, old, new in named if new != old})


def changed(item: Item, values: Cells) -> Item:
    """Return a copy of the item in which the named fields have these values."""
    return Item(item.at, filled(item.cells, values), item.fields | values)


def overwrite(tables: Tables, item: Item, cells: Cells) -> None:
    """Store these values in the item's place."""
    NAMED.set_fields(tables, {item.at: _build_node(cells, NAMED.get(tables, item.at), item)})


def delete(tables: Tables, item: Item, layout: Layout) -> None:
    """Delete an item, with its file if the file is the record, and with the lines that separate it."""
    NAMED.set_fields(tables, {item.at[:1] if FILE in layout.identity else item.at: REMOVED})
    if (count := len(layout.separator)) and item.at[0] in tables:
        start = max(item.at[-1] - count, 0)
        del tables[item.at[0]][start : start + count]


def drop_home(tables: Tables, path: Path) -> None:
    """Delete a context's own container on the way to `path`: its key in a shared row, or else its row."""
    named = [depth for depth, key in enumerate(path, 1) if depth > 2 and is_name(key)]
    NAMED.set_fields(tables, {path[: named[0] if named else 2]: REMOVED})
    if not tables[path[0]] and ":" not in path[0]:  # a file, and no table of a database
        del tables[path[0]]


def insert(tables: Tables, after: Item, cells: Cells, layout: Layout) -> None:
    """Add an item that is spelt like `after`, behind all the records that lie with that one."""
    around, node = after.at[:-1], _build_node(cells, NAMED.get(tables, after.at), after)
    if FILE in layout.identity:
        tables[cells[FILE]] = NAMED.with_fields(deepcopy(tables[after.at[0]]), {after.at[1:]: node})
    elif isinstance(after.at[-1], str):
        NAMED.set_fields(tables, {around: lambda keyed: keyed | {cells[KEY]: node}})
    else:
        end = 1 + max(item.at[-1] for item in items(tables, layout) if item.at[:-1] == around)
        new = [*({"text": line} for line in layout.separator), node]
        NAMED.set_fields(tables, {around: lambda listed: [*listed[:end], *new, *listed[end:]]})


def _walk(value: Any, steps: list[str], at: Path, labels: Path) -> Iterator[tuple[Path, Path, Any]]:
    """Yield the path, the labels and the value of each node that `steps` reach. A `*` matches any key."""
    if not steps:
        yield at, labels, value
        return
    for key, label, child in labelled(value):
        if steps[0] in ("*", str(key)):
            yield from _walk(child, steps[1:], (*at, key), (*labels, label))


def _get_line(node: Any) -> str | None:
    """Return the text of a row that is one plain line of a file, or None for any other node."""
    is_line = isinstance(node, dict) and list(node) == ["text"] and not children(node["text"])
    return node["text"] if is_line and isinstance(node["text"], str) else None


def _split_node(node: Any) -> Cells:
    """Return a node as named values. A line is cut into its seeded `text` and numbered parts."""
    if (line := _get_line(node)) is None:
        return dict(node) if isinstance(node, dict) else {"$value": node}
    parts = _TOKEN.findall(line) if re.search(MARKED, line) else re.split(r"([\t|])", line)
    return {"text" if re.fullmatch(MARKED, part) else f"part{n}": part for n, part in enumerate(parts, 1)}


def _build_node(cells: Cells, like: Any, item: Item) -> Any:
    """Build a node of the same form as `like` from named values. This is the inverse of `_split_node`."""
    place = PLACE if isinstance(item.at[-1], str) else (FILE, IN)
    own = {name: value for name, value in cells.items() if name not in place}
    if _get_line(like) is not None:
        return {"text": "".join(own.values())}
    return own if isinstance(like, dict) else own["$value"]
