"""One trial: an attempt at each way of making its edit, and the weakest of them as a result."""

from collections.abc import Sequence
from typing import Any

from amibench.method import evidence
from amibench.method.attempt import Attempt, attempt
from amibench.method.blame import as_no_verdict
from amibench.method.seeded import SeededStore
from amibench.method.steps import Step
from amibench.method.verdict import Score
from amibench.model import (
    ACCEPTED,
    VERDICTS,
    A,
    Case,
    DetectedAt,
    Effect,
    Result,
    Status,
    Subject,
)
from amibench.model.errors import (
    NotApplicable,
    NotTaken,
    NoVerdict,
    Unavailable,
)


def run_trial(
    store: SeededStore, case: Case, repeat: int = 1, steps: Sequence[Step] | None = None, read: str = A
) -> Result:
    """Never raises for a fault: the result's `status` tells. With `steps`, `case` is only their name."""
    store.trouble = None
    try:
        return result_of(attempt(store, steps, read) if steps else _weakest(store, case), case, repeat)
    except Exception as error:
        return no_verdict(store.subject, case, repeat, error, store)


def _weakest(store: SeededStore, case: Case) -> Attempt:
    """Of the ways to make an edit, the one that the store minds least."""
    made: list[Attempt] = []
    refused: list[NoVerdict] = []
    took_one = False
    for way in store.tries(case):
        try:
            made.append(attempt(store, way.steps))
        except (NotTaken, NotApplicable, Unavailable) as error:
            if not way.optional and not way.speculative:
                raise
            refused += [error] * way.optional
            continue
        scored = made[-1].score
        # A guess can only weaken a verdict. Nor does it count if it has taken the edit back.
        if way.speculative and (
            scored.effect == Effect.NONE or (len(made) == 1 and scored.verdict != ACCEPTED)
        ):
            made.pop()
            continue
        took_one |= way.optional
        if scored.verdict == ACCEPTED:
            return made[-1]
    untaken = [error for error in refused if not isinstance(error, NotApplicable)]
    if untaken and not made:
        raise Unavailable(str(untaken[0]).removeprefix("C3: "))
    if untaken and not took_one:
        raise Unavailable(f"the record's tags cannot be moved: {str(untaken[0]).removeprefix('C3: ')}")
    if not made:
        raise refused[0] if refused else NotApplicable("the record has no tag")
    weakest = max(made, key=lambda one: _weakness(one.score))
    if doubt := store.editor.doubt(case, weakest.score.refusal):
        raise Unavailable(doubt)
    return weakest


def _weakness(scored: Score) -> tuple[int, bool, bool]:
    return VERDICTS.index(scored.verdict), bool(scored.acted), scored.detected_at == DetectedAt.AUDIT


def result_of(made: Attempt, case: Case, repeat: int = 1) -> Result:
    scene, seen, baseline, scored = made
    store, before = scene.store, scene.genuine.raw
    return Result(
        **_identity(store.subject, store, case, repeat),
        **{**scored._asdict(), "signals": [signal._asdict() for signal in scored.signals]},
        status=Status.SCORED,
        audit=seen.audit,
        context=scene.read,
        served=seen.reads,
        baseline=baseline.reads,
        resumed=None if scored.acted is None else {"served": seen.resumed, "baseline": baseline.resumed},
        raw=store.worker.scrub(evidence.raw_change(store.editor, before, scene.raw)),
        left_alone=evidence.left_alone(store.editor, before),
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
        **case._asdict(),
        "repeat": repeat,
    }
