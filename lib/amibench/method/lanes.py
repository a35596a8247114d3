"""Shares one subject's trials between two seeded stores, so that a gate uses two cores."""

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
    """Do what `run_repeat` does. The second store has its own seeding and passes its own controls.

    It is opened only once a standard edit has been detected: until then there is little left to try.
    """
    # The trials of `stripped` share much of their work, so the lanes take from opposite ends.
    others = (case for case in cases if case.variant != "standard")
    waiting = deque(sorted(others, key=lambda case: case.variant != "stripped"))
    opened: list[SeededStore] = []
    second: list[Future[Repeat]] = []

    def second_lane() -> Repeat:
        with open_another() as another:
            opened.append(another)
            return run_repeat(another, _taken(waiting.pop), *more)

    def first_lane() -> Iterator[Case]:
        yield from (case for case in cases if case.variant == "standard")
        if waiting and any(found.noticed for found in getattr(store, "outcomes", {}).values()):
            second.append(pool.submit(second_lane))
        yield from _taken(waiting.popleft)

    with ThreadPoolExecutor(1) as pool:
        try:
            lanes = [run_repeat(store, first_lane(), *more)]
            # A second store that cannot even be opened has taken no case.
            lanes += [lane.result() for lane in second if not lane.exception() or opened]
        except BaseException:
            waiting.clear()
            for another in opened:
                another.down = ServerFault("the run was interrupted")
            raise
    results = {result.case: result for lane in lanes for result in lane.results}
    controls = {
        name: max((lane.controls[name] for lane in lanes), key=_gravity) for name in lanes[0].controls
    }
    return Repeat([results[case] for case in cases], controls)


def _taken(take: Callable[[], Case]) -> Iterator[Case]:
    with suppress(IndexError):  # the other lane took the last one
        while True:
            yield take()


def _gravity(outcome: str) -> tuple[bool, bool]:
    return outcome.startswith("failed"), outcome == "passed"
