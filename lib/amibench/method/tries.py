"""The ways in which each edit is made, as steps. The weakest verdict among them stands."""

from collections.abc import Iterator
from typing import NamedTuple

from amibench.method.seeded import SeededStore
from amibench.method.steps import Edit, PutBack, Rehash, Step, Write
from amibench.model import Case


class Try(NamedTuple):
    steps: list[Step]
    optional: bool = False  # storage may refuse it, and the others still count


def tries_of(store: SeededStore, case: Case) -> Iterator[Try]:
    if case.edit in ("T9", "T10"):
        yield Try([Write("append" if case.edit == "T9" else "erase"), PutBack()])
    elif case.variant == "rehashed":
        yield Try([Edit(case), Rehash()])
    elif case.variant != "stripped":
        yield Try([Edit(case)])
