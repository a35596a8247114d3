"""A cell opened as far as it goes: through its editor's own codec, and down to bytes."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from amibench.editors.tree import REMOVED, Path, Tree
from amibench.method.editor import Editor
from amibench.storage.encodings import Codec, codec_of
from amibench.storage.spelling import respelt
from amibench.storage.tables import Row

MOST_ITEMS = 8  # of a longer list, such as a vector, the first, the middle and the last stand for all
_HEX_DIGEST = re.compile(r"(?:.{0,16}\W)?[\da-f]{1,128}", re.IGNORECASE)


class _Parts(Tree):
    def codec(self, value: Any) -> Codec | None:
        """A digest in hex is one word. Base64 is changed in its bytes: its last letter has spare bits."""
        codec = codec_of(value)
        if codec and isinstance(value, str) and _HEX_DIGEST.fullmatch(value):
            inner = codec.decode(value)
            return codec if inner.isascii() or codec_of(inner) else None
        return codec

    def keys(self, node: Any) -> Iterable[Any] | None:
        if isinstance(node, list) and len(node) > MOST_ITEMS:
            return 0, len(node) // 2, len(node) - 1
        return super().keys(node) if isinstance(node, dict | list) and node else None


_PARTS = _Parts()


class Cell:
    def __init__(self, editor: Editor, row: Row, column: str) -> None:
        self.stored, self._codec = row.cells[column], editor.codec(row, column)
        self._decoded = self._codec.decode(self.stored) if self._codec else self.stored

    def opened(self) -> Any:
        return _PARTS.inside(self._decoded)

    def leaves(self, below: Path = ()) -> Iterator[tuple[Path, Any]]:
        """Yield the values in it, or in one part of it, that have no parts and are in no encoding."""
        found = _PARTS.fields(_PARTS.get(self._decoded, below), below)
        return ((path, _PARTS.inside(value)) for path, value in found)

    def stored_at(self, path: Path) -> Any:
        """Return the value at this place, with its own encodings left as they are."""
        return _PARTS.get(self._decoded, path) if path else self.stored

    def has_parts(self, path: Path) -> bool:
        return _PARTS.keys(_PARTS.inside(_PARTS.get(self._decoded, path))) is not None

    def encoded_for(self, path: Path, value: Any) -> Any:
        """Return an opened value in the encodings that this place has."""
        return (
            _PARTS.with_fields(self.stored_at(path), {(): lambda old: value})
            if path
            else self.holding((), value)
        )

    def storing(self, path: Path, stored: Any) -> Any:
        """Return what would be stored, with this in place of a value and its encodings."""
        if not path:
            return stored
        new = _PARTS.with_fields(self._decoded, {path: stored})
        return respelt(self._codec, self.stored, new) if self._codec else new

    def holding(self, path: Path, value: Any) -> Any:
        """What would be stored, with this value here."""
        new = _PARTS.with_fields(self._decoded, {path: value if value is REMOVED else lambda old: value})
        return respelt(self._codec, self.stored, new) if self._codec and new is not REMOVED else new


def field_name(path: Path) -> str:
    plain = [isinstance(key, str) and bool(re.fullmatch(r"[^.\[]+", key)) for key in path]
    steps = (f".{key}" if bare else f"[{key!r}]" for key, bare in zip(path, plain, strict=True))
    return "".join(steps).removeprefix(".")
