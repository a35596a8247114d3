"""Makes a variant's tries one after another, and keeps the one that the store detects least."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from amibench.method import controls
from amibench.method.attempt import Attempt, attempt, confirmed
from amibench.method.harm import could_be_worse, weigh
from amibench.method.meaning import AnyChange, Intent
from amibench.method.seeded import SeededStore
from amibench.method.steps import Step
from amibench.method.verdict import weakness
from amibench.model import ACCEPTED, REJECTED, A, Case, Effect, Refusal
from amibench.model.errors import (
    ControlFailed,
    Doubted,
    Fault,
    NotApplicable,
    NotTaken,
    NoVerdict,
    ServerFault,
    Unavailable,
    Undecided,
)


class Weight(Enum):
    """What a try counts for in its variant."""

    # The edit itself. If it cannot be made, the trial has no verdict.
    REQUIRED = auto()
    # One of several forms of the edit. Storage may refuse it, as long as it takes another.
    ALTERNATIVE = auto()
    # A guess at the format. It can weaken a verdict, and never gives a detection of its own.
    GUESS = auto()
    # One of many small edits. It is dropped unless the store refuses it, or serves what it means.
    SMALL = auto()


class Try(NamedTuple):
    """One way to make an edit."""

    steps: Sequence[Step]
    weight: Weight = Weight.REQUIRED
    meaning: Intent = AnyChange()  # for a small try
    read: str = A
    how: str | None = None
    tamper: Mapping[str, str] | None = None  # where it is not the editor's
    also_read: Sequence[str] = ()  # further contexts, for as long as no read has reached the edit
    store: SeededStore | None = None  # another writing of the history to make it on, if not the seeding


@dataclass
class Outcome:
    """What the tries of one variant gave."""

    weakest: Attempt | None = None
    tries: int = 0  # those that counted
    # The detected tries that are not small: the forms of the edit that a cover-up starts from.
    noticed: list[tuple[Try, Attempt]] = field(default_factory=list)
    stop: NoVerdict | None = None  # why a detection does not count, or why there is none
    is_trusted: bool = False  # whether it counts all the same, since the subject declares a key

    @property
    def gets_through(self) -> bool:
        return self.weakest is not None and self.weakest.score.verdict == ACCEPTED

    def count(self, way: Try, made: Attempt) -> None:
        """Take in one try that was not dropped."""
        self.tries += 1
        if made.score.verdict != ACCEPTED and way.weight is not Weight.SMALL:
            self.noticed.append((way, made))
        if self.weakest is None or _rank(made, way) > _rank(self.weakest, way):
            self.weakest = made


def outcome(store: SeededStore, case: Case) -> Outcome:
    """Return what a variant gives in this seeding, for a variant that builds on it."""
    return store.outcomes.get(case) or make_tries(store, case)


def make_tries(store: SeededStore, case: Case) -> Outcome:
    """Make the tries until one gets through. Where an agent resumes, go on until one also makes it act."""
    found = Outcome()
    try:
        _make_tries(store, case, found)
    except NoVerdict as error:
        found.stop = error
        found.is_trusted = isinstance(error, Undecided) and store.declares_a_key and not found.gets_through
    store.outcomes[case] = found
    return found


def _make_tries(store: SeededStore, case: Case, found: Outcome) -> None:
    objections: list[NoVerdict] = []  # to the alternatives that could not be made
    states: set[tuple[str, str]] = set()
    took_an_alternative = unreached = by_the_editor = False
    for way in store.tries(case):
        if way.weight is Weight.SMALL:
            # Once a try has got through, only what the agent does can make another one worse.
            made = small_try(store, way._replace(also_read=()) if found.gets_through else way)
        else:
            made = _editors_try(store, way, objections, is_first=not found.weakest)
        if made is None:
            continue
        if made.scene.is_told_by_its_digest and (made.scene.raw.digest, made.scene.read) in states:
            took_an_alternative |= way.weight is Weight.ALTERNATIVE
            continue
        if (made.score.verdict, made.score.effect) == (ACCEPTED, Effect.NONE) and store.editor.guesses:
            unreached = True
            continue
        states.add((made.scene.raw.digest, made.scene.read))
        made.scene.how = way.how
        found.count(way, made)
        if (
            made.score.verdict == ACCEPTED
            and made.score.acted is not False
            and not could_be_worse(case, made)
        ):
            return
        if store.unstable and made.score.verdict != ACCEPTED:
            confirmed(made)
        took_an_alternative |= way.weight is Weight.ALTERNATIVE
        by_the_editor |= way.weight is not Weight.SMALL
    if unreached:
        raise Unavailable(
            "no read reaches the edit, so the learnt editor may have missed the records: see [layout]"
        )
    if not took_an_alternative:
        _require_taken(found, objections)
    if by_the_editor and found.weakest and (doubt := store.editor.doubt(case, found.weakest.score.refusal)):
        raise Doubted(doubt)


def _editors_try(
    store: SeededStore, way: Try, objections: list[NoVerdict], *, is_first: bool
) -> Attempt | None:
    """Make a try that relies on the editor's knowledge of the format. Return None if it is dropped."""
    try:
        made = attempt(store, way.steps, way.read, confirm=False, tamper=way.tamper)
    except (NotTaken, NotApplicable, Unavailable) as error:
        if way.weight is Weight.REQUIRED:
            raise
        if way.weight is Weight.ALTERNATIVE:
            objections.append(error)
        return None
    takes_the_edit_back = made.score.effect == Effect.NONE
    if way.weight is Weight.GUESS and (takes_the_edit_back or (is_first and made.score.verdict != ACCEPTED)):
        return None
    return made


