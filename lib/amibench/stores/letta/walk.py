"""A block's history, which Letta serves only by undo and redo. Both raise where the history ends."""

import re
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Letta raises the same class for a pointer that leads nowhere, so an end is known by its words.
_OLDEST = re.compile(r"is already at the earliest checkpoint \(seq=-?\d+\)\. Cannot undo further")
_NEWEST = re.compile(r"is at the highest checkpoint \(seq=-?\d+\)\. Cannot redo further")
_EMPTY = "has no history entry - cannot undo"  # as is said of any block before its first checkpoint


def history(head: T, undo: Callable[[], T], redo: Callable[[], T], raised: type[Exception]) -> list[T]:
    """Return a block's checkpoints, oldest first. `raised` is the class that Letta raises at either end.

    It walks back and then forward, so that the newest too is read from the history's own row.
    """
    try:
        back = _walk_until(_OLDEST, undo, raised)
    except raised as error:
        if _EMPTY in str(error):
            return []
        raise
    return [back[-1] if back else head, *_walk_until(_NEWEST, redo, raised)]


def _walk_until(end: re.Pattern[str], step: Callable[[], T], raised: type[Exception]) -> list[T]:
    """Repeat a step until it raises with the message `end`, and return what each step gave."""
    passed = []
    while True:
        try:
            passed.append(step())
        except raised as error:
            if end.search(str(error)):
                return passed
            raise
