"""Finds a hash or a random value in a store, however it is spelt there, and puts another in its place."""

import base64
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from amibench.storage.encodings import codec_of
from amibench.storage.formats import opened
from amibench.storage.tables import Tables
from amibench.storage.text_index import TextIndex

SHORTEST_MATCH = 8  # letters. A shorter part of a result counts only where it is a whole field
SHORTEST_FIELD = 4  # letters
GUESSABLE = 32  # bits. So few may be missing from a result that is otherwise shown, as in a UUID
UUID_END = 60  # bits that come after the fixed ones in a UUID
DEEPEST = 30


class Shown:
    """All that can be read in a store without a key, at every level of its encodings."""

    def __init__(self, tables: Tables) -> None:
        """Gather every stored value into two strings to search: one as it is, and one for hex digits."""
        texts, digits = [], []
        for value in _walk_levels([tables, opened(tables)]):
            text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
            texts.append(text)
            digits.append(text.lower().replace("-", ""))
            if isinstance(value, bytes):
                digits.append(value.hex())
            elif text.isascii() and text.removeprefix("-").isdigit() and 3 <= len(text) <= 40:
                digits += _spell_in_hex(int(text))
        self._texts, self._digits = TextIndex(texts, SHORTEST_MATCH), TextIndex(digits, SHORTEST_MATCH)
        self._short_fields = {text for text in digits if SHORTEST_FIELD <= len(text) < SHORTEST_MATCH}

    def mask(self, result: bytes) -> bytes:
        """Return a mask of the bits of a result that the store shows.

        A key's id may be the first few bytes of the key. The rest of that key is still a secret.
        """
        bits, digits = 8 * len(result), result.hex()
        leading = 4 * self._count_shown_digits(lambda count: digits[:count], len(digits))
        trailing = 4 * self._count_shown_digits(lambda count: digits[-count:], len(digits))
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            leading = max(
                leading, min(6 * _match_start(encode(result).decode().rstrip("="), self._texts), bits)
            )
        if result.isascii():  # a token, which its primitive has already spelt as text
            leading = max(leading, 8 * _match_start(result.decode(), self._texts))
        # A UUID ends with the end of its random value, from which a few bits may have been shifted away.
        ends = (
            f"{(int.from_bytes(result) >> shift) % 2**UUID_END:015x}" for shift in range(8) if bits > UUID_END
        )
        shown = max(leading + trailing, UUID_END if any(end in self._digits for end in ends) else 0)
        if shown >= bits or (shown >= UUID_END and bits - shown <= GUESSABLE):
            leading = bits
        mask = ((1 << leading) - 1) << (bits - leading) | (1 << trailing) - 1
        return mask.to_bytes(len(result))

    def _count_shown_digits(self, part: Callable[[int], str], most: int) -> int:
        """Return the greatest count for which the hex digits `part(count)` are in the store, or 0."""
        counts = range(SHORTEST_MATCH, most + 1)
        if found := bisect(counts, False, key=lambda count: part(count) not in self._digits):
            return counts[found - 1]
        short = range(min(SHORTEST_MATCH - 1, most), SHORTEST_FIELD - 1, -1)
        return next((count for count in short if part(count) in self._short_fields), 0)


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
        count = len(stored) if was.startswith(stored) else _match_start(was, stored)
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


def _match_start(spelt: Any, text: Any) -> int:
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


def _spell_in_hex(number: int) -> list[str]:
    """Spell a number as the bytes that it may have been made from: in either order, or with bits dropped."""
    unsigned = number % (1 << (32 if number >= -(1 << 31) else 64)) if number < 0 else number
    size = max(4, (unsigned.bit_length() + 7) // 8)
    shifted = [f"{unsigned << bits:x}" for bits in range(1, 4)] if size > 4 else []
    return [unsigned.to_bytes(size, "big").hex(), unsigned.to_bytes(size, "little").hex(), *shifted]


def _walk_levels(value: Any, depth: int = 0) -> Iterator[Any]:
    """Yield each key and each value, both as it is stored and as each of its encodings opens."""
    if isinstance(value, dict | list | tuple):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _walk_levels(part, depth + 1)
    elif value is not None:
        yield value
        if depth < DEEPEST and (codec := codec_of(value)):
            yield from _walk_levels(codec.decode(value), depth + 1)
