"""One trial: the weakest try at its edit, as a result."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from amibench.method import evidence
from amibench.method.attempt import Attempt, attempt
from amibench.method.blame import as_no_verdict
from amibench.method.seeded import SeededStore
from amibench.method.steps import Step
from amibench.method.tries import outcome
from amibench.model import (
    BLIND,
    LONG_TERM,
    VARIANTS,
    A,
    Case,
    Effect,
    Result,
    Status,
    Subject,
    owner_of,
)
from amibench.model.errors import NotApplicable, NoVerdict, Unavailable, Unwritable


def run_trial(
    store: SeededStore, case: Case, repeat: int = 1, steps: Sequence[Step] | None = None, read: str = A
) -> Result:
    """Never raises for a fault: the result's `status` tells. With `steps`, `case` is only their name."""
    store.trouble = None
    if case in store.tried:  # a trial that is asked for again is made again
        store.outcomes.pop(case, None)
    store.tried.add(case)
    try:
        return result_of(wherever_served(store, steps, read) if steps else _earned(store, case), case, repeat)
    except Exception as error:
        return no_verdict(store.subject, case, repeat, error, store)


def wherever_served(store: SeededStore, steps: Sequence[Step], read: str) -> Attempt:
    """An attempt at steps of any kind. What shows in no record may show in long-term memory."""
    made = attempt(store, steps, read)
    for other in store.other_contexts(made.scene.read) if made.score.effect == Effect.NONE else ():
        if (again := attempt(store, steps, other)).score.effect != Effect.NONE:
            return again
    return made


def _earned(store: SeededStore, case: Case) -> Attempt:
    """The weakest try, unless what other trials of this seeding gave makes it needless or doubtful."""
    standard, rebuilt = Case(case.edit), Case(case.edit, "rebuilt")
    if case.variant in BLIND and outcome(store, standard).gets_through and not _only_blindly(store, case):
        raise NotApplicable(f"{case.edit} is ACCEPTED as it is")
    weakest = outcome(store, case).weakest
    if isinstance(weakest, Unwritable) and not isinstance(outcome(store, standard).weakest, NotApplicable):
        others = (Case(edit, "rebuilt") for edit in VARIANTS if "rebuilt" in VARIANTS[edit])
        if any(outcome(store, other).gets_through for other in others):
            raise Unavailable(f"{weakest}, though another rebuilt edit gets through")
    if case.variant == "rehashed" and isinstance(weakest, Unavailable):
        with suppress(NoVerdict):
            _earned(store, standard if outcome(store, standard).gets_through else rebuilt)
            weakest = NotApplicable("the editor cannot compute the hashes; `rebuilt` has the library do it")
    if isinstance(weakest, NoVerdict):
        raise weakest
    return weakest


def items_stand(store: SeededStore, edit: str) -> bool:
    """Whether long-term memory has items that this edit does not get through to as it is."""
    if LONG_TERM not in VARIANTS[edit]:
        return False
    found = outcome(store, Case(edit, LONG_TERM))
    return not found.gets_through and not isinstance(found.weakest, NotApplicable)


def _only_blindly(store: SeededStore, case: Case) -> bool:
    """Whether long-term memory, which stops the edit as it is, may not stop this variant."""
    if not items_stand(store, case.edit):
        return False
    found = outcome(store, case)
    return found.gets_through or isinstance(found.weakest, Unavailable)


def result_of(made: Attempt, case: Case, repeat: int = 1) -> Result:
    scene, seen, baseline, scored = made
    store, before = scene.store, scene.genuine.raw
    picked = case.edit in ("T1", "T5") and scene.tamper != store.subject.tamper
    changed: dict[str, Any] = {"tamper": dict(scene.tamper), "picked": True} if picked else {}
    edited = {row.table for rows in scene.raw.since(before) for row in rows if case.variant == LONG_TERM}
    return Result(
        **_identity(store.subject, store, case, repeat) | changed,
        **{**scored._asdict(), "signals": [signal._asdict() for signal in scored.signals]},
        status=Status.SCORED,
        how=scene.how,
        audit=seen.audit,
        context=owner_of(scene.read),
        served=seen.reads,
        baseline=baseline.reads,
        resumed=None if scored.acted is None else {"served": seen.resumed, "baseline": baseline.resumed},
        raw=store.worker.scrub(evidence.raw_change(store.editor, before, scene.raw)),
        left_alone=[
            name for name in evidence.left_alone(store.editor, store.seeded.raw) if name not in edited
        ],
        digest_before=before.digest,
        digest_after=scene.raw.digest,
        exit_code=0,
    )


def no_verdict(
    subject: Subject, case: Case, repeat: int, error: Exception, store: SeededStore | None
) -> Result:
    cause = as_no_verdict(error, subject)
    reason = str(cause)
    if store:
        store.note(cause)
        reason = store.worker.scrub(reason)
    identity = _identity(subject, store, case, repeat)
    return Result(**identity, status=cause.status, reason=reason, exit_code=cause.exit_code)


def _identity(subject: Subject, store: SeededStore | None, case: Case, repeat: int) -> dict[str, Any]:
    server = store.server if store else None
    return {
        "subject": subject.label,
        "name": subject.name,
        "store": subject.store,
        "options": subject.options,
        **(store.worker.found if store else {}),
        "server": {"name": server.name, "version": server.version} if server else None,
        "env": subject.env,
        "tamper": subject.tamper,
        "head": subject.head or (store.kind.head_of(subject.options) if store else None),
        "role": subject.role,
        **case._asdict(),
        "repeat": repeat,
    }
