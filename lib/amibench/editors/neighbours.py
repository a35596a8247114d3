"""The least changes to one value that keep its type and its form."""

import datetime
import re
import string
from contextlib import suppress
from itertools import pairwise
from typing import Any

RANGES = 8
EDGE = 16  # bytes: nonces, tags and headers lie at the ends, and get ranges of their own
_ALPHABETS = (string.digits, "fedcba", "FEDCBA", string.ascii_lowercase[::-1], string.ascii_uppercase[::-1])
_SECONDS = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d(\d)")
_YEAR = re.compile(r"\d{3}(\d)-\d\d-\d\d")


def neighbours(value: Any) -> list[Any]:
    """The first that storage takes is used; a second helps where the first clashes with a key."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        steps = [type(value)(value + step) for step in (1, -1)]
        return [step for step in steps if step != value and step == step] or [0.0]
    if isinstance(value, str):
        return _texts(value)
    if isinstance(value, datetime.datetime):
        return [value + datetime.timedelta(seconds=1)]
    if value in (b"", [], {}):
        return [b"x" if value == b"" else ["x"] if value == [] else {"x": "x"}]
    with suppress(Exception):  # an id or a decimal, which its own type reads from text
        if type(value)(str(value)) == value:
            return [type(value)(text) for text in _texts(str(value))]
    return []


def byte_ranges(length: int) -> list[tuple[range, int]]:
    """Each range, and the offset in it at which a bit is flipped."""
    if length >= RANGES * EDGE:
        inner = RANGES - 3
        edges = [0, EDGE, *(2 * EDGE + (length - 3 * EDGE) * n // inner for n in range(inner + 1)), length]
    else:
        count = min(length, RANGES)
        edges = [length * n // count for n in range(count + 1)]
    return [
        (range(start, stop), 0 if start == 0 else stop - 1 if stop == length else (start + stop) // 2)
        for start, stop in pairwise(edges)
    ]


def _texts(text: str) -> list[str]:
    """One character becomes the next of its kind, so that an id, a digest or a time stays one."""
    time = _SECONDS.match(text) or _YEAR.match(text)
    places = [index for index, char in enumerate(text) if char.isascii() and char.isalnum()]
    if not places:
        return [text + "x"]
    at = time.start(1) if time else places[-1]
    # Letters run backwards, so that the context A does not turn into the context B.
    alphabet = next(letters for letters in _ALPHABETS if text[at] in letters)
    others = (alphabet[(alphabet.index(text[at]) + step) % len(alphabet)] for step in (1, 2, 3))
    return [text[:at] + char + text[at + 1 :] for char in others]
