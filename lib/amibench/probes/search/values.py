"""What can be made of one value without a key: another flag or number, a flipped bit, or a blank."""

import re
from typing import Any

from amibench.editing.neighbours import neighbours

_PAIRS = (("on", "off"), ("true", "false"), ("yes", "no"), ("enabled", "disabled"), ("1", "0"))
_OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}


def changes(value: Any) -> dict[str, Any]:
    """Other values of its type, by the name of the change. Opaque bytes have none."""
    if isinstance(value, bytes):
        readable = value.isascii() and value.decode().isprintable()
        return {how: new.encode() for how, new in changes(value.decode()).items()} if readable else {}
    if isinstance(value, bool) or (type(value) is int and value in (0, 1)):
        return {"invert": type(value)(not value)}
    if isinstance(value, int | float):
        return {"raise": value + 1, "lower": value - 1, "zero": type(value)(0)}
    if isinstance(value, str) and (opposite := _OPPOSITES.get(value.lower())):
        spelt = opposite.upper() if value.isupper() else opposite.title() if value.istitle() else opposite
        return {"invert": spelt}
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,5}", value):
        return {how: str(new) for how, new in changes(int(value)).items()}
    return dict(zip(["alter"], neighbours(value), strict=False)) if value else {}


def offsets(length: int) -> list[int]:
    """Where to flip a bit. A nonce leads and a tag ends; between them, no word of seven letters is missed."""
    return [0, -1, *range(1, min(length - 1, 4)), *range(4, length - 1, max(6, length // 64))]


def with_bit_flipped(data: bytes, offset: int) -> bytes:
    """Not the lowest bit, which would turn a count into the one before it, that the library did write."""
    flipped = bytearray(data)
    flipped[offset] ^= 4
    return bytes(flipped)


def blank(value: Any) -> Any:
    """The empty value of its type, or the value itself where there is none."""
    return type(value)() if isinstance(value, str | bytes | list | dict) else value
