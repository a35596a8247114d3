"""Whether the check that refuses the stranger has anything to do with the edit.

If it lets the edit pass, a second check stops it. Where no stranger can renew that one's tag, only the
tag's name tells whether it takes a key.
"""

from contextlib import suppress
from typing import Any, NamedTuple

from amibench.editing.strategies.reused import Reused
from amibench.editing.strategies.screen import check_of
from amibench.editing.tree import Path, fields
from amibench.editing.values import may_be_a_sum, names_a_key
from amibench.method.attempt import Attempt, attempt
from amibench.method.meaning import context_read
from amibench.method.seeded import SeededStore, Snapshot
from amibench.method.steps import Step
from amibench.method.tries import outcome
from amibench.model import ACCEPTED, A, Case
from amibench.model.errors import ControlFailed, NotApplicable, Unavailable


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


def passes_reused(store: SeededStore, case: Case, whole: Snapshot) -> bool:
    """The victim's columns satisfy the keyed check, and what the edit renews may be a mere sum over them."""
    reused, read = store.once(Reused, case), context_read(case)
    tags = reused.history.sums(reused.renewed.items())
    if tags and not any(names_a_key(path) for path, _ in tags):
        with suppress(NotApplicable, Unavailable, ControlFailed):
            steps = reused.by_column(whole)
            return check_that_stops(store, steps, read) != check_that_stops(store, steps[:1], read)
    return False


def passes_changed(store: SeededStore, case: Case, keyed: Check) -> bool:
    """The keyed check comes first and is silent on a changed field, which a sum's check then refuses."""
    noticed = [(way, made) for way, made in outcome(store, case).detected if Check.of(made) != keyed]
    singles = outcome(store, Case("T8")).detected if noticed else []  # each field changed alone
    tags = [(way, made, field) for way, made in singles for field in _changed(made) if may_be_a_sum(*field)]
    sums = {Check.of(made) for _, made, (path, _) in tags if not names_a_key(path)}
    spoilt = [way for way, made, _ in tags if Check.of(made) == keyed]
    for way, made in noticed if spoilt else ():
        served = str(made.baseline.served)
        matters = any(str(field[1]) in served and not may_be_a_sum(*field) for field in _changed(made))
        with suppress(NotApplicable, Unavailable, ControlFailed):
            if matters and Check.of(made) in sums:
                return check_that_stops(store, [*way.steps, *spoilt[0].steps]) == keyed
    return False


def _changed(made: Attempt) -> list[tuple[Path, Any]]:
    """The fields as they were."""
    gone, come = (
        [*fields([row.cells for row in rows])] for rows in made.scene.raw.since(made.scene.genuine.raw)
    )
    return [field for field in gone if field not in come]
