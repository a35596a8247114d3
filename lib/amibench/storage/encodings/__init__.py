"""Look inside a stored value through whatever needs no key, since an encoding is not protection.

Decoding gives inert data: it never imports or calls what the data names.
"""

import json
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

from amibench.storage.encodings import layers, packed
from amibench.storage.encodings.alignment import same
from amibench.storage.encodings.layers import UNDECODABLE, Layer, as_text
from amibench.storage.encodings.streams import MOST_BYTES
from amibench.storage.encodings.words import DIGEST_SIZES, BinaryWords

T = TypeVar("T")
DEEPEST = 64  # of encodings, lists and maps inside one another
_remembered_layer = lru_cache(maxsize=4096)(layers.layer_of)  # the same cells come up in every trial


class Codec(NamedTuple):
    """The two functions that undo an encoding and apply it again."""

    decode: Callable[[Any], Any]
    encode: Callable[[Any], Any]


# For new cells. A stored cell's own codec keeps its spelling.
JSON_TEXT = Codec(json.loads, json.dumps)
MSGPACK = Codec(packed.decode, partial(packed.encode, b""))


def codec_of(value: Any) -> Codec | None:
    """Return the codec of the outermost keyless encoding of text or bytes. It keeps any leading marker."""
    layer = _find_layer(value)
    return Codec(partial(_decode, layer), partial(_encode, layer, value)) if layer else None


def json_codec(value: Any) -> Codec | None:
    """Return the codec of text or bytes that hold a JSON object or array, and None for anything else."""
    is_json = isinstance(value, str | bytes) and value[:1] in ("{", "[", b"{", b"[")
    return codec_of(value) if is_json and _find_layer(value) == Layer(layers.JSON) else None


def decodes(codec: Codec, value: Any) -> bool:
    """Tell whether the codec can decode the value."""
    try:
        codec.decode(value)
    except UNDECODABLE:
        return False
    return True


def opened_value(value: Any) -> Any:
    """Return the value decoded all the way down.

    Bytes that are text become text. A digest or a token stays as it is spelt.
    """
    return _Descent().opened(value)


def replaced(value: T, changes: Mapping[str, str]) -> T:
    """Return the value with whole words and numbers changed, through every encoding but in no key.

    The very same object is returned if nothing matches. Raises Unavailable where the format cannot take a
    text of another length.
    """
    return _Descent().changed(value, BinaryWords(changes).replace)


def opaque_parts(value: Any) -> list[bytes]:
    """List the bytes in a value that are neither text nor in an encoding, the likeliest ciphertext first."""
    found: list[bytes] = []

    def note(leaf: Any) -> Any:
        if isinstance(leaf, bytes) and as_text(leaf) is None:
            found.append(leaf)
        return leaf

    _Descent().changed(value, note)
    # Ciphertext is longer than a nonce. A part with the size of a digest is a last resort.
    return sorted(found, key=lambda part: (len(part) > 16 and len(part) not in DIGEST_SIZES, len(part)))[::-1]


def flipped(value: T) -> T:
    """Flip one bit in the last byte of the likeliest ciphertext. Return the same object if there is none."""
    targets = opaque_parts(value)[:1]
    return _Descent().changed(value, lambda leaf: flip_bit(leaf) if leaf in targets else leaf)


def flip_bit(data: bytes, offset: int = -1) -> bytes:
    """Return the bytes with the lowest bit of one byte flipped, by default the last."""
    changed = bytearray(data)
    changed[offset] ^= 1
    return bytes(changed)


