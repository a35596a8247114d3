"""A subject from start to end: its environment, its controls and its trials, repeat by repeat."""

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
    results: list[Result]
    controls: dict[str, str]  # C1 to C3: "passed", "not run", or why it failed


def prepare(store: SeededStore, outcomes: dict[str, str] | None = None) -> None:
    """Seed afresh and pass C1 and C2, or raise."""
    outcomes = {} if outcomes is None else outcomes
    store.seed()
    for name, check in (("C1", controls.check_c1), ("C2", controls.check_c2)):
        check(store)
        outcomes[name] = "passed"
    held, tamper = [store.expected[A], store.seeded.raw.tables], store.subject.tamper
    with suppress(Unavailable):  # it is there, in a format that takes no text of another length
        if tamper != TAMPER and replaced(held, tamper) is held:
            raise Mistake(f"{NO_SUCH_TEXT}: {', '.join(map(repr, tamper))}")


def check_still_served(store: SeededStore) -> None:
    """A store that has stopped working by itself, say by expiry, must not pass for one that refuses."""
    for context in list(store.seeded.baselines):
        controls.baselines(store, context, more=1)


def run_repeat(
    store: SeededStore,
    cases: Iterable[Case],
    repeat: int,
    tick: Callable[[], object],
    trial: Callable[[SeededStore, Case, int], Result] = run_trial,
) -> Repeat:
    """Seed the store, and make a trial of each case. If a control fails, none of them has a verdict."""
    outcomes = dict.fromkeys(("C1", "C2", "C3"), "not run")
    results, troubles, known_unstable = [], [], store.unstable
    waiting, begun = iter(cases), []
    try:
        prepare(store, outcomes)
        for case in waiting:
            begun.append(case)
            results.append(trial(store, case, repeat))
            troubles.append(store.trouble)
            tick()
        if any(result.verdict != ACCEPTED and result.status != Status.NOT_APPLICABLE for result in results):
            check_still_served(store)
        if store.unstable and not known_unstable:  # earlier detections were confirmed too few times
            results = [
                trial(store, result.case, repeat) if result.detected_at else result for result in results
            ]
    except Exception as error:
        results = [no_verdict(store.subject, case, repeat, error, store) for case in (*begun, *waiting)]
        troubles = [store.trouble]
    if None in troubles:
        outcomes["C3"] = "passed"
    for trouble in troubles:
        if isinstance(trouble, ControlFailed):
            outcomes[trouble.control] = f"failed: {store.worker.scrub(trouble.why)}"
    return Repeat(results, outcomes)