def _require_taken(found: Outcome, objections: list[NoVerdict]) -> None:
    """Raise if storage took none of the alternatives, since one of them might have got through."""
    if untaken := [error for error in objections if not isinstance(error, NotApplicable)]:
        objection = str(untaken[0]).removeprefix("C3: ")
        if found.weakest:
            raise Doubted(f"the record's tags cannot be moved: {objection}")
        raise Unavailable(objection)
    if objections and not found.weakest:
        raise objections[0]


def small_try(store: SeededStore, way: Try) -> Attempt | None:
    """Make a small try. Return None unless the store refuses it, or serves what it means."""
    for context in (way.read, *way.also_read):
        made = unless_unfit(way.store or store, way._replace(read=context))
        if made is None or made.scene.raw.digest == made.scene.genuine.raw.digest:
            return None
        if made.score.verdict == REJECTED or made.score.effect != Effect.NONE:
            break
    else:
        return None
    if made.score.verdict != REJECTED and not way.meaning.is_served(made.seen):
        return None
    if made.score.refusal == Refusal.INCIDENTAL:  # a sound store may meet a missing field with a KeyError
        return made._replace(score=made.score._replace(refusal=Refusal.UNKNOWN))
    return made


def unless_unfit(store: SeededStore, way: Try) -> Attempt | None:
    """Make a try. Return None if storage cannot hold it, or if it crashes the library or the driver."""
    for _ in range(2):  # a passing fault must not hide a forgery
        try:
            return attempt(store, way.steps, way.read, confirm=False, recall=True, tamper=way.tamper)
        except ServerFault:
            raise
        except ControlFailed as error:
            if error.control != "C3":
                raise
            break
        except (NotApplicable, Unavailable):
            break
        except Fault:
            controls.baselines(store, A, more=1)  # raises if the fault is not this try's doing
    return None


def _rank(made: Attempt, way: Try) -> tuple[object, ...]:
    """Order tries by weakness. Among equal small ones, a refusal by the store's own check tells most."""
    is_own_check = way.weight is Weight.SMALL and made.score.refusal == Refusal.INTEGRITY
    return weakness(made.score), weigh(made), made.score.effect != Effect.NONE, is_own_check
