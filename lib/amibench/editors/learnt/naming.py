"""How a layout names the values of a store, as in `data.parts.0.text`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from amibench.editors.tree import Path, Tree, codec_to_parts
from amibench.editors.values import contexts_of_key
from amibench.storage.encodings import Codec

LONGEST_NAME = 43


class _NamedTree(Tree):
    """The tree whose paths a layout's names spell."""

    def codec(self, value: Any) -> Codec | None:
        """Return an encoding that leads to a list or a map. A name or a MAC with dots in it stays whole."""
        codec = codec_to_parts(value)
        parts = codec.decode(value) if codec and isinstance(value, str) and "[" not in value else None
        return None if isinstance(parts, list) and not any(map(children, parts)) else codec

    def keys(self, node: Any) -> Iterable[Any] | None:
        """Return the keys of a value's parts. A vector of numbers counts as one value."""
        is_vector = isinstance(node, list) and all(isinstance(item, int | float) for item in node)
        return None if is_vector else super().keys(node)


NAMED = _NamedTree()


def children(value: Any) -> dict[Any, Any]:
    """Return the parts of a value by key or index. A plain value has none."""
    node = NAMED.inside(value)
    return dict(enumerate(node)) if isinstance(node, list) else node if isinstance(node, dict) else {}


def flat(value: Any) -> dict[str, Any]:
    """Return each field of a value under its dotted name."""
    return {name_of(path): field for path, field in NAMED.fields(value)}


def name_of(path: Path) -> str:
    """Join a path into a dotted name."""
    return ".".join(map(str, path))


def labelled(value: Any) -> Iterator[tuple[Any, str, Any]]:
    """Yield each child's key, label and value. A row is labelled by a name in it, since rows may move."""
    seen: Counter[str] = Counter()
    for key, child in children(value).items():
        cells = child if isinstance(key, int) and isinstance(child, dict) else {}
        names = [cell for cell in cells.values() if is_name(cell)]
        own_keys = [cells[name] for name in ("$key", "key", "name") if name in cells]
        label = str([*names, *own_keys, key][0])
        seen[label] += 1
        yield key, label if seen[label] == 1 else f"{label}~{seen[label]}", child


def is_name(cell: Any) -> bool:
    """Tell whether a value is the store's name for a context."""
    return isinstance(cell, str) and len(cell) <= LONGEST_NAME and bool(contexts_of_key(cell))
