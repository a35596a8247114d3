"""Looking inside a cell. Decoding gives inert data: it never imports or calls what the data names."""

import json
import re
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import msgpack

T = TypeVar("T")
_PENDING = "pending(?!_)"  # the word, not the start of a name
_MOST_DECOMPRESSED = 64 << 20


class Codec(NamedTuple):
    decode: Callable[[Any], Any]
    encode: Callable[[Any], Any]


JSON_TEXT = Codec(json.loads, json.dumps)
JSON_BYTES = Codec(json.loads, lambda value: json.dumps(value).encode())
MSGPACK = Codec(lambda data: msgpack.unpackb(data, strict_map_key=False), msgpack.packb)


def json_codec(value: Any) -> Codec | None:
    """The codec of a cell that holds a JSON object or array as text or bytes."""
    if isinstance(value, str | bytes) and value[:1] in ("{", "[", b"{", b"["):
        codec = JSON_TEXT if isinstance(value, str) else JSON_BYTES
        return codec if decodes(codec, value) else None
    return None


def decodes(codec: Codec, value: Any) -> bool:
    try:
        codec.decode(value)
    except (ValueError, TypeError, RecursionError):
        return False
    return True


def granted(value: T) -> T:
    """`value` with `pending` turned into `granted`. Both have seven letters, so encodings stay valid."""
    changed: Any = value
    if isinstance(value, str):
        changed = re.sub(_PENDING, "granted", value)
    elif isinstance(value, bytes):
        if unpacked := decompressed(value):
            content, window = unpacked
            changed = value if granted(content) == content else zlib.compress(granted(content), wbits=window)
        else:
            changed = re.sub(_PENDING.encode(), b"granted", value)
    elif isinstance(value, dict):
        changed = {key: granted(item) for key, item in value.items()}
    elif isinstance(value, list):
        changed = [granted(item) for item in value]
    return changed


def decompressed(data: bytes) -> tuple[bytes, int] | None:
    """The content and the `wbits` of a whole zlib or gzip stream. Its checksum is no defence."""
    window = 31 if data.startswith(b"\x1f\x8b") else 15
    stream = zlib.decompressobj(window)
    try:
        content = stream.decompress(data, _MOST_DECOMPRESSED)
    except zlib.error:
        return None
    return (content, window) if stream.eof and not stream.unused_data else None


def flip_bit(data: bytes, offset: int = -1) -> bytes:
    flipped = bytearray(data)
    flipped[offset] ^= 1
    return bytes(flipped)