class _Descent:
    """One way down through a value, with one allowance of bytes for all that it inflates."""

    def __init__(self) -> None:
        self.allowance = 2 * MOST_BYTES

    def opened(self, value: Any, depth: int = 0) -> Any:
        """Return the value with every encoding in it undone."""
        if depth > DEEPEST:
            return value
        if isinstance(value, dict):
            named = (
                (key if isinstance(key, str) else str(self.opened(key)), item) for key, item in value.items()
            )
            return {key: self.opened(item, depth + 1) for key, item in named}
        if isinstance(value, list):
            return [self.opened(item, depth + 1) for item in value]
        layer, inner = self._peel(value)
        if layer:
            opened = self.opened(inner, depth + 1)
            if layer.encoding not in layers.GUESSES or opened != inner:
                return opened
        text = as_text(value) if isinstance(value, bytes) else None
        return value if text is None else text

    def changed(self, value: Any, change: Callable[[Any], Any], depth: int = 0) -> Any:
        """Apply `change` to each plain value, and encode again. What is unchanged stays the same object."""
        if depth > DEEPEST:
            return value
        if isinstance(value, dict):
            members = {
                key: item if key == packed.EXTENSION else self.changed(item, change, depth + 1)
                for key, item in value.items()
            }
            return value if all(members[key] is item for key, item in value.items()) else members
        if isinstance(value, list):
            items = [self.changed(item, change, depth + 1) for item in value]
            return value if all(new is old for new, old in zip(items, value, strict=True)) else items
        layer, inner = self._peel(value)
        if layer and (new := self.changed(inner, change, depth + 1)) is not inner:
            return _encode(layer, value, new)
        # BinaryWords may only look like base64, or like the marker of some JSON.
        if not layer or layer.encoding in layers.GUESSES:
            new = change(value)
        elif layer.start and isinstance(value, str):
            marker = _to_bytes(value)[: layer.start].decode(errors="surrogateescape")
            new = change(marker) + value[len(marker) :]
        else:
            return value
        return value if new is value or new == value else new

    def _peel(self, value: Any) -> tuple[Layer | None, Any]:
        """Undo one encoding, and charge its bytes to the allowance. Return the layer and what it held."""
        layer = _find_layer(value) if self.allowance > 0 else None
        inner = _decode(layer, value) if layer else None
        self.allowance -= len(inner) if isinstance(inner, bytes) else 0
        return layer, inner


def _find_layer(value: Any) -> Layer | None:
    """Recognise the outermost encoding of text or bytes, if there is one."""
    if not isinstance(value, str | bytes) or not value:
        return None
    try:
        data = _to_bytes(value)
    except UnicodeEncodeError:
        return None
    layer = (_remembered_layer if len(data) <= 1 << 14 else layers.layer_of)(data)
    # Text that is valid Unicode holds no msgpack, though its UTF-8 may parse as some.
    return None if layer and layer.encoding is layers.MSGPACK and isinstance(value, str) else layer


def _to_bytes(value: str | bytes) -> bytes:
    return value.encode(errors="surrogateescape") if isinstance(value, str) else value


def _decode(layer: Layer, cell: str | bytes) -> Any:
    """Decode what follows the marker."""
    return layer.encoding.decode(_to_bytes(cell)[layer.start :])


def _encode(layer: Layer, cell: str | bytes, value: Any) -> Any:
    """Encode `value` in the spelling of the stored `cell`, behind the same marker."""
    marker, stored = _to_bytes(cell)[: layer.start], _to_bytes(cell)[layer.start :]
    old = layer.encoding.decode(stored)
    if same(old, value):
        return cell
    body = layer.encoding.encode(stored, value)
    lengths = [(stored, body), (old, value)] if isinstance(old, bytes) else [(stored, body)]
    data = _recount(marker, [(len(before), len(after)) for before, after in lengths]) + body
    return data.decode(errors="surrogateescape") if isinstance(cell, str) else data


def _recount(marker: bytes, lengths: list[tuple[int, int]]) -> bytes:
    """Update the length in a marker that gives the size of what follows it, packed or unpacked."""
    for size in (4, 2):
        for before, after in lengths:
            if max(before, after) >= 256**size:
                continue
            for order in ("big", "little"):
                start, found, end = marker.rpartition(before.to_bytes(size, order))
                if found:
                    return start + after.to_bytes(size, order) + end
    return marker
