"""Two lanes give the results of one."""

from conftest import seeded_store
from parts import Parts

from amibench.method.lanes import run_in_two_lanes
from amibench.method.measure import run_repeat
from amibench.model import Case

CASES = [Case("T4", variant) for variant in ("standard", "each", "stripped", "whole", "rebuilt")]


def endings(repeat):
    return [(result.case, result.verdict or result.status) for result in repeat.results]


def test_each_case_is_tried_once_and_the_order_is_kept(tmp_path):
    folder, ticks, opened = Parts("jsonl", seal="optional").write(tmp_path), [], []

    def another():
        opened.append(seeded_store(folder))
        return opened[-1]

    with seeded_store(folder) as store:
        both = run_in_two_lanes(store, another, CASES, 1, lambda: ticks.append(1))
        alone = run_repeat(store, CASES, 1, lambda: None)
    assert (endings(both), both.controls) == (endings(alone), alone.controls)
    assert (len(ticks), len(opened)) == (len(CASES), 1)


def test_a_second_store_that_cannot_be_opened_leaves_the_work_to_the_first(tmp_path):
    def broken():
        raise OSError("no space left")

    with seeded_store(Parts("jsonl").write(tmp_path)) as store:
        both = run_in_two_lanes(store, broken, CASES[:2], 1, lambda: None)
    assert endings(both) == [(case, "REJECTED") for case in CASES[:2]]


def test_a_store_that_detects_nothing_needs_no_second_lane(tmp_path):
    opened = []
    with seeded_store(Parts(checksum=None).write(tmp_path)) as store:
        run_in_two_lanes(store, lambda: opened.append(1), CASES, 1, lambda: None)
    assert opened == []
