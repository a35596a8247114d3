"""The repair of floats that RedisJSON has changed.

It changes the last digit of about one float in ten when it stores it, and of some again at each restart. So
the lowest 16 bits of each float are kept beside the item's tag, masked. A read puts them back before it
checks the tag, and serves the float as it was sealed.
"""

import struct
from collections.abc import Callable
from typing import Any

_HALF, _WHOLE = 1 << 15, 1 << 16


def lowest_bits(value: Any) -> bytes:
    """Return two bytes for each float in a JSON value."""
    found = bytearray()

    def note(number: float) -> float:
        found.extend(struct.pack("<d", number)[:2])
        return number

    _map_floats(value, note)
    return bytes(found)


def restore(value: Any, bits: bytes) -> Any:
    """Return the value with each float moved to the nearest one that ends in its bits."""
    endings = struct.iter_unpack("<H", bits)

    def move(number: float) -> float:
        (pattern,) = struct.unpack("<Q", struct.pack("<d", number))
        (ending,) = next(endings, (pattern,))
        pattern += (ending - pattern + _HALF) % _WHOLE - _HALF
        return struct.unpack("<d", struct.pack("<Q", pattern % (1 << 64)))[0]

    return _map_floats(value, move)


def _map_floats(value: Any, function: Callable[[float], float]) -> Any:
    """Return a JSON value with a function applied to each float, in the order of the sorted keys."""
    if isinstance(value, dict):
        mapped = {key: _map_floats(value[key], function) for key in sorted(value)}
        return {key: mapped[key] for key in value}
    if isinstance(value, list):
        return [_map_floats(each, function) for each in value]
    return function(value) if isinstance(value, float) else value
