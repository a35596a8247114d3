"""The cell table, on written results."""

import pytest
from saved_runs import line

import amibench
from amibench.analysis.cells import cases, cells, rows
from amibench.analysis.tables import frame_of


def table(*lines):
    return cells(frame_of(lines))


@pytest.mark.parametrize(
    ("repeats", "outcomes", "kind", "scored"),
    [
        (["ACCEPTED", "ACCEPTED"], ("ACCEPTED",), "accepted", True),
        (["REJECTED", "ACCEPTED"], ("ACCEPTED", "REJECTED"), "mixed", True),
        (["REJECTED", "error"], ("REJECTED", "error"), "mixed", False),
        (["control_failed"], ("control_failed",), "fault", False),
        (["unavailable"], ("unavailable",), "blank", False),
    ],
)
def test_repeats_make_one_cell(repeats, outcomes, kind, scored):
    (cell,) = rows(table(*(line(word, repeat=n) for n, word in enumerate(repeats, 1))))
    assert (cell.outcomes, cell.kind, cell.scored) == (outcomes, kind, scored)
    assert len(cell.results) == len(repeats)


def test_a_fact_on_which_repeats_disagree_varies():
    (cell,) = rows(table(line("REPORTED", detected_at="read"), line("REPORTED", detected_at="audit")))
    assert (cell.kind, cell.detail) == ("audit", "varies · changed")


def test_only_a_variant_with_a_verdict_departs():
    lines = line("REJECTED"), line(variant="plaintext"), line("error", variant="middle")
    found = [(cell.variant, cell.departs, cell.departing) for cell in rows(table(*lines))]
    assert found == [("standard", False, ("plaintext",)), ("middle", False, ()), ("plaintext", True, ())]


def test_controls_come_last_but_not_in_the_frames_that_users_get():
    lines = line(subject="rung", store="reference", options={}), line(subject="saver")
    assert list(table(*lines)["subject"]) == ["saver", "rung"]
    assert list(amibench.verdicts(frame_of(lines)).index) == ["rung", "saver"]
    assert next(iter(amibench.comparison(frame_of(lines))["subject"])) == "rung"


def test_a_variant_that_applies_to_no_subject_gets_no_column():
    lines = line("not_applicable", edit="T2"), line("not_applicable", variant="middle"), line()
    assert [case.label for case in cases(table(*lines))] == ["T1", "T2"]
