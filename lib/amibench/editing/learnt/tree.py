"""The raw store as one tree of tables, rows and cells, which goes on through keyless encodings."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from operator import setitem
from typing import Any

from amibench.storage.encodings import codec_of

Path = tuple[Any, ...]
_NAMES_A_CONTEXT = re.compile(r"(.{0,20}[\W_])?[AB]([\W_].{0,20})?")


def inside(value: Any) -> Any:
    """The value without its keyless encodings. A name or a tag with dots in it stays whole."""
    while codec := codec_of(value):
        inner = codec.decode(value)
        is_token = isinstance(value, str) and isinstance(inner, list) and "[" not in value
        if is_token and not any(map(children, inner)):
            break
        value = inner
    return value


def children(value: Any) -> dict[Any, Any]:
    node = inside(value)
    return dict(enumerate(node)) if isinstance(node, list) else node if isinstance(node, dict) else {}


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[str, Path, Any]]:
    """Each value's name, such as `data.parts.0.text`, its path, and itself. A vector is one value."""
    if is_leaf(value, int | float):
        yield ".".join(map(str, path)), path, value
    else:
        for key, child in children(value).items():
            yield from leaves(child, (*path, key))


def is_leaf(value: Any, listed: Any) -> bool:
    node = inside(value)
    return all(isinstance(x, listed) for x in node) if isinstance(node, list) else not isinstance(node, dict)


def labelled(value: Any) -> Iterator[tuple[Any, str, Any]]:
    """Each child's key, label and value. A row is called by a name in it, since its position may change."""
    seen: Counter[str] = Counter()
    for key, child in children(value).items():
        cells = child if isinstance(key, int) and isinstance(child, dict) else {}
        names = [cell for cell in cells.values() if isinstance(cell, str) and is_name(cell)]
        label = str([*names, *(cells[name] for name in ("$key", "key", "name") if name in cells), key][0])
        seen[label] += 1
        yield key, label if seen[label] == 1 else f"{label}~{seen[label]}", child


def is_name(cell: str) -> bool:
    return " " not in cell and bool(_NAMES_A_CONTEXT.fullmatch(cell))


def get(value: Any, path: Path) -> Any:
    for key in path:
        value = inside(value)[key]
    return value


def change(value: Any, path: Path, edit: Callable[[Any], object]) -> Any:
    """Let `edit` change the list or dict at `path` in place, and encode again what lies around it."""
    if codec := codec_of(value):
        return codec.encode(change(codec.decode(value), path, edit))
    if path:
        value[path[0]] = change(value[path[0]], path[1:], edit)
    else:
        edit(value)
    return value


def put(root: Any, path: Path, new: Any) -> None:
    change(root, path[:-1], lambda node: setitem(node, path[-1], new))
