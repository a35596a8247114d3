"""Which record or row on one side answers to which on the other."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from amibench.model import canonical

# Positions on the two sides; None where a side lacks the item.
Pair = tuple[int | None, int | None]
MOST_COMPARISONS = 2500
_FIELDS = re.compile(r"[][{},]+ ?")


def aligned(old: Sequence[Any], new: Sequence[Any]) -> list[Pair]:
    """Pair the items of two lists, so that one missing item does not make the rest look changed."""
    texts = [[canonical(item) for item in side] for side in (old, new)]
    pairs: list[Pair] = []
    matcher = SequenceMatcher(None, texts[0], texts[1], autojunk=False)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        left, right = range(start, end), range(new_start, new_end)
        uneven = kind == "replace" and len(left) != len(right) and len(left) * len(right) <= MOST_COMPARISONS
        pairs += _pair_nearest(old, new, left, right) if uneven else zip_longest(left, right)
    if len(old) == len(new):
        # Two items that changed places were not lost and found.
        by_place = sum(left != right for left, right in zip(*texts, strict=True))
        if by_place <= sum(i is None or j is None or texts[0][i] != texts[1][j] for i, j in pairs):
            return [(index, index) for index in range(len(old))]
    return pairs


def paired_rows(before: list[dict[str, Any]], after: list[dict[str, Any]]) -> list[Pair]:
    """Pair each row that went with the most alike row that came into the same table."""

    def likeness(pair: tuple[int, int]) -> tuple[int, int]:
        old, new = before[pair[0]]["cells"], after[pair[1]]["cells"]
        equal = sum(column in new and canonical(old[column]) == canonical(new[column]) for column in old)
        return equal, _count_shared(old, new)

    candidates = [
        (i, j) for i, old in enumerate(before) for j, new in enumerate(after) if old["table"] == new["table"]
    ]
    partner: dict[int, int] = {}
    for i, j in sorted(candidates, key=likeness, reverse=True):
        if i not in partner and j not in partner.values():
            partner[i] = j
    pairs: list[Pair] = [(i, partner.get(i)) for i in range(len(before))]
    return pairs + [(None, j) for j in range(len(after)) if j not in partner.values()]


def _pair_nearest(old: Sequence[Any], new: Sequence[Any], left: range, right: range) -> list[Pair]:
    """Pair each item of the shorter range with the most alike item of the longer, keeping their order."""
    if len(left) < len(right):
        return [(i, j) for j, i in _pair_nearest(new, old, right, left)]
    partner: dict[int, int] = {}
    start = left.start
    for taken, j in enumerate(right, 1):
        likeness = {i: _count_shared(old[i], new[j]) for i in range(start, left.stop - len(right) + taken)}
        best = max(likeness, key=likeness.__getitem__)
        partner[best], start = j, best + 1
    return [(i, partner.get(i)) for i in left]


def _count_shared(old: Any, new: Any) -> int:
    """Count the fields that two values have in common, at any depth."""
    return len(set(_FIELDS.split(canonical(old))) & set(_FIELDS.split(canonical(new))))
