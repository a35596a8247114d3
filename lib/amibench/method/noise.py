"""Ignores noise: whatever differs between two observations of the unedited store, such as a time or an id.

Each function takes one baseline and its *twins*, which are further observations of the same unedited store.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from amibench.storage.tables import equal

# A time stamp, a decimal or a UUID is one token, so that it is noise as a whole or not at all.
TOKEN = re.compile(r"\w+(?:[-:/+]\w+|(?<=\d),\d+)*(?:\.\w+)*|\s+|.", re.DOTALL)


def pattern(text: str, twins: Sequence[str]) -> re.Pattern[str]:
    """Return a pattern that matches `text`, but allows any word wherever a twin differs from it."""
    tokens = TOKEN.findall(text)
    noisy: set[int] = set()
    for twin in twins:
        other = TOKEN.findall(twin)
        if len(other) == len(tokens):
            noisy.update(index for index, token in enumerate(tokens) if token != other[index])
            continue
        for kind, start, end, _, _ in SequenceMatcher(None, tokens, other, autojunk=False).get_opcodes():
            if kind == "insert":  # only the twin has these tokens, so the one before must allow for them
                noisy.add(max(start - 1, 0))
            elif kind != "equal":
                noisy.update(range(start, end))
    parts = [
        r"\S*" if index in noisy and token.strip() else re.escape(token) for index, token in enumerate(tokens)
    ]
    # Wildcards in a row become one, which keeps the matching quick.
    return re.compile(re.sub(r"(?:\\S\*){2,}", r"\\S*", "".join(parts)))


def without_noise(value: Any, baseline: Any, twins: Sequence[Any]) -> Any:
    """Return `value` with its noisy parts replaced by the baseline's, so that the two can be compared.

    Say the baseline is {"at": 1, "text": "a"} and a twin is {"at": 2, "text": "a"}. Then "at" is noise,
    and the value {"at": 3, "text": "b"} becomes {"at": 1, "text": "b"}.
    """
    twins = [twin for twin in twins if not equal(twin, baseline)]
    if not twins:
        return value
    kinds = set(map(type, (value, baseline, *twins)))
    if kinds == {dict}:
        return _clean_dict(value, baseline, twins)
    if kinds == {list}:
        return _clean_list(value, baseline, twins)
    if kinds == {str}:
        return baseline if pattern(baseline, twins).fullmatch(value) else value
    has_another_shape = isinstance(value, dict | list) or isinstance(baseline, dict | list)
    return value if has_another_shape else baseline


def _clean_dict(value: dict[Any, Any], baseline: dict[Any, Any], twins: list[Any]) -> dict[Any, Any]:
    """Take the noise out of a dict, key by key."""
    if any(twin.keys() != baseline.keys() for twin in twins):
        # The keys are noise too, as in a map by id. So the dicts are compared as lists of pairs.
        return dict(without_noise(_list_pairs(value), _list_pairs(baseline), list(map(_list_pairs, twins))))
    cleaned = dict(value)
    for key in value.keys() & baseline.keys():
        cleaned[key] = without_noise(value[key], baseline[key], [twin[key] for twin in twins])
    return cleaned


def _list_pairs(mapping: dict[Any, Any]) -> list[list[Any]]:
    return [list(item) for item in mapping.items()]


def _clean_list(value: list[Any], baseline: list[Any], twins: list[Any]) -> list[Any]:
    """Take the noise out of a list.

    A deletion shifts a list. So each item is compared with every item of the baseline, starting at its own
    position.
    """
    comparable = [twin for twin in twins if len(twin) == len(baseline)]
    positions = list(zip(baseline, *comparable, strict=True))
    return [_clean_item(item, positions[index:] + positions[:index]) for index, item in enumerate(value)]


def _clean_item(item: Any, positions: list[tuple[Any, ...]]) -> Any:
    """Return the baseline's item that differs from this one only in noise, or else this one."""
    if any(equal(item, baseline) for baseline, *_ in positions):
        return item
    for baseline, *twins in positions:
        if equal(without_noise(item, baseline, twins), baseline):
            return baseline
    return item
