"""msgpack as inert data, written again in the widths that the store's own encoder chose."""

from contextlib import suppress
from functools import partial
from typing import Any

import msgpack

from amibench.storage.encodings.alignment import origins, same

# An extension may name a class to build. Here it stays data: {"$ext": type, "value": ...}, or has
# "bytes" in place of "value" where it holds no msgpack.
EXTENSION = "$ext"
_MAPS, _ARRAYS = {*range(0x80, 0x90), 0xDE, 0xDF}, {*range(0x90, 0xA0), 0xDC, 0xDD}
_FLOAT32 = b"\xca"


def decode(data: bytes, depth: int = 0) -> Any:
    """Decode msgpack. `depth` counts the extensions that lie around it."""
    return msgpack.unpackb(data, strict_map_key=False, ext_hook=partial(_decode_extension, depth))


def _decode_extension(depth: int, code: int, data: bytes) -> dict[str, Any]:
    """Return an extension as a dict, with its content decoded if that is msgpack."""
    if depth < 16:  # each level takes much of the C stack
        with suppress(ValueError, TypeError):
            return {EXTENSION: code, "value": decode(data, depth + 1)}
    return {EXTENSION: code, "bytes": data}


def encode(stored: bytes, value: Any) -> bytes:
    """Encode a value in the widths of `stored`, or in the shortest form if `stored` is empty."""
    old: Any = decode(stored) if stored else None
    if stored and same(old, value):
        return stored
    if _is_extension(value):
        model = msgpack.unpackb(stored).data if _is_extension(old) and "value" in old else b""
        data = value["bytes"] if "bytes" in value else encode(model, value["value"])
        return msgpack.packb(msgpack.ExtType(value[EXTENSION], data))
    if isinstance(value, dict | list | tuple):
        return _encode_container(stored, value)
    return msgpack.packb(value, use_single_float=stored[:1] == _FLOAT32)


def _encode_container(stored: bytes, value: Any) -> bytes:
    """Encode a map or an array, spelling each item like the stored item that it comes from."""
    is_map = isinstance(value, dict)
    header, items = (
        _split_items(stored) if stored and stored[0] in (_MAPS if is_map else _ARRAYS) else (b"", [])
    )
    firsts, values = (items[::2], items[1::2]) if is_map else (items, items)
    if not header or len(firsts) != len(value):
        packer = msgpack.Packer()
        header = (packer.pack_map_header if is_map else packer.pack_array_header)(len(value))
    spelt = [header]
    for first, (_, model) in zip(value, origins(list(map(decode, firsts)), list(value)), strict=True):
        spelt.append(encode(b"" if model is None else firsts[model], first))
        if is_map:
            spelt.append(encode(b"" if model is None else values[model], value[first]))
    return b"".join(spelt)


def _split_items(container: bytes) -> tuple[bytes, list[bytes]]:
    """Split a map or an array into its header and its encoded items. Keys and values alternate."""
    reader = msgpack.Unpacker(max_buffer_size=len(container))
    reader.feed(container)
    count = 2 * reader.read_map_header() if container[0] in _MAPS else reader.read_array_header()
    header, items = container[: reader.tell()], []
    for _ in range(count):
        start = reader.tell()
        reader.skip()
        items.append(container[start : reader.tell()])
    return header, items


def _is_extension(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() in ({EXTENSION, "value"}, {EXTENSION, "bytes"})
