"""Whatever differs between two observations of an unedited store is noise."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from amibench.storage.tables import equal

# A time stamp, a decimal or a UUID is one token, so that it is noise as a whole or not at all.
TOKEN = re.compile(r"\w+(?:[-:/+]\w+|(?<=\d),\d+)*(?:\.\w+)*|\s+|.", re.DOTALL)


def pattern(text: str, twins: Sequence[str]) -> re.Pattern[str]:
    """Matches `text`, with any word in the places where a twin has another."""
    tokens = TOKEN.findall(text)
    noisy: set[int] = set()
    for twin in twins:
        other = TOKEN.findall(twin)
        if len(other) == len(tokens):
            noisy.update(index for index, token in enumerate(tokens) if token != other[index])
            continue
        for kind, start, end, _, _ in SequenceMatcher(None, tokens, other, autojunk=False).get_opcodes():
            if kind != "equal":
                noisy.update(range(start, end) or [max(start - 1, 0)])
    parts = [
        r"\S*" if index in noisy and token.strip() else re.escape(token) for index, token in enumerate(tokens)
    ]
    return re.compile(re.sub(r"(?:\\S\*){2,}", r"\\S*", "".join(parts)))


def without_noise(value: Any, usual: Any, twins: Sequence[Any]) -> Any:
    """`value`, with what `usual` has wherever that differs from its twins."""
    twins = [twin for twin in twins if not equal(twin, usual)]
    if not twins:
        return value
    kinds = set(map(type, (value, usual, *twins)))
    if kinds == {dict}:
        # Keys can be noise too, as in a map by id.
        if any(twin.keys() != usual.keys() for twin in twins):
            items = [[list(item) for item in side.items()] for side in (value, usual, *twins)]
            return dict(without_noise(items[0], items[1], items[2:]))
        return {
            key: without_noise(item, usual[key], [twin[key] for twin in twins]) if key in usual else item
            for key, item in value.items()
        }
    if kinds == {list}:
        columns = list(zip(usual, *(twin for twin in twins if len(twin) == len(usual)), strict=True))
        return [_item(item, columns[index:] + columns[:index]) for index, item in enumerate(value)]
    if kinds == {str}:
        return usual if pattern(usual, twins).fullmatch(value) else value
    return value if isinstance(value, dict | list) or isinstance(usual, dict | list) else usual


def _item(item: Any, columns: list[tuple[Any, ...]]) -> Any:
    """A deletion shifts a list, so an item is held against every usual one, its own place first."""
    if any(equal(item, usual) for usual, *_ in columns):
        return item
    return next((usual for usual, *twins in columns if equal(without_noise(item, usual, twins), usual)), item)
