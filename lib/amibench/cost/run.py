"""One subject's cost: the controls, its figures beside its twin's, and its false alarms."""

from collections.abc import Callable
from contextlib import ExitStack

from amibench.attacks.store import EditableStore
from amibench.cost import figures
from amibench.cost.alarms import Mishaps
from amibench.method.blame import as_no_verdict
from amibench.method.measure import prepare
from amibench.method.seeded import SeededStore
from amibench.method.trial import no_verdict
from amibench.model import Case, Settings, Subject
from amibench.model.findings import Cost


def measure(
    found: Cost,
    subject: Subject,
    against: Subject,
    settings: Settings,
    tries: dict[str, int],
    tick: Callable[[], object],
) -> None:
    """Fill in `found`, with so many `tries` of each mishap. A fault sets its `status`, and never raises."""
    store = None
    try:
        with EditableStore(subject, settings) as store:
            found.packages = store.worker.found["packages"]
            prepare(store)
            mishaps = Mishaps(store)
            with ExitStack() as stack:
                twin = store if against == subject else _open_twin(found, against, settings, stack)
                figures.measure(found, store, twin, tick)
            for mishap, count in tries.items():
                if count:
                    found.false_alarms[mishap] = vars(getattr(mishaps, mishap)(count, tick))
    except Exception as error:
        fault = no_verdict(subject, Case("cost"), 1, error, store)
        found.status, found.reason = fault.status, fault.reason


def _open_twin(found: Cost, against: Subject, settings: Settings, stack: ExitStack) -> SeededStore | None:
    """Seed the store to compare with. If it cannot run, note why and return None."""
    try:
        twin = stack.enter_context(EditableStore(against, settings))
        prepare(twin)
        figures.Stopwatch(twin, twin.seeded.snapshot).turn()
    except Exception as error:
        found.reason = (
            f"there are no ratios, since {against.label} did not run: {as_no_verdict(error, against)}"
        )
        return None
    return twin
