"""Pick what T1 and T5 change when a record does not contain the text of `tamper`."""

import re
from collections.abc import Mapping
from typing import Any

from amibench.method.meaning import leaves
from amibench.storage.encodings import replaced

# Keys whose values identify, classify or date something. They tell the agent nothing, and may differ in each
# seeding.
_PLUMBING = re.compile(r"(.*_)?(id|type|role|at|ts|time|timestamp|metadata)|\$type|\$\w*(date|time|UUID)\w*")


def tamper_for(served: Any, given: Mapping[str, str]) -> Mapping[str, str]:
    """Return `given` if it changes what is served. If not, pick one word or number that is served.

    If nothing can be picked, `given` is returned all the same.
    """
    if replaced(served, given) is not served:
        return given
    ranked = []
    taken: set[str] = set()
    for path, value in leaves(served).items():
        taken.update(map(str, path))  # a stored message spells its kind and its class in such words
        if any(_PLUMBING.fullmatch(str(key)) for key in path) and len(leaves(served)) > 1:
            taken.add(str(value))
        elif value is not None:
            words = re.findall(r"\w+", value) if isinstance(value, str) else [str(value)]
            ranked += [(_rank_word(word, value), word) for word in words]
    picks = ({word: _alter_word(word)} for _, word in sorted(ranked, reverse=True) if word not in taken)
    return next((pick for pick in picks if replaced(served, pick) is not served), given)


def _rank_word(word: str, value: Any) -> tuple[bool, bool, bool, int]:
    """Return a sort key that prefers an amount, then a word of a sentence, then the longest word."""
    amount = type(value) in (int, float) and 10 <= abs(value) < 10**9
    spelt = isinstance(value, str) and word.isalpha() and len(word) > 2
    return amount, spelt and " " in value, spelt or type(value) is bool, len(word)


def _alter_word(word: str) -> str:
    """Return a different word. Any but a boolean keeps its length, since a format may store that."""
    if word in ("True", "False"):
        return str(word == "False")
    if re.search(r"\d", word):
        return re.sub(r"\d", lambda digit: "8" if digit[0] == "9" else "9", word, count=1)
    if word[-1] == "x":
        return word[:-1] + "y"
    if word.isupper() and word[-1] != "X":
        return word[:-1] + "X"
    return word[:-1] + "x"
