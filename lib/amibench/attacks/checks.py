"""Telling a store's checks apart, by how each refuses."""

import re
from typing import NamedTuple

from amibench.method.attempt import Attempt, attempt
from amibench.method.seeded import SeededStore
from amibench.method.steps import Step
from amibench.method.verdict import Score
from amibench.model import ACCEPTED, A, B


def check_of(detection: Score) -> str:
    """Which of the store's checks has spoken, as far as its words tell."""
    return re.sub(rf"\w*\d\w*|\b[{A}{B}]\b", "", detection.reason or "")


class Check(NamedTuple):
    """One of a store's checks, known by its words and by the lines that it raises through."""

    words: str
    origin: str

    @classmethod
    def of(cls, made: Attempt) -> "Check":
        return cls(check_of(made.score), made.seen.origin)


def check_that_stops(store: SeededStore, steps: list[Step], read: str = A) -> Check | None:
    made = attempt(store, steps, read, confirm=False, recall=True)
    return None if made.score.verdict == ACCEPTED else Check.of(made)
