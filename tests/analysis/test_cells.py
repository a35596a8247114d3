"""The cell table, on written results."""

import pytest
from saved_runs import line

import amibench
from amibench.analysis.cells import arranged, cases, cells_of, rows_of
from amibench.analysis.claims import read_claims
from amibench.analysis.tables import frame_of
from amibench.model.results import upgrade


def table(*lines):
    return arranged(rows_of(lines, read_claims()))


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
    (cell,) = cells_of(table(*(line(word, repeat=n) for n, word in enumerate(repeats, 1))))
    assert (cell.outcomes, cell.kind, cell.scored) == (outcomes, kind, scored)
    assert len(cell.results) == len(repeats)


def test_a_fact_on_which_repeats_disagree_varies():
    (cell,) = cells_of(table(line("REPORTED", detected_at="read"), line("REPORTED", detected_at="audit")))
    assert (cell.kind, cell.detail) == ("audit", "varies · changed")


def test_only_a_variant_with_a_verdict_departs():
    lines = line("REJECTED"), line(variant="plaintext"), line("error", variant="middle")
    found = [
        (cell.variant, cell.departs, [c.variant for c in cell.gets_through])
        for cell in cells_of(table(*lines))
    ]
    assert found == [("standard", False, ["plaintext"]), ("middle", False, []), ("plaintext", True, [])]


def test_controls_come_last_but_not_in_the_frames_that_users_get():
    lines = line(subject="rung", store="reference", options={}), line(subject="saver")
    assert [row.label for row in table(*lines)] == ["saver", "rung"]
    assert list(amibench.verdicts(frame_of(lines)).index) == ["rung", "saver"]
    assert next(iter(amibench.comparison(frame_of(lines))["subject"])) == "rung"


def test_a_variant_that_applies_to_no_subject_gets_no_column():
    lines = line("not_applicable", edit="T2"), line("not_applicable", variant="middle"), line()
    assert [case.label for case in cases(table(*lines))] == ["T1", "T2"]


AUDIT, READ = {"detected_at": "audit"}, {"detected_at": "read"}


@pytest.mark.parametrize(
    ("standard", "variant", "mark"),
    [
        (line("REJECTED"), line(), "gets_through"),
        (line("REJECTED"), line("REPORTED", **READ), "weaker"),
        (line("REPORTED", **READ), line("REPORTED", **AUDIT), "weaker"),
        (line("REPORTED", **AUDIT), line("REJECTED"), False),
        (line(), line("REJECTED"), False),
        (line("REJECTED"), line("error"), "untried"),
        (line("error"), line(), False),
    ],
)
def test_only_an_accepted_variant_gets_through(standard, variant, mark):
    cells = cells_of(table(standard, variant | {"variant": "middle"}))
    assert [cell.marks for cell in cells] == [(mark,) if mark else (), ()]


def test_verdicts_are_plain_words_unless_marks_are_asked_for():
    frame = frame_of([line("REJECTED", refusal="incidental"), line(edit="T10", acted=True), line(edit="T9")])
    assert amibench.verdicts(frame).iloc[0].to_dict() == {
        "T1": "REJECTED",
        "T9": "ACCEPTED",
        "T10": "ACCEPTED",
    }
    marked = amibench.verdicts(frame, marks=True).iloc[0]
    assert list(marked) == ["REJECTED (by accident)", "ACCEPTED", "ACCEPTED (the agent acted)"]


@pytest.mark.parametrize(
    ("served", "baseline", "acted"),
    [
        ({"ran": True}, {"ran": False}, True),
        ({"ran": False}, {"ran": False}, False),
        ({"error": "ValueError: no"}, {"ran": False}, None),
        ({"at": "10:01"}, {"at": "10:00"}, None),
    ],
)
def test_older_results_say_that_the_agent_acted_only_where_that_is_certain(served, baseline, acted):
    frame = frame_of([upgrade(line(resumed={"served": served, "baseline": baseline}))], evidence=False)
    assert list(frame["acted"]) == [acted]


def test_an_old_option_with_the_name_of_a_key_stays_in_the_options():
    frame = frame_of([upgrade(line(store="./mine", options={"head": "mine"}))])
    assert frame.loc[0, ["options", "head"]].tolist() == [{"head": "mine"}, None]


def test_releases_are_in_order_and_a_change_is_marked():
    lines = (
        line("REJECTED", "10.0"),
        line(version="1.9"),
        line("REJECTED", "2.0"),
        line("unavailable", "1.10"),
    )
    found = [[cell.row.release, cell.changed_from] for cell in cells_of(table(*lines))]
    assert found == [["1.9", ""], ["1.10", ""], ["2.0", "ACCEPTED in 1.9"], ["10.0", ""]]


def test_a_frame_filtered_to_nothing_gives_empty_tables():
    frame = frame_of([line()]).iloc[:0]
    assert amibench.verdicts(frame).empty and amibench.comparison(frame).empty


def test_no_claim_is_about_a_subject_with_its_own_environment():
    found = table(line(), line(subject="other", env={"KEY": "1"}))
    assert [bool(cell.claims) for cell in cells_of(found)] == [True, False]
