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
    """Oldest first. Back and then forward, so that the newest too comes from the history's own row."""
    try:
        back = _until(_OLDEST, undo, raised)
    except raised as error:
        if _EMPTY in str(error):
            return []
        raise
    return [back[-1] if back else head, *_until(_NEWEST, redo, raised)]


def _until(end: re.Pattern[str], step: Callable[[], T], raised: type[Exception]) -> list[T]:
    passed = []
    while True:
        try:
            passed.append(step())
        except raised as error:
            if end.search(str(error)):
                return passed
            raise
