"""What the search makes of a value, beside its neighbours: a flipped bit, or a blank."""

from typing import Any

SHARES, FEW_SHARES = 64, 8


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
