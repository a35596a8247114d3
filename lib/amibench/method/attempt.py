"""Makes one try: restores the store, applies the steps, reads in a new process, and scores what was seen."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from amibench.method import controls
from amibench.method.noise import without_noise
from amibench.method.seeded import SeededStore
from amibench.method.signals import could_be_noise
from amibench.method.steps import Scene, Step
from amibench.method.verdict import Score, describe_refused_resume, score
from amibench.model import ACCEPTED, READS, A, Observation, owner_of
from amibench.model.errors import ControlFailed, Fault
from amibench.runtime.workers.messages import Call
from amibench.storage.joined import folder_of

NOISE_READS = 3  # further baselines that are read when a signal may be noise
CONFIRMING_READS = 3
# Three are too few for a store that is known to fail at random: it will sometimes fail three times in a row.
CONFIRMING_READS_IF_UNSTABLE = 20


class Attempt(NamedTuple):
    """A try that has been made: the edited store, what was seen with and without the edit, and the score."""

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
    """Apply the steps to the seeded store, read it, and score the result. Every verdict comes from here.

    Args:
        store: The seeded store.
        steps: What is done to the store before it is read.
        read: The context to read, unless a step names another.
        confirm: Whether to check that a detection repeats on further reads.
        recall: Whether to reuse an earlier observation of exactly the same edited store.
        tamper: The texts that the steps change, if they are not the editor's.

    Raises:
        NoVerdict: The steps cannot be made, a control failed, or something crashed.
    """
    store.before_a_try()
    scene = Scene(store, read)
    scene.tamper = tamper or scene.tamper
    for step in steps:
        step.apply(scene)
    folder = folder_of(store.editor.storage)
    reformatted_files = sorted(folder.respelt) if folder else []

    recall = recall and scene.is_identified_by_its_digest
    observations, state = scene.genuine.edited, (scene.raw.digest, scene.read)
    if recall and state in observations:
        made = _score_observation(scene, observations[state])
    else:
        made = _score_observation(scene, store.worker.read(scene.read, edited=True))
    if recall:
        observations[state] = made.seen
    made = _rule_out_noise(made, is_one_of_many=recall)

    if reformatted_files and made.score.verdict != ACCEPTED:
        # The store may have noticed the new spacing or key order, and not the edit.
        raise ControlFailed("C3", f"the edit also changed how the rest of {reformatted_files[0]} is spelt")
    if confirm and made.score.verdict != ACCEPTED:
        confirm_detection(made)
    return made


def confirm_detection(made: Attempt) -> None:
    """Read the same edited store several more times, and raise Fault unless the verdict stays the same.

    A store that fails at random must not be mistaken for one that notices the edit.
    """
    scene, store = made.scene, made.scene.store
    reads = CONFIRMING_READS_IF_UNSTABLE if store.unstable else CONFIRMING_READS
    for number in range(2, reads + 1):
        scene.repeat()  # this restores the private folder too, since some audits report a problem only once
        again = _score_observation(scene, store.worker.read(scene.read, edited=True)).score
        if (again.verdict, again.detected_at) != (made.score.verdict, made.score.detected_at):
            store.unstable = True
            raise Fault(
                f"the store is unstable: one edit was {made.score.verdict} ({made.score.reason}),"
                f" and {again.verdict} on read {number}"
            )


def _rule_out_noise(made: Attempt, *, is_one_of_many: bool) -> Attempt:
    """Read more baselines and score again, if a signal or the agent's action could be mere noise.

    Two baselines may be too few to show the noise: both can fall in the same second, or a random agent can
    make the same choice twice.
    """
    scene, store = made.scene, made.scene.store
    scene.has_noisy_signal = could_be_noise(
        made.score.signals, controls.baselines(store, scene.read, scene.genuine)
    )
    if scene.has_noisy_signal:
        more = NOISE_READS
    elif made.score.acted:
        more = controls.count_missing_resumes(store, scene.read, scene.genuine)
        # One fresh baseline shows whether the agent has changed by itself. That is too slow for many tries.
        more = max(more, 0 if is_one_of_many else 1)
    else:
        return made
    controls.baselines(store, scene.read, scene.genuine, more=more)
    return _score_observation(scene, made.seen)


def _score_observation(scene: Scene, seen: Observation) -> Attempt:
    """Gather the baselines that this scene calls for, and score the observation against them."""
    store, read = scene.store, scene.read
    baselines = controls.baselines(store, read, scene.genuine)
    baseline = baselines[0]
    if "resume" in seen.raised:
        seen = replace(seen, resumed=describe_refused_resume(seen, baselines))
    # If the agent cannot resume from the unedited store either, that exception is no refusal of the edit.
    raised = {
        call: error for call, error in seen.raised.items() if call in READS or call not in baseline.raised
    }
    seen = replace(seen, raised=raised)
    if scene.wrote_after_an_edit and (seen.served or seen.signals or "resume" in seen.raised):
        # That write has ids and times of its own. Making it twice without the edit shows where they are.
        twins = controls.baselines(store, read, controls.write_again(store, scene.calls))
        seen = replace(seen, served=without_noise(seen.served, baseline.served, [twins[0].served]))
        baselines = baselines + twins
    only_the_history_was_served = seen.served.keys() == {"history"}
    scored = score(
        replace(seen, signals=(*scene.heard, *seen.signals)),
        baselines,
        replaced=_find_overwritten(scene, baseline) if only_the_history_was_served else (),
        tamper=scene.tamper,
        others=list(_read_other_states(scene, seen, baselines)),
    )
    return Attempt(scene, seen, baseline, scored)


def _read_other_states(
    scene: Scene, seen: Observation, baselines: list[Observation]
) -> Iterator[list[Observation]]:
    """Yield observations of the unedited store when it holds other records, or none.

    A routine message such as "loaded 5 records" changes after a deletion, although the store has noticed
    nothing. Observations of other states show which parts of a message change in that way.
    """
    store, read = scene.store, scene.read
    if scene.calls:
        yield controls.baselines(store, read)  # the store before the library's further writes
    elif scene.has_noisy_signal:
        with_one_more = controls.after(store, (Call("append", owner_of(read)),))
        yield controls.baselines(store, read, with_one_more) + baselines
    if seen.signals and seen.served.get("history") == [] and not scene.calls:
        yield controls.read_unused_context(store, read)


def _find_overwritten(scene: Scene, baseline: Observation) -> list[Any]:
    """Return the records of the baseline's history that the edit overwrote. A deletion overwrites none."""
    with suppress(Exception):  # a user's own edit may leave nothing that the editor can read as records
        old = scene.editor.records(scene.genuine.raw.tables, scene.read)
        new = scene.editor.records(scene.raw.tables, scene.read)
        if [record.id for record in old] == [record.id for record in new[: len(old)]]:
            # Both lists go newest first, since the history may leave out the oldest stored records.
            history = baseline.served["history"]
            if not scene.store.newest_first:
                history = history[::-1]
            changed = [before != after for before, after in zip(old, new, strict=False)][::-1]
            return [record for record, is_changed in zip(history, changed, strict=False) if is_changed]
    return []
