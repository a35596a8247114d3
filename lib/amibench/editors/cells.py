"""Open one stored value through its editor's codec and every keyless encoding, and change its parts."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from amibench.editors.tree import REMOVED, Path, Tree
from amibench.method.editor import Editor
from amibench.storage.encodings import Codec, codec_of
from amibench.storage.spelling import respelt
from amibench.storage.tables import Row

MOST_ITEMS = 8  # in a longer list, such as a vector, only the first, middle and last items are visited
_HEX_DIGEST = re.compile(r"(?:.{0,16}\W)?[\da-f]{1,128}", re.IGNORECASE)


class _Parts(Tree):
    """A tree that opens every keyless encoding, down to bytes."""

    def codec(self, value: Any) -> Codec | None:
        """Return the value's encoding, unless the value is a digest in hex, which stays one word.

        Base64 is opened and changed in its bytes, because its last letter has spare bits.
        """
        codec = codec_of(value)
        if codec and isinstance(value, str) and _HEX_DIGEST.fullmatch(value):
            inner = codec.decode(value)
            return codec if inner.isascii() or codec_of(inner) else None
        return codec

    def keys(self, node: Any) -> Iterable[Any] | None:
        """Return the keys to visit: three of a long list, and None for an empty or plain value."""
        if isinstance(node, list) and len(node) > MOST_ITEMS:
            return 0, len(node) // 2, len(node) - 1
        return super().keys(node) if isinstance(node, dict | list) and node else None


_PARTS = _Parts()


class Cell:
    """The value in one column of one row. No method changes the row; they return what to store in it."""

    def __init__(self, editor: Editor, row: Row, column: str) -> None:
        """Decode the column with the editor's codec, if it has one."""
        self.stored, self._codec = row.cells[column], editor.codec(row, column)
        self._decoded = self._codec.decode(self.stored) if self._codec else self.stored

    def opened(self) -> Any:
        """Return the value with all its outer encodings undone."""
        return _PARTS.inside(self._decoded)

    def leaves(self, below: Path = ()) -> Iterator[tuple[Path, Any]]:
        """Yield the values in it, or in one part of it, that have no parts and are in no encoding."""
        found = _PARTS.fields(_PARTS.get(self._decoded, below), below)
        return ((path, _PARTS.inside(value)) for path, value in found)

    def stored_at(self, path: Path) -> Any:
        """Return the value at this place, with its own encodings left as they are."""
        return _PARTS.get(self._decoded, path) if path else self.stored

    def has_parts(self, path: Path) -> bool:
        """Tell whether the value at this path opens to a list or a map that is not empty."""
        return _PARTS.keys(_PARTS.inside(_PARTS.get(self._decoded, path))) is not None

    def encoded_for(self, path: Path, value: Any) -> Any:
        """Return an opened value in the encodings that this place has."""
        if not path:
            return self.holding((), value)
        return _PARTS.with_fields(self.stored_at(path), {(): lambda old: value})

    def storing(self, path: Path, stored: Any) -> Any:
        """Return what would be stored, with this in place of a value and its encodings."""
        if not path:
            return stored
        new = _PARTS.with_fields(self._decoded, {path: stored})
        return respelt(self._codec, self.stored, new) if self._codec else new

    def holding(self, path: Path, value: Any) -> Any:
        """Return what would be stored, with this opened value at the path, encoded as before."""
        new = _PARTS.with_fields(self._decoded, {path: value if value is REMOVED else lambda old: value})
        return respelt(self._codec, self.stored, new) if self._codec and new is not REMOVED else new


def field_name(path: Path) -> str:
    """Spell a path for a reader, as in `data.parts[0].text`."""
    plain = [isinstance(key, str) and bool(re.fullmatch(r"[^.\[]+", key)) for key in path]
    steps = (f".{key}" if bare else f"[{key!r}]" for key, bare in zip(path, plain, strict=True))
    return "".join(steps).removeprefix(".")
