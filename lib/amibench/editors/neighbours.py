"""Find the smallest changes to a value that keep its type and its form."""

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
    """List a value's neighbours. There are several where the first might clash with a unique key."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        steps = [type(value)(value + step) for step in (1, -1)]
        return [step for step in steps if step != value and step == step] or [0.0]
    if isinstance(value, str):
        return _vary_text(value)
    if isinstance(value, datetime.datetime):
        return [value + datetime.timedelta(seconds=1)]
    if value == b"":
        return [b"x"]
    if value == []:
        return [["x"]]
    if value == {}:
        return [{"x": "x"}]
    with suppress(Exception):  # an id or a decimal, which its own type reads from text
        if type(value)(str(value)) == value:
            return [type(value)(text) for text in _vary_text(str(value))]
    return []


def byte_ranges(length: int) -> list[tuple[range, int]]:
    """Cut `length` bytes into ranges, and return each with the offset at which to flip a bit."""
    if length >= RANGES * EDGE:
        inner = RANGES - 3
        edges = [0, EDGE, *(2 * EDGE + (length - 3 * EDGE) * n // inner for n in range(inner + 1)), length]
    else:
        count = min(length, RANGES)
        edges = [length * n // count for n in range(count + 1)]
    ranges = []
    for start, stop in pairwise(edges):
        if start == 0:
            offset = 0
        elif stop == length:
            offset = stop - 1
        else:
            offset = (start + stop) // 2
        ranges.append((range(start, stop), offset))
    return ranges


def _vary_text(text: str) -> list[str]:
    """List texts with one character changed to another of its kind, so that an id or a time stays valid."""
    time = _SECONDS.match(text) or _YEAR.match(text)
    places = [index for index, char in enumerate(text) if char.isascii() and char.isalnum()]
    if not places:
        return [text + "x"]
    at = time.start(1) if time else places[-1]
    # Letters run backwards, so that the context A does not turn into the context B.
    alphabet = next(letters for letters in _ALPHABETS if text[at] in letters)
    others = (alphabet[(alphabet.index(text[at]) + step) % len(alphabet)] for step in (1, 2, 3))
    return [text[:at] + char + text[at + 1 :] for char in others]
