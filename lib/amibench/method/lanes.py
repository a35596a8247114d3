"""Shares one subject's trials between two seeded stores, called lanes, so that they can use two cores."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from amibench.method.measure import Repeat, run_repeat
from amibench.method.seeded import SeededStore
from amibench.model import Case
from amibench.model.errors import ServerFault


def run_in_two_lanes(
    store: SeededStore, open_another: Callable[[], SeededStore], cases: list[Case], *more: Any
) -> Repeat:
    """Do what `run_repeat` does, on two stores at once. `more` are its remaining arguments.

    The second store has its own seeding, and passes its own controls. It is opened only if a standard edit
    is detected, since there is otherwise little left to try.
    """
    # The trials of `stripped` share much of their work. They are queued first, and the second lane takes
    # its trials from the other end of the queue.
    others = (case for case in cases if case.variant != "standard")
    waiting = deque(sorted(others, key=lambda case: case.variant != "stripped"))
    opened: list[SeededStore] = []
    second: list[Future[Repeat]] = []

    def run_the_second_lane() -> Repeat:
        with open_another() as another:
            opened.append(another)
            return run_repeat(another, _take_until_empty(waiting.pop), *more)

    def list_the_first_lanes_cases() -> Iterator[Case]:
        yield from (case for case in cases if case.variant == "standard")
        if waiting and any(found.noticed for found in getattr(store, "outcomes", {}).values()):
            second.append(pool.submit(run_the_second_lane))
        yield from _take_until_empty(waiting.popleft)

    with ThreadPoolExecutor(1) as pool:
        try:
            lanes = [run_repeat(store, list_the_first_lanes_cases(), *more)]
            # If the second store could not be opened, it has taken no case, and its error can be ignored.
            lanes += [lane.result() for lane in second if not lane.exception() or opened]
        except BaseException:
            waiting.clear()
            for another in opened:
                another.down = ServerFault("the run was interrupted")
            raise
    results = {result.case: result for lane in lanes for result in lane.results}
    controls = {
        name: max((lane.controls[name] for lane in lanes), key=_rank_control) for name in lanes[0].controls
    }
    return Repeat([results[case] for case in cases], controls)


def _take_until_empty(take: Callable[[], Case]) -> Iterator[Case]:
    with suppress(IndexError):  # the queue is empty
        while True:
            yield take()


def _rank_control(state: str) -> tuple[bool, bool]:
    """Return a sort key by which a failed control outranks a passed one, and that outranks "not run"."""
    return state.startswith("failed"), state == "passed"
