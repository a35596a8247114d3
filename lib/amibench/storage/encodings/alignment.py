"""Match the items of an edited sequence to the stored items whose place and spelling they take."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple


class Origin(NamedTuple):
    """The indices of the stored items that give an edited item its place and its spelling."""

    place: int | None  # None for an item that was inserted
    model: int | None  # an equal item, else the one in its place, else a neighbour; None if there is none


def same(one: Any, other: Any) -> bool:
    """Compare more strictly than `==`: key order counts, True is not 1, and NaN equals itself."""
    return repr(one) == repr(other)


def origins(stored: Sequence[Any], edited: Sequence[Any]) -> list[Origin]:
    """Return the origin of each edited item. Sequences of equal length are matched by position."""
    old, new = list(map(repr, stored)), list(map(repr, edited))
    places: dict[int, int] = dict(enumerate(range(len(old))))
    if len(old) != len(new):
        places = {}
        for _, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            places.update(zip(range(first, last), range(start, end), strict=False))
    equal = {text: index for index, text in enumerate(old)}
    found, neighbour = [], 0 if old else None
    for index, text in enumerate(new):
        place = places.get(index)
        neighbour = neighbour if place is None else place
        unmoved = place is not None and old[place] == text
        found.append(Origin(place, place if unmoved else equal.get(text, neighbour)))
    return found


def common_start(old: Any, new: Any) -> int:
    """Return the length of the prefix that two sequences share."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(old), len(new)))
