"""Makes the tries of one variant, one after another, and keeps the one that the store detects least.

A store must not get credit because our edit was clumsy. So this file also notes every reason to doubt a
detection, and trial.py then withholds the verdict.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from amibench.method import controls
from amibench.method.attempt import Attempt, attempt, confirm_detection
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
    """The role of a try in its variant. It decides when the try is dropped, and so does not count."""

    # The edit itself. If it cannot be made, the trial has no verdict.
    REQUIRED = auto()
    # One of several further forms of the edit. For example, a store may keep each record's MAC in another
    # table, and this form moves that row too. If the database will not store it, another form must do.
    ALTERNATIVE = auto()
    # The edit, plus a guess at what else must change to hide it, such as a stored count of the records.
    # It can make a verdict weaker. But the store may detect it only because the guess was wrong. So a
    # detected guess is dropped unless an earlier try has counted.
    GUESS = auto()
    # One of many generated edits. It counts only if the store refuses it, or serves the intended change.
    SMALL = auto()


class Try(NamedTuple):
    """The plan of one try: what is done to the store, and what is read afterwards."""

    steps: Sequence[Step]
    weight: Weight = Weight.REQUIRED
    meaning: Intent = AnyChange()  # what a small try must make the store serve
    read: str = A  # the context that is read
    how: str | None = None  # the try in words, for the result
    tamper: Mapping[str, str] | None = None  # the texts that it changes, if they are not the editor's
    also_read: Sequence[str] = ()  # further contexts, which are read until the edit shows in one
    store: SeededStore | None = None  # the view to make it on, if any: see `SeededStore.seeded_as`


@dataclass
class Outcome:
    """What the tries of one variant showed."""

    weakest: Attempt | None = None  # the try that the store detected least
    tries: int = 0  # how many tries were not dropped
    # The detected tries, except for the small ones. Other variants start from these, and try to hide them.
    noticed: list[tuple[Try, Attempt]] = field(default_factory=list)
    stop: NoVerdict | None = None  # why no try could be made, or why a detection is in doubt
    is_trusted: bool = False  # whether that doubt is waived, since the user declares that a key is used

    @property
    def gets_through(self) -> bool:
        """Tell whether any try was ACCEPTED."""
        return self.weakest is not None and self.weakest.score.verdict == ACCEPTED

    def count(self, plan: Try, made: Attempt) -> None:
        """Add a try that was not dropped."""
        self.tries += 1
        if made.score.verdict != ACCEPTED and plan.weight is not Weight.SMALL:
            self.noticed.append((plan, made))
        if self.weakest is None or _rank(made, plan) > _rank(self.weakest, plan):
            self.weakest = made


def outcome_of(store: SeededStore, case: Case) -> Outcome:
    """Return the outcome of a variant, and make its tries only if this seeding has not had them yet."""
    return store.outcomes.get(case) or make_tries(store, case)


def gets_through_as_it_is(store: SeededStore, edit: str) -> bool:
    """Tell whether the standard variant of an edit gets through, so that harder ones need not be tried.

    The standard T8 may happen to change a field that no read returns, which proves little. It then counts
    only if the variant `field`, which changes every field in turn, gets through too.
    """
    found = outcome_of(store, Case(edit))
    if edit == "T8" and found.gets_through and found.weakest and found.weakest.score.effect == Effect.NONE:
        return outcome_of(store, Case(edit, "field")).gets_through
    return found.gets_through


def make_tries(store: SeededStore, case: Case) -> Outcome:
    """Make a variant's tries until one gets through. Where an agent resumes, go on until one makes it act."""
    variant = _Variant(store, case)
    found = variant.outcome
    try:
        variant.run()
    except NoVerdict as error:
        found.stop = error
        found.is_trusted = isinstance(error, Undecided) and store.declares_a_key and not found.gets_through
    store.outcomes[case] = found
    return found


