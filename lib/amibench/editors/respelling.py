"""Recognises a given hash in one stored value, however it is spelt there, and puts another in its place."""

import base64
from bisect import bisect
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from amibench.storage.encodings import codec_of

SHORTEST_MATCH = 8  # letters. A shorter part of a result counts only where it is a whole field
SHORTEST_FIELD = 4  # letters


def respelt(stored: Any, old: bytes, new: bytes) -> Any:
    """Return a stored value with the new result in place of the old, in the same spelling and length.

    Return the very same object if the value does not show the old result.
    """
    if type(stored) is int:
        pairs = zip(_list_numbers(old), _list_numbers(new), strict=False)
        return next((now for was, now in pairs if was == stored and abs(was) > 255), stored)
    if not isinstance(stored, str | bytes) or len(stored) < SHORTEST_FIELD:
        return stored
    if isinstance(stored, bytes) and len(old) <= SHORTEST_MATCH:  # a checksum, packed either way round
        for was, now in ((old, new), (old[::-1], new[::-1])):
            if was in stored:
                return stored.replace(was, now)
    is_text = isinstance(stored, str)
    for was, now in zip(_list_spellings(old, is_text), _list_spellings(new, is_text), strict=False):
        count = len(stored) if was.startswith(stored) else match_start(was, stored)
        if count:
            return stored.replace(was[:count], now if count == len(was) else now[:count])
    if (codec := codec_of(stored)) and isinstance(inner := codec.decode(stored), str | bytes):
        changed = respelt(inner, old, new)
        return stored if changed is inner else codec.encode(changed)
    return stored


def shows_any(stored: Any, results: Iterable[bytes]) -> bool:
    """Tell whether a stored value shows one of these results."""
    return isinstance(stored, int | str | bytes) and any(
        _shows(stored, result) for result in results if result
    )


@lru_cache(maxsize=2**17, typed=True)  # each repair looks for the same results in nearly the same values
def _shows(stored: int | str | bytes, result: bytes) -> bool:
    return respelt(stored, result, bytes(len(result))) is not stored


def match_start(spelt: Any, text: Any) -> int:
    """Count how many leading letters of `spelt` occur in the text. Return 0 if so few could be chance."""
    if spelt[:SHORTEST_MATCH] not in text:
        return 0
    counts = range(min(SHORTEST_MATCH, len(spelt)), len(spelt) + 1)
    return counts[bisect(counts, False, key=lambda count: spelt[:count] not in text) - 1]


@lru_cache(maxsize=1024)
def _list_spellings(result: bytes, as_text: bool) -> list[Any]:
    """List the ways to store a result: as hex, a number or base64, and among bytes also as it is."""
    texts = [result.hex(), result.hex().upper()]
    if len(result) <= 8:
        texts += [str(int.from_bytes(result)), f"{int.from_bytes(result):x}"]
    texts += [encode(result).decode().rstrip("=") for encode in (base64.b64encode, base64.urlsafe_b64encode)]
    return texts if as_text else [result, *(text.encode() for text in texts)]


@lru_cache(maxsize=1024)
def _list_numbers(result: bytes) -> list[int]:
    """List the integers that a store might make from the first or the last bytes of a result."""
    parts = [part for size in (8, 7, 6, 4, 2) for part in (result[:size], result[-size:])]
    return [
        int.from_bytes(part, order, signed=signed)
        for part in parts
        for order in ("big", "little")
        for signed in (False, True)
    ]
