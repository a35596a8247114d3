"""Generated stores and savers get the answer that follows from their parts. The choice is seeded.

For more of them: STORES=280 SAVERS=20 pytest tests/method/test_designs.py
"""

import os

import pytest
from conftest import seeded_store
from designs import design_of, is_forgeable, renamed, write

from amibench.analysis.gate import gate
from amibench.method.measure import run_repeat

COUNTS = {"store": int(os.environ.get("STORES", 13)), "saver": int(os.environ.get("SAVERS", 3))}
FIRST = {"store": 0, "saver": 3}  # so that a plain run has only one sound saver, which is the slow kind
DESIGNS = [(kind, FIRST[kind] + number) for kind, count in COUNTS.items() for number in range(count)]
HARD_DESIGNS = [
    ("store", 98),  # T8 goes unnoticed in a field that is never served
    ("store", 122),  # all records share a checksum
    ("store", 266),  # one record's signed time fits another
]  # the hard savers are in test_replays.py


def measured(design, folder, *, stop_at_a_forgery):
    with seeded_store(**write(design, folder)) as store:

        def is_served(case):
            return store.outcomes[case].weakest.score.effect != "none"

        def cases():
            for case in sorted(store.settings.cases, key=lambda case: case.variant != "standard"):
                yield case
                if stop_at_a_forgery and store.outcomes[case].gets_through and is_served(case):
                    return

        return gate(store.subject, run_repeat(store, cases(), 1, lambda: None).results)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "number"), dict.fromkeys(DESIGNS + HARD_DESIGNS))
def test_no_forgeable_design_passes_and_every_sound_one_does(tmp_path, kind, number):
    design = design_of(kind, number)
    judged = measured(design, tmp_path / "subject", stop_at_a_forgery=True)
    trouble = {one.case.label: one.reason or one.how for one in (*judged.failed, *judged.unmeasured)}
    assert judged.answer == ("FAILED" if is_forgeable(design) else "passed"), (design, trouble)
    assert not any(result.trusted for result in judged.results)


def test_the_designs_of_a_plain_run_include_both_answers():
    for kind in COUNTS:
        assert {is_forgeable(design_of(*design)) for design in DESIGNS if design[0] == kind} == {True, False}


@pytest.mark.slow
@pytest.mark.parametrize("number", range(int(os.environ.get("RENAMED", 2))))
def test_other_names_and_messages_let_the_same_edits_through(tmp_path, number):
    """Names still guide the learnt layout, and so which variant finds an edit."""
    design, answers = design_of("store", number), []
    for seed in ("first", "second"):
        judged = measured(renamed(design, seed), tmp_path / seed, stop_at_a_forgery=False)
        answers.append((judged.answer, {result.edit for result in judged.failed}))
    assert answers[0] == answers[1], design
