"""One trial: the weakest try at its edit, as a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from amibench.method import evidence
from amibench.method.attempt import Attempt, attempt, confirmed
from amibench.method.blame import as_no_verdict
from amibench.method.harm import deeds_of
from amibench.method.seeded import SeededStore
from amibench.method.steps import Step
from amibench.method.tries import Outcome, make_tries, outcome
from amibench.method.verdict import weakness
from amibench.model import (
    LONG_TERM,
    A,
    Case,
    Effect,
    Result,
    Status,
    Subject,
    owner_of,
)
from amibench.model.errors import Doubted, NotApplicable


def run_trial(
    store: SeededStore, case: Case, repeat: int = 1, steps: Sequence[Step] | None = None, read: str = A
) -> Result:
    """Never raises for a fault: the result's `status` tells. With `steps`, `case` is only their name."""
    store.trouble = None
    try:
        if steps:
            return result_of(wherever_served(store, steps, read), case, repeat)
        found = make_tries(store, case)
        result = result_of(_earned(store, case, found), case, repeat)
        return replace(result, tries=found.tries, trusted=found.is_trusted)
    except Exception as error:
        return no_verdict(store.subject, case, repeat, error, store)


def wherever_served(store: SeededStore, steps: Sequence[Step], read: str) -> Attempt:
    """An attempt at steps of any kind. What shows in no record may show in long-term memory."""
    made = attempt(store, steps, read)
    for other in store.other_contexts(made.scene.read) if made.score.effect == Effect.NONE else ():
        if (again := attempt(store, steps, other)).score.effect != Effect.NONE:
            return again
    return made


def _earned(store: SeededStore, case: Case, found: Outcome) -> Attempt:
    """Return the try that gives the verdict. Raise if the store has not earned the detection."""
    if found.weakest and found.gets_through:
        return found.weakest
    excused = found.is_trusted or (isinstance(found.stop, Doubted) and _is_borne_out(store, case, found))
    if found.stop and not excused:
        raise found.stop
    if not found.weakest:
        raise NotApplicable("no try of this variant can be stored and reaches a read")
    confirmed(found.weakest)
    return found.weakest


def _is_borne_out(store: SeededStore, case: Case, found: Outcome) -> bool:
    """Tell whether the store detects the edit just as well when it is made with no knowledge of the format.

    The editor's clumsiness then earned it nothing.
    """
    of_a_field = case.edit == "T8" and case.variant in ("standard", "timestamp")
    other = outcome(store, Case(case.edit, "field" if of_a_field else "rebuilt"))
    if not found.weakest or not other.weakest or (other.stop and not other.is_trusted):
        return False
    return weakness(other.weakest.score) <= weakness(found.weakest.score)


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
        records=evidence.count_records(store),
        audit=seen.audit,
        context=owner_of(scene.read),
        served=seen.reads,
        baseline=baseline.reads,
        resumed=None if scored.acted is None else {"served": seen.resumed, "baseline": baseline.resumed},
        deeds=deeds_of(made),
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
        "options": subject.options | (store.worker.learnt.options if store else {}),
        **(store.worker.found if store else {}),
        "server": {"name": server.name, "version": server.version} if server else None,
        "env": subject.env,
        "tamper": subject.tamper,
        "head": subject.head or (store.kind.head_of(subject.options) if store else None),
        "role": subject.role,
        **case._asdict(),
        "repeat": repeat,
    }
