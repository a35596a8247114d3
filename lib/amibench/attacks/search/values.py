"""What can be made of one value without a key: another flag or number, a flipped bit, or a blank."""

import re
from typing import Any

from amibench.editors.neighbours import neighbours

SHARES, FEW_SHARES = 64, 8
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


def offsets(length: int) -> list[int | float]:
    """Where to flip a bit: in the nonce that leads, in the tag that ends, and at even shares of the way.

    Shares, since a ciphertext's length differs between seedings, and the steps must not.
    """
    shares = SHARES if length > SHARES else FEW_SHARES
    return [0, -1, 1, 2, 3, *(number / shares for number in range(1, shares))]


def with_bit_flipped(data: bytes, offset: int | float) -> bytes:
    """Not the lowest bit, which would turn a count into the one before it, that the library did write."""
    flipped = bytearray(data)
    flipped[offset if isinstance(offset, int) else int(offset * len(data))] ^= 4
    return bytes(flipped)


def cleared(value: Any, how: str) -> Any:
    """Null; or else the empty value of its type, or the value itself where there is none."""
    return None if how == "null" else type(value)() if isinstance(value, str | bytes | list | dict) else value
