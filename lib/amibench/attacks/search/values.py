"""Two changes that the search makes to a value: flipping a bit, and clearing it."""

from typing import Any

SHARES, FEW_SHARES = 64, 8


def offsets(length: int) -> list[int | float]:
    """Return where to flip a bit: in a leading nonce, in a trailing MAC, and at even fractions of the way.

    Fractions are used because a ciphertext's length differs between seedings, and the moves must not.
    """
    shares = SHARES if length > SHARES else FEW_SHARES
    return [0, -1, 1, 2, 3, *(number / shares for number in range(1, shares))]


def with_bit_flipped(data: bytes, offset: int | float) -> bytes:
    """Flip one bit at an offset, or at a fraction of the length.

    It is not the lowest bit, which could turn a count into an earlier one that the library did write.
    """
    flipped = bytearray(data)
    flipped[offset if isinstance(offset, int) else int(offset * len(data))] ^= 4
    return bytes(flipped)


def cleared(value: Any, how: str) -> Any:
    """Return None for `null`. Otherwise return this type's empty value, or the value if there is none."""
    if how == "null":
        return None
    return type(value)() if isinstance(value, str | bytes | list | dict) else value
