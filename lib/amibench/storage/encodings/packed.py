"""msgpack as inert data, written again as the store's own encoder wrote it."""

from contextlib import suppress
from functools import partial
from typing import Any

import msgpack

from amibench.model.errors import Unavailable

# An extension may name a class to build. Here it stays data: {"$ext": type, "value": ...}, or has
# "bytes" in place of "value" where it holds no msgpack.
EXTENSION = "$ext"


def decode(data: bytes, depth: int = 0) -> Any:
    return msgpack.unpackb(data, strict_map_key=False, ext_hook=partial(_extension, depth + 1))


def _extension(depth: int, code: int, data: bytes) -> dict[str, Any]:
    if depth <= 16:  # each level takes much of the C stack
        with suppress(ValueError, TypeError):
            if pack(value := decode(data, depth)) == data:
                return {EXTENSION: code, "value": value}
    return {EXTENSION: code, "bytes": data}


def encode(stored: bytes, value: Any) -> bytes:
    """Python's encoders all write the shortest form, and differ only in the width of a float."""
    for single in (False, True):
        if pack(decode(stored), single) == stored:
            return pack(value, single)
    raise Unavailable("this msgpack is not in its shortest form, so an edit would change more than it means")


def pack(value: Any, single: bool = False) -> bytes:
    return msgpack.packb(_boxed(value), use_single_float=single)


def _boxed(value: Any) -> Any:
    if _is_extension(value):
        return msgpack.ExtType(value[EXTENSION], value["bytes"] if "bytes" in value else pack(value["value"]))
    if isinstance(value, dict):
        return {key: _boxed(item) for key, item in value.items()}
    return list(map(_boxed, value)) if type(value) in (list, tuple) else value


def _is_extension(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() in ({EXTENSION, "value"}, {EXTENSION, "bytes"})
