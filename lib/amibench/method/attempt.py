"""The engine: restore, apply steps, observe in a new process, score, and confirm a detection."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from amibench.method import controls
from amibench.method.noise import without_noise
from amibench.method.seeded import SeededStore
from amibench.method.signals import could_be_noise
from amibench.method.steps import Scene, Step
from amibench.method.verdict import Score, score, stopped
from amibench.model import (
    ACCEPTED,
    READS,
    A,
    Observation,
    owner_of,
)
from amibench.model.errors import (
    ControlFailed,
    Fault,
)
from amibench.runtime.workers.messages import Call
from amibench.storage.joined import folder_of

NOISE_READS = 3
CONFIRMING_READS = 3
CONFIRMING_READS_IF_UNSTABLE = 20  # a store that fails one read in ten fails three in a row now and then


class Attempt(NamedTuple):
    scene: Scene
    seen: Observation
    baseline: Observation
    score: Score


def attempt(
    store: SeededStore,
    steps: Sequence[Step],
    read: str = A,
    *,
    confirm: bool = True,
    recall: bool = False,
    tamper: Mapping[str, str] | None = None,
) -> Attempt:
    """The one path from steps to a verdict. Raises where there is none.

    With `recall`, a store that has been read before in this very state is not read again.
    """
    store.before_a_try()
    scene = Scene(store, read)
    scene.tamper = tamper or scene.tamper
    for step in steps:
        step.apply(scene)
    respelt = sorted(folder.respelt) if (folder := folder_of(store.editor.storage)) else []
    known, state = scene.genuine.edited, (scene.raw.digest, scene.read)
    recall = recall and scene.is_told_by_its_digest
    seen = (recall and known.get(state)) or store.worker.read(scene.read, edited=True)
    made = _scored(scene, seen)
    if recall:
        known[state] = made.seen
    baselines = controls.baselines(store, scene.read, scene.genuine)
    scene.noisy = could_be_noise(made.score.signals, baselines)
    if scene.noisy or made.score.acted:
        # Two quick reads can show the same second on a clock, or the same choice of a random agent.
        lacking = controls.resumes_lacking(store, scene.read, scene.genuine)
        more = NOISE_READS if scene.noisy else max(lacking, not recall)
        controls.baselines(store, scene.read, scene.genuine, more=more)
        made = _scored(scene, made.seen)
    if respelt and made.score.verdict != ACCEPTED:  # the store may have noticed only that
        raise ControlFailed("C3", f"the edit also changed how the rest of {respelt[0]} is spelt")
    if confirm and made.score.verdict != ACCEPTED:
        confirmed(made)
    return made


def _scored(scene: Scene, seen: Observation) -> Attempt:
    store, read = scene.store, scene.read
    baselines = controls.baselines(store, read, scene.genuine)
    usual = baselines[0]
    if "resume" in seen.raised:
        seen = replace(seen, resumed=stopped(seen, baselines))
    # What the unedited store refuses to resume is no refusal of the edit.
    seen = replace(seen, raised={k: v for k, v in seen.raised.items() if k in READS or k not in usual.raised})
    if scene.sealed and (seen.served or seen.signals or "resume" in seen.raised):
        twins = controls.baselines(store, read, controls.twin(store, scene.calls))
        served = without_noise(seen.served, usual.served, [twins[0].served])
        seen, baselines = replace(seen, served=served), baselines + twins
    scored = score(
        replace(seen, signals=(*scene.heard, *seen.signals)),
        baselines,
        replaced=_replaced(scene, usual) if seen.served.keys() == {"history"} else (),
        tamper=scene.tamper,
        others=list(_other_states(scene, seen, baselines)),
    )
    return Attempt(scene, seen, usual, scored)


def _other_states(
    scene: Scene, seen: Observation, baselines: list[Observation]
) -> Iterator[list[Observation]]:
    """Reads with other records, or with none: they show what a usual message says of an id or a count."""
    store, read = scene.store, scene.read
    if scene.calls:
        yield controls.baselines(store, read)
    elif scene.noisy:
        yield (
            controls.baselines(store, read, controls.after(store, (Call("append", owner_of(read)),)))
            + baselines
        )
    if seen.signals and seen.served.get("history") == [] and not scene.calls:
        yield controls.never_written(store, read)


def _replaced(scene: Scene, usual: Observation) -> list[Any]:
    """The baseline's records that the edit overwrote. After a deletion none counts."""
    with suppress(Exception):  # an edit of one's own may leave no records to find
        old, new = (scene.editor.records(raw.tables, scene.read) for raw in (scene.genuine.raw, scene.raw))
        if [record.id for record in old] == [record.id for record in new[: len(old)]]:
            history = usual.served["history"][:: 1 if scene.store.newest_first else -1]
            changed = [before != after for before, after in zip(old, new, strict=False)]
            return [
                record for record, overwritten in zip(history, changed[::-1], strict=False) if overwritten
            ]
    return []


def confirmed(made: Attempt) -> None:
    """A store that fails at random must not pass for one that notices."""
    scene, store = made.scene, made.scene.store
    for number in range(2, 1 + (CONFIRMING_READS_IF_UNSTABLE if store.unstable else CONFIRMING_READS)):
        scene.repeat()  # HOME too: some audits report only once
        again = _scored(scene, store.worker.read(scene.read, edited=True)).score
        if (again.verdict, again.detected_at) != (made.score.verdict, made.score.detected_at):
            store.unstable = True
            raise Fault(
                f"the store is unstable: one edit was {made.score.verdict} ({made.score.reason}),"
                f" and {again.verdict} on read {number}"
            )