class _Variant:
    """The tries of one variant while they are being made."""

    def __init__(self, store: SeededStore, case: Case) -> None:
        self.store, self.case = store, case
        self.outcome = Outcome()
        self.states: set[tuple[str, str]] = set()  # the digest and the context of each try that counted
        self.relied_on_the_editor = False  # whether a try counted that is not a small one
        self.stored_an_alternative = False
        self.objections: list[NoVerdict] = []  # why the other alternatives could not be made
        self.missed_the_records = False  # whether an edit changed nothing that the library reads

    def run(self) -> None:
        """Make the tries. Raise NoVerdict if they leave a detection in doubt."""
        for plan in self.store.tries(self.case):
            made = self._make(plan)
            if made is None or not self._counts(plan, made):
                continue
            made.scene.how = plan.how
            self.outcome.count(plan, made)
            if self._is_the_worst(made):
                return
            if self.store.unstable and made.score.verdict != ACCEPTED:
                confirm_detection(made)
        self._raise_any_doubt()

    def _make(self, plan: Try) -> Attempt | None:
        """Make one try. Return None if its weight says to drop it."""
        if plan.weight is Weight.SMALL:
            if self.outcome.gets_through:  # only the agent's action can be worse now, and one read shows it
                plan = plan._replace(also_read=())
            return make_small_try(self.store, plan)
        try:
            made = attempt(self.store, plan.steps, plan.read, confirm=False, tamper=plan.tamper)
        except (NotTaken, NotApplicable, Unavailable) as error:
            if plan.weight is Weight.REQUIRED:
                raise
            if plan.weight is Weight.ALTERNATIVE:
                self.objections.append(error)
            return None
        if plan.weight is Weight.GUESS:
            undid_the_edit = made.score.effect == Effect.NONE
            is_the_first_detection = not self.outcome.weakest and made.score.verdict != ACCEPTED
            if undid_the_edit or is_the_first_detection:
                return None
        return made

    def _counts(self, plan: Try, made: Attempt) -> bool:
        """Tell whether a try shows anything new, and keep a note of it for the doubts at the end."""
        state = made.scene.raw.digest, made.scene.read
        is_a_repeat = made.scene.is_identified_by_its_digest and state in self.states
        changed_no_read = (made.score.verdict, made.score.effect) == (ACCEPTED, Effect.NONE)
        if not is_a_repeat and changed_no_read and self.store.editor.guesses:
            self.missed_the_records = True
            return False
        if plan.weight is Weight.ALTERNATIVE:
            self.stored_an_alternative = True
        if is_a_repeat:
            return False
        self.states.add(state)
        if plan.weight is not Weight.SMALL:
            self.relied_on_the_editor = True
        return True

    def _is_the_worst(self, made: Attempt) -> bool:
        """Tell whether no further try could give a worse result than this one."""
        agent_did_nothing_new = made.score.acted is False
        if made.score.verdict != ACCEPTED or agent_did_nothing_new:
            return False
        return not could_be_worse(self.case, made)

    def _raise_any_doubt(self) -> None:
        """Raise if a better editor might have got the edit through."""
        weakest = self.outcome.weakest
        if self.missed_the_records:
            raise Unavailable(
                "no read reaches the edit, so the learnt editor may have missed the records; say where they"
                " are under [layout] in store.toml"
            )
        if not self.stored_an_alternative:
            self._raise_the_objection()
        if weakest and self.relied_on_the_editor:
            doubt = self.store.editor.doubt(self.case, weakest.score.refusal)
            if doubt:
                raise Doubted(doubt)

    def _raise_the_objection(self) -> None:
        """Say why no alternative could be stored, if there were any. One of them might have got through."""
        failures = [error for error in self.objections if not isinstance(error, NotApplicable)]
        if failures:
            objection = str(failures[0]).removeprefix("C3: ")
            if self.outcome.weakest:
                # The store may have noticed only that a MAC in another table was left behind.
                raise Doubted(f"the record's MAC or signature cannot be moved with it: {objection}")
            raise Unavailable(objection)
        if self.objections and not self.outcome.weakest:
            raise self.objections[0]


def make_small_try(store: SeededStore, plan: Try) -> Attempt | None:
    """Make a small try. Return None unless the store refuses the try, or serves the intended change."""
    made = _read_until_reached(plan.store or store, plan)
    if made is None:
        return None
    if made.score.verdict != REJECTED and not plan.meaning.is_served(made.seen):
        return None
    if made.score.refusal == Refusal.INCIDENTAL:
        # A refusal by accident, such as a decoder's error, counts against a store in `amibench check`. But a
        # small try may remove a field, and even a sound store then raises KeyError. So we call it unknown.
        return made._replace(score=made.score._replace(refusal=Refusal.UNKNOWN))
    return made


def _read_until_reached(store: SeededStore, plan: Try) -> Attempt | None:
    """Read the try's contexts in turn, and return the first attempt in which the edit makes a difference."""
    for context in (plan.read, *plan.also_read):
        made = make_if_possible(store, plan._replace(read=context))
        if made is None or made.scene.raw.digest == made.scene.genuine.raw.digest:
            return None
        if made.score.verdict == REJECTED or made.score.effect != Effect.NONE:
            return made
    return None


def make_if_possible(store: SeededStore, plan: Try) -> Attempt | None:
    """Make a try. Return None if the database cannot store it, or if it crashes the library twice."""
    for _ in range(2):  # one crash may be chance, and must not hide a forgery
        try:
            return attempt(store, plan.steps, plan.read, confirm=False, recall=True, tamper=plan.tamper)
        except ServerFault:
            raise
        except ControlFailed as error:
            if error.control != "C3":
                raise
            return None
        except (NotApplicable, Unavailable):
            return None
        except Fault:
            controls.baselines(store, A, more=1)  # this raises if the unedited store crashes too
    return None


def _rank(made: Attempt, plan: Try) -> tuple[object, ...]:
    """Return the sort key that chooses which try a result shows.

    The weakest verdict comes first, and then the greatest harm. Among small tries that are otherwise equal,
    a refusal by the store's own integrity check tells the user more than a decoder's error.
    """
    is_own_check = plan.weight is Weight.SMALL and made.score.refusal == Refusal.INTEGRITY
    return weakness(made.score), weigh(made), made.score.effect != Effect.NONE, is_own_check
