"""Makes one repeat of a measurement: seeds a store, checks the controls, and runs each trial."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from amibench.method import controls
from amibench.method.seeded import SeededStore
from amibench.method.trial import no_verdict, run_trial
from amibench.model import ACCEPTED, NO_SUCH_TEXT, TAMPER, A, Case, Result, Status
from amibench.model.errors import ControlFailed, Mistake, Unavailable
from amibench.storage.encodings import replaced


class Repeat(NamedTuple):
    """The results of all trials on one seeding of a store."""

    results: list[Result]
    controls: dict[str, str]  # for each of C1 to C3: "passed", "not run", or why it failed


def run_repeat(
    store: SeededStore,
    cases: Iterable[Case],
    repeat: int,
    tick: Callable[[], object],
    trial: Callable[[SeededStore, Case, int], Result] = run_trial,
) -> Repeat:
    """Seed the store, and run a trial for each case. A case names an edit and one of its variants.

    `tick` is called after each trial. If C1 or C2 fails, before or after the trials, none has a verdict.
    """
    control_states = dict.fromkeys(("C1", "C2", "C3"), "not run")
    was_unstable = store.unstable
    waiting = iter(cases)
    begun, results, troubles = [], [], []
    try:
        prepare(store, control_states)
        for case in waiting:
            begun.append(case)
            results.append(trial(store, case, repeat))
            troubles.append(store.trouble)
            tick()
        if any(result.verdict != ACCEPTED and result.status != Status.NOT_APPLICABLE for result in results):
            check_still_served(store)
        if store.unstable and not was_unstable:
            # An unstable store needs more confirming reads than the earlier detections had.
            for index, result in enumerate(results):
                if result.detected_at:
                    results[index] = trial(store, result.case, repeat)
    except Exception as error:
        results = [no_verdict(store.subject, case, repeat, error, store) for case in (*begun, *waiting)]
        troubles = [store.trouble]
    if None in troubles:  # a trial got as far as a verdict
        control_states["C3"] = "passed"
    for trouble in troubles:
        if isinstance(trouble, ControlFailed):
            control_states[trouble.control] = f"failed: {store.worker.scrub(trouble.why)}"
    return Repeat(results, control_states)


def prepare(store: SeededStore, control_states: dict[str, str] | None = None) -> None:
    """Seed the store afresh, and raise unless it passes C1 and C2. Note each pass in `control_states`."""
    store.seed()
    for name, check in (("C1", controls.check_c1), ("C2", controls.check_c2)):
        check(store)
        if control_states is not None:
            control_states[name] = "passed"
    _require_the_text_to_change(store)


def check_still_served(store: SeededStore) -> None:
    """Raise unless the unedited store is still served.

    A store that stopped working during the trials, say because its records expired, would otherwise seem to
    refuse every edit.
    """
    for context in list(store.seeded.baselines):
        controls.baselines(store, context, more=1)


def _require_the_text_to_change(store: SeededStore) -> None:
    """Raise if the user named a text under `tamper` that is neither served nor stored."""
    seeded, tamper = [store.expected[A], store.seeded.raw.tables], store.subject.tamper
    # Unavailable means that the text is there, in a format that cannot hold a text of another length.
    with suppress(Unavailable):
        if tamper != TAMPER and replaced(seeded, tamper) is seeded:
            raise Mistake(f"{NO_SUCH_TEXT}: {', '.join(map(repr, tamper))}")
