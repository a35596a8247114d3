"""Of the ways to make an edit, the one that the store minds least."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from amibench.method.attempt import Attempt, attempt, confirmed
from amibench.method.meaning import Intent
from amibench.method.seeded import SeededStore
from amibench.method.steps import Step
from amibench.method.verdict import weakness
from amibench.model import ACCEPTED, BLIND, REJECTED, A, Case, Effect, Refusal
from amibench.model.errors import ControlFailed, NotApplicable, NotTaken, NoVerdict, Unavailable, Unwritable


class Try(NamedTuple):
    """One way to make an edit."""

    steps: Sequence[Step]
    optional: bool = False  # storage may refuse it, as long as it takes one of the optional ways
    speculative: bool = False  # a guess at the format: it can weaken a verdict, and never gives a detection
    meaning: Intent | None = None  # made blindly: it is dropped unless it is refused, or this is served
    read: str = A
    how: str | None = None
    tamper: Mapping[str, str] | None = None  # where it is not the editor's
    recall: bool = True  # whether a blind try may reuse the read of a store with the same content


class Outcome(NamedTuple):
    weakest: Attempt | NoVerdict
    detected: list[tuple[Try, Attempt]]

    @property
    def gets_through(self) -> bool:
        return isinstance(self.weakest, Attempt) and self.weakest.score.verdict == ACCEPTED


def outcome(store: SeededStore, case: Case) -> Outcome:
    """What an edit gives in this seeding. It is made when first asked for, by its trial or by another."""
    if case not in store.outcomes:
        detected: list[tuple[Try, Attempt]] = []
        try:
            store.outcomes[case] = Outcome(_weakest(store, case, detected), detected)
        except NoVerdict as error:
            store.outcomes[case] = Outcome(error, detected)
    return store.outcomes[case]


def _weakest(store: SeededStore, case: Case, detected: list[tuple[Try, Attempt]]) -> Attempt:
    made: list[Attempt] = []
    refused: list[NoVerdict] = []
    blind, took_one, unreached = case.variant in BLIND, False, False
    for way in store.tries(case):
        recall = blind and way.recall
        try:
            one = attempt(store, way.steps, way.read, confirm=False, recall=recall, tamper=way.tamper)
        except (ControlFailed, NotApplicable, Unavailable) as error:
            dropped = bool(way.meaning) or way.optional or way.speculative
            if isinstance(error, ControlFailed) and not isinstance(error, NotTaken):
                dropped = bool(way.meaning) and error.control == "C3"
            if not dropped:
                raise
            refused += [error] * way.optional
            continue
        one.scene.how, scored = way.how, one.score
        if way.meaning and scored.verdict != REJECTED and not way.meaning.is_served(one.seen):
            continue
        # Nor does a guess count if it has taken the edit back.
        if way.speculative and (scored.effect == Effect.NONE or (not made and scored.verdict != ACCEPTED)):
            continue
        if scored.verdict == ACCEPTED:
            if scored.effect != Effect.NONE or not store.editor.guesses:
                return one
            unreached = True
            continue
        if store.unstable or not (blind or scored.reason in (other.score.reason for other in made)):
            confirmed(one)
        made.append(one)
        detected.append((way, one))
        took_one |= way.optional
    if unreached:
        raise Unavailable(
            "no read reaches the edit, so the learnt editor may have missed the records: see [layout]"
        )
    return _blind(made, case) if blind else _careful(store, case, made, refused, took_one)


def _blind(made: list[Attempt], case: Case) -> Attempt:
    if not made:
        raise (
            Unwritable if case.variant == "rebuilt" else NotApplicable("nothing can be stripped off the edit")
        )
    one = max(made, key=lambda one: (weakness(one.score), one.score.refusal == Refusal.INTEGRITY))
    confirmed(one)
    # A sound store may well meet a missing field with a KeyError.
    by_accident = one.score.refusal == Refusal.INCIDENTAL
    return one._replace(score=one.score._replace(refusal=Refusal.UNKNOWN)) if by_accident else one


def _careful(
    store: SeededStore, case: Case, made: list[Attempt], refused: list[NoVerdict], took_one: bool
) -> Attempt:
    """A detection stands only if the editor could make the edit as well as it should."""
    if untaken := [error for error in refused if not isinstance(error, NotApplicable)]:
        objection = str(untaken[0]).removeprefix("C3: ")
        if not took_one:
            raise Unavailable(f"the record's tags cannot be moved: {objection}" if made else objection)
    if not made:
        raise refused[0] if refused else NotApplicable("there is no way to make this edit")
    one = max(made, key=lambda one: weakness(one.score))
    if doubt := store.editor.doubt(case, one.score.refusal):
        raise Unavailable(doubt)
    return one
