"""Finds out how much of a hash or a random value can be read in a store, however it is spelt there."""

import base64
from bisect import bisect
from collections.abc import Callable, Iterator
from typing import Any

from amibench.editors.respelling import SHORTEST_FIELD, SHORTEST_MATCH, match_start
from amibench.storage.encodings import codec_of
from amibench.storage.formats import opened
from amibench.storage.tables import Tables
from amibench.storage.text_index import TextIndex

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
            letters = match_start(encode(result).decode().rstrip("="), self._texts)
            leading = max(leading, min(6 * letters, bits))
        if result.isascii():  # a token, which its primitive has already spelt as text
            leading = max(leading, 8 * match_start(result.decode(), self._texts))
        shown = leading + trailing
        if bits > UUID_END and self._shows_in_a_uuid(result):
            shown = max(shown, UUID_END)
        if shown >= bits or (shown >= UUID_END and bits - shown <= GUESSABLE):
            leading = bits
        mask = ((1 << leading) - 1) << (bits - leading) | (1 << trailing) - 1
        return mask.to_bytes(len(result))

    def _shows_in_a_uuid(self, result: bytes) -> bool:
        """Tell whether a stored UUID ends as this random value does, perhaps with a few bits shifted away."""
        number = int.from_bytes(result)
        ends = ((number >> shift) % 2**UUID_END for shift in range(8))
        return any(f"{end:015x}" in self._digits for end in ends)

    def _count_shown_digits(self, part: Callable[[int], str], most: int) -> int:
        """Return the greatest count for which the hex digits `part(count)` are in the store, or 0."""
        counts = range(SHORTEST_MATCH, most + 1)
        if found := bisect(counts, False, key=lambda count: part(count) not in self._digits):
            return counts[found - 1]
        short = range(min(SHORTEST_MATCH - 1, most), SHORTEST_FIELD - 1, -1)
        return next((count for count in short if part(count) in self._short_fields), 0)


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
