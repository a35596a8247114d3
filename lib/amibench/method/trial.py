"""One trial: restore, apply steps, observe in a new process, score."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amibench.method import controls, evidence
from amibench.method.seeded import SeededStore
from amibench.method.signals import could_be_noise
from amibench.method.steps import Scene, Step, steps_of
from amibench.method.verdict import Score, score
from amibench.model import A, Case, Observation, Result, Status, Subject
from amibench.model.catalog import is_path
from amibench.model.errors import NoVerdict, as_no_verdict

NOISE_READS = 3


class Attempt(NamedTuple):
    scene: Scene
    seen: Observation
    baseline: Observation
    score: Score


def attempt(store: SeededStore, steps: Sequence[Step], read: str = A) -> Attempt:
    """The one path from steps to a verdict. Raises where there is none."""
    scene = Scene(store, read)
    for step in steps:
        step.apply(scene)
    seen = store.worker.read(scene.read)
    baselines = controls.baselines(store, scene.read, scene.genuine)
    scored = score(seen, baselines)
    if could_be_noise(scored.signals, baselines):
        # Two quick reads can show the same second on a clock; reads from after the trial cannot.
        baselines = controls.baselines(store, scene.read, scene.genuine, more=NOISE_READS)
        scored = score(seen, baselines)
    return Attempt(scene, seen, baselines[0], scored)


def run_trial(
    store: SeededStore, case: Case, repeat: int = 1, steps: Sequence[Step] | None = None, read: str = A
) -> Result:
    """Never raises for a fault: the result's `status` tells. With `steps`, `case` is only their name."""
    store.trouble = None
    try:
        return result_of(attempt(store, steps or steps_of(case), read), case, repeat)
    except Exception as error:
        return no_verdict(store.subject, case, repeat, error, store)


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
        resumed=None if seen.resumed is None else {"served": seen.resumed, "baseline": baseline.resumed},
        raw=store.worker.scrub(evidence.raw_change(store.editor, before, scene.raw)),
        left_alone=evidence.left_alone(store.editor, before),
        digest_before=before.digest,
        digest_after=scene.raw.digest,
        exit_code=0,
    )


def no_verdict(
    subject: Subject, case: Case, repeat: int, error: Exception, store: SeededStore | None
) -> Result:
    cause = as_no_verdict(error)
    reason = str(cause)
    if store:
        store.trouble, reason = cause, store.worker.scrub(reason)
    if is_path(subject.store) and not isinstance(error, NoVerdict):
        reason += f"; the cause may be in {subject.store.rstrip('/')}/editor.py"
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
        **case._asdict(),
        "repeat": repeat,
    }
