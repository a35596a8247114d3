"""The raw store as one tree of tables, rows and cells, which goes on through keyless encodings."""

import re
from collections.abc import Callable, Iterator
from operator import setitem
from typing import Any

from amibench.storage.encodings import codec_of

Path = tuple[Any, ...]
_NAMES_A_CONTEXT = re.compile(r"(.{0,20}[\W_])?[AB]([\W_].{0,20})?")


def inside(value: Any) -> Any:
    """The value without its keyless encodings."""
    while codec := codec_of(value):
        value = codec.decode(value)
    return value


def children(value: Any) -> dict[Any, Any]:
    node = inside(value)
    return dict(enumerate(node)) if isinstance(node, list) else node if isinstance(node, dict) else {}


def leaves(
    value: Any, path: Path = (), name: str = "", flat: type = float
) -> Iterator[tuple[str, Path, Any]]:
    """Each value's name, such as `data.parts.0.text`, its path, and itself.

    A list of numbers, or of the type `flat`, is one value.
    """
    node = inside(value)
    nested = isinstance(node, list) and not all(isinstance(child, (int, float, flat)) for child in node)
    if not (nested or isinstance(node, dict)):
        yield name, path, value
        return
    for key, child in children(node).items():
        yield from leaves(child, (*path, key), f"{name}.{label(key, child)}".removeprefix("."), flat)


def label(key: Any, child: Any) -> str:
    """A row that names a context is called by that name, since its position may change."""
    cells = child.values() if isinstance(key, int) and isinstance(child, dict) else ()
    return next((cell for cell in cells if isinstance(cell, str) and is_name(cell)), str(key))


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
