"""A stored value as one tree, which goes on through keyless encodings. A path names each place in it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from amibench.editors.values import is_digest
from amibench.storage.encodings import Codec, codec_of
from amibench.storage.formats import closed, opened
from amibench.storage.tables import Tables, content

Path = tuple[Any, ...]  # keys and indices, such as a column and the way into its JSON
REMOVED: Any = object()  # in place of a value: take it out of its list or map
DEEPEST = 30
LONGEST_REMEMBERED = 1 << 12
_BETWEEN_WORDS = re.compile(r"([\s,;|]+|(?<=[\w-]{16})[:=](?=\w))")
_WORDS = Codec(_BETWEEN_WORDS.split, lambda words: "".join(word or "" for word in words))


class Tree:
    """Plain lists and maps. A subclass says which encodings it opens, and what it leaves whole."""

    def codec(self, value: Any) -> Codec | None:
        """Return the encoding through which to open a value. The plain tree opens none."""
        return None

    def keys(self, node: Any) -> Iterable[Any] | None:
        """Return the keys or indices of an opened value's parts, or None for a field, which has no parts."""
        if isinstance(node, dict):
            return node
        if isinstance(node, list | tuple):
            return range(len(node))
        return None

    def inside(self, value: Any) -> Any:
        """Return the value with its outer encodings undone."""
        for _ in range(DEEPEST):
            if not (codec := self.codec(value)):
                break
            value = codec.decode(value)
        return value

    def get(self, value: Any, path: Path) -> Any:
        """Return the value at a path, as it is stored there."""
        for key in path:
            value = self.inside(value)[key]
        return value

    def fields(self, value: Any, path: Path = (), *, inner: bool = False) -> Iterator[tuple[Path, Any]]:
        """Yield each field's path and stored value.

        With `inner`, yield each list and map before its parts.
        """
        node = self.inside(value)
        if len(path) >= DEEPEST or (keys := self.keys(node)) is None:
            yield path, value
            return
        if inner and path:
            yield path, value
        for key in keys:
            yield from self.fields(node[key], (*path, key), inner=inner)

    def with_fields(self, value: Any, changes: Mapping[Path, Any]) -> Any:
        """Return a copy with these paths changed or REMOVED, encoded as before. An absent path is skipped.

        A change that is a function gets the opened value, and what it returns is encoded again.
        """
        if not changes or (() in changes and not callable(changes[()])):
            return changes.get((), value)
        if codec := self.codec(value):
            return codec.encode(self.with_fields(codec.decode(value), changes))
        if () in changes:
            return changes[()](value)
        if not isinstance(value, dict | list):
            return value
        items = {
            key: self.with_fields(item, {path[1:]: new for path, new in changes.items() if path[0] == key})
            for key, item in (value.items() if isinstance(value, dict) else enumerate(value))
        }
        kept = {key: item for key, item in items.items() if item is not REMOVED}
        return kept if isinstance(value, dict) else list(kept.values())

    def set_fields(self, cells: dict[str, Any], changes: Mapping[Path, Any]) -> None:
        """Make the changes of `with_fields` in place, so that the row stays the same object."""
        changed = self.with_fields(dict(cells), changes)
        cells.clear()
        cells.update(changed)


class _FieldTree(Tree):
    """A digest stays whole, and is a field of its own where it stands among words."""

    def codec(self, value: Any) -> Codec | None:
        """Return an encoding that leads to a list or a map, or one that cuts digests out of a text."""
        if codec := codec_to_parts(value):
            return codec
        words = _WORDS.decode(value) if isinstance(value, str) else []
        return _WORDS if len(words) > 1 and any(map(is_digest, words)) else None

    def fields(self, value: Any, path: Path = (), *, inner: bool = False) -> Iterator[tuple[Path, Any]]:
        """Yield the fields as `Tree.fields` does, from a cache for short text and bytes."""
        if inner or not isinstance(value, str | bytes) or len(value) > LONGEST_REMEMBERED:
            return super().fields(value, path, inner=inner)
        return (((*path, *below), field) for below, field in _list_fields(value, len(path)))


@lru_cache(maxsize=2048)  # an edit leaves most cells as they were
def _list_fields(value: str | bytes, depth: int) -> list[tuple[Path, Any]]:
    """List the fields of a value that lies `depth` levels down, with paths that start at the value."""
    return [(path[depth:], field) for path, field in Tree.fields(FIELDS, value, (None,) * depth)]


def codec_to_parts(value: Any, depth: int = 8) -> Codec | None:
    """Return the outermost encoding, if a list or a map lies under it."""
    if not (depth and (codec := codec_of(value))):
        return None
    inner = codec.decode(value)
    return codec if isinstance(inner, dict | list) or codec_to_parts(inner, depth - 1) else None


PLAIN, FIELDS = Tree(), _FieldTree()
fields, inside = FIELDS.fields, FIELDS.inside
with_fields, set_fields = FIELDS.with_fields, FIELDS.set_fields


def stored_fields(tables: Tables) -> dict[Path, Any]:
    """Return every field of a whole store by its path, including those inside its files."""
    return dict(fields(content(opened(tables))))


def with_stored_fields(tables: Tables, changes: Mapping[Path, Any]) -> Tables:
    """Return the raw tables with these fields changed. The paths are those of `stored_fields`."""
    changed = with_fields(view := opened(tables), changes)
    return changed if view == tables else closed(changed, tables)
