"""The answer for each subject, on the page and in the summary."""

import json
import shutil

import pytest
from bs4 import BeautifulSoup
from conftest import ROOT
from odd_run import ENCRYPTED, NAME, PLAIN, VALUE, about, costed, overview, run, saved  # noqa: F401
from test_report import rendered

from amibench.analysis.overview import Overview
from amibench.model.findings import Search
from amibench.report import charts
from amibench.report.markdown import summary
from amibench.report.page import write_page

# ruff: noqa: F811


def searched(folder, result, *sorts):
    moves = [{"sort": sort} for sort in sorts]
    hole = {"gain": "forged", "moves": moves, "steps": [f"do {sort}" for sort in sorts]}
    line = Search(
        **about(result), env={}, tamper={}, seed=0, budget=9, trials=9, finished=True, all_holes=[hole]
    )
    folder.mkdir()
    (folder / "search.jsonl").write_text(json.dumps(vars(line)) + "\n")
    return folder


def told(folder):
    """The page's text and the summary's, each with single spaces."""
    write_page(folder / "report.html", found := overview(folder))
    page = BeautifulSoup((folder / "report.html").read_text(), "html.parser").select_one("#ranking")
    return [" ".join(part.text.split()) for part in (page, rendered(summary(found).split("## Verdicts")[0]))]


@pytest.fixture
def audited(run):
    return run.cell(NAME, "T1") | {"subject": "chain", "store": "atelya-attest", "options": {}}


@pytest.mark.parametrize("place", [".", "run"])
def test_the_search_and_the_cost_beside_or_inside_a_run_are_in_its_answers(audited, tmp_path, place):
    folder = saved(tmp_path / "run", [audited])
    searched(tmp_path / place / "search", audited, "marker", "write")
    costed(tmp_path / place / "cost", (audited, 12.0))
    for text in told(folder):
        assert "Nothing. 1 of 1 edit (content tamper), in every variant." in text
        assert "do marker; do write. At each write, our driver has the library hash" in text
        assert "Audit before you write" in text
        assert "Write 12 ms, read 1 ms. A write takes 2.0 times as long as in plain." in text
        assert "3 in 20 tries (2 caused by our driver)" in text
        assert "This run has no" not in text


@pytest.mark.parametrize("other", [{"options": {"chain": "keyed"}}, {"packages": {"lib": "2"}}])
def test_a_namesakes_search_is_not_taken_and_the_run_says_how_to_get_one(audited, tmp_path, other):
    audited["packages"] = {"lib": "1"}
    searched(tmp_path / "search", audited | other, "marker")
    for text in told(saved(tmp_path / "run", [audited])):
        assert (
            "do marker" not in text and "did not search" in text and "of other subjects or versions" in text
        )
        assert "amibench search PARAMS --out search" in text and "amibench cost PARAMS --out cost" in text


@pytest.mark.parametrize(("chain", "declared"), [("unkeyed", True), ("keyed", False)])
def test_a_limit_is_declared_only_for_its_configuration(audited, tmp_path, chain, declared):
    audited["options"] = {"chain": chain}
    searched(tmp_path / "search", audited, "marker", "rehash")
    for text in told(saved(tmp_path / "run", [audited])):
        assert ("Its makers declare this limit" in text) == declared
        assert "Audit before you write" not in text


def test_a_refusal_that_a_variant_gets_round_is_not_called_firm(run):
    answer = next(answer for answer in overview(run.out).answers if answer.label == ENCRYPTED)
    assert (answer.stops, answer.shortest.cell.case.label) == ((0, 2), "T1 plaintext")


def test_our_own_subject_is_labelled_and_does_not_lead(run, tmp_path):
    refused = run.cell(ENCRYPTED, "T1")
    ours = refused | {"subject": "sealed", "role": "ours", "options": {"factory": "a.py:make"}}
    assert "sealed (ours)" in told(saved(tmp_path, [ours, ours | {"edit": "T2"}, refused]))[1]
    page = BeautifulSoup((tmp_path / "report.html").read_text(), "html.parser")
    assert [name.text for name in page.select("#leaders p a")] == [ENCRYPTED, "sealed"]
    assert page.select(".group")[1].text.startswith("Ours") and not page.select(".protects")[1].text


def test_an_edit_of_ones_own_is_named(run, tmp_path):
    own = run.cell(ENCRYPTED, "T1", "plaintext") | {"edit": "own", "variant": "raise_limit"}
    assert all(
        "The edit raise_limit." in text for text in told(saved(tmp_path, [run.cell(ENCRYPTED, "T1"), own]))
    )
    assert "† | `raise_limit` ACCEPTED |" in summary(overview(tmp_path)).replace("✓", "†")
    assert "raise_limit is ACCEPTED" in (tmp_path / "report.html").read_text()


def test_report_takes_a_search_alone_and_keeps_a_file_of_the_users(cli, tmp_path):
    folder = shutil.copytree(ROOT / "outputs/reference/search", tmp_path / "found")
    (folder / "summary.md").write_text("mine")
    assert cli("report", folder).code == 2 and (folder / "summary.md").read_text() == "mine"
    (folder / "summary.md").unlink()
    assert cli("report", folder).code == 0
    for text in told(folder):
        assert "holds no sweep" in text and "steps of the search" in text and "Audit before you write" in text


def test_a_named_folder_is_taken_in_and_a_damaged_neighbour_stops_nothing(audited, tmp_path):
    folder, named = saved(tmp_path / "run", [audited]), searched(tmp_path / "elsewhere", audited, VALUE)
    (costed(tmp_path / "cost") / "cost.jsonl").write_text("{")
    note = rendered(summary(Overview(folder, probes=[named])))
    assert VALUE in note.text and not note.select("script, a") and "cannot be read" in note.text


def test_the_short_matrix_shows_every_store_that_refuses_at_read():
    found = overview(ROOT / "outputs/reference")
    refusing = [answer.row for answer in found.answers if answer.refused]
    assert {row.store for row in refusing if row in charts.pick_best(found.rows)} == {
        row.store for row in refusing
    }


def test_points_lost_to_the_next_write_are_given_beside_our_drivers_part(run, audited, tmp_path):
    vouched = run.cell(PLAIN, "T1") | {key: audited[key] for key in ("subject", "store", "options")}
    for text in told(saved(tmp_path, [audited, vouched | {"variant": "next-write"}])):
        assert "0 points" in text and "0.5 if audited before each write" in text
        assert "At each write, our driver has the library hash" in text and "declare this limit" not in text
        assert "presumes that the application writes again before any audit runs" in text
    assert "1 missed an edit only when the application wrote again" in summary(overview(tmp_path))
