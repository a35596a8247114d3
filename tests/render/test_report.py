"""The sheets and the note that a run's results give."""

import csv
import json
import re
import shutil

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from odd_run import ENCRYPTED, NAME, PLAIN, VALUE, overview, saved, without_verdict
from odd_run import run as run

from amibench.analysis.repeats import MARKS
from amibench.model.catalog import bundled_stores
from amibench.model.text import printable
from amibench.report import charts, latex, markdown
from amibench.report.markdown import summary
from amibench.report.report import write_report
from amibench.report.sheets import write_csv
from amibench.report.terminal import print_results
from amibench.sweep.folder import OURS

DERIVED = {"verdicts.csv", "comparison.csv", "controls.csv", "summary.md", "report.html"}
DERIVED |= {"matrix.png", "matrix.svg", "variants.png", "scores.csv", "verdicts.tex"}


def reported(folder, claims=()):
    (folder / "summary.md").write_text(summary(overview(folder, claims)))
    return folder


def rendered(text):
    return BeautifulSoup(
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text), "html.parser"
    )


def section(folder, title):
    return (folder / "summary.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]


def sheet(file):
    with file.open(newline="", encoding="utf-8") as lines:
        return list(csv.reader(lines))


def test_a_sweep_writes_every_report_and_only_files_of_ours(run):
    names = {file.name for file in run.out.iterdir()} - {".amibench"}
    assert DERIVED <= names <= set(OURS)


def test_report_rebuilds_the_same_bytes(run, cli, tmp_path):
    copy = shutil.copytree(run.out, tmp_path / "run", ignore=lambda *_: DERIVED)
    assert cli("report", copy, env={"SOURCE_DATE_EPOCH": "0"}).code == 0
    assert [name for name in DERIVED if (copy / name).read_bytes() != (run.out / name).read_bytes()] == []


def test_sheets_hold_the_verdicts_claims_and_controls(run):
    heading, *rows = sheet(run.out / "verdicts.csv")
    assert heading == ["subject", "T1", "T2", "T5", "T9", "marks"]
    assert rows[1][:-1] == [ENCRYPTED, *run.verdicts(ENCRYPTED).values()]
    assert re.findall(r"(T\d): another variant gets through", rows[1][-1]) == ["T1", "T5"]
    assert sheet(run.out / "scores.csv")[2][:4] == [ENCRYPTED, "0.5", "0.0", "4"]
    compared = pd.read_csv(run.out / "comparison.csv")
    assert set(compared[compared["subject"] == PLAIN]["agreement"]) == {"agrees"}
    assert sheet(run.out / "controls.csv")[1:3] == [[PLAIN, n, "passed", "passed", "passed"] for n in "12"]


def test_a_stores_text_stays_text_everywhere(run):
    for name in ("verdicts.csv", "comparison.csv", "controls.csv", "scores.csv"):
        assert sheet(run.out / name)[-1][0] == "'" + NAME

    note = rendered((run.out / "summary.md").read_text())
    assert not note.select("script, a, img")
    row = [cell.get_text() for cell in rendered(section(run.out, "Verdicts")).select("tr")[-1].select("td")]
    assert row[0] == NAME and row[1].startswith("REPORTED (audit)")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "  =1", "\n=1"])
def test_a_formula_is_marked_as_text_in_cells_and_headings(text, tmp_path):
    write_csv(tmp_path / "a.csv", pd.DataFrame({text: [text], "n": [-1], "none": [None]}))
    assert sheet(tmp_path / "a.csv") == [["'" + text, "n", "none"], ["'" + text, "-1", ""]]


def test_a_semicolon_stays_inside_quotes(tmp_path):
    write_csv(tmp_path / "a.csv", pd.DataFrame({"name": ["a;=cmd()"]}))
    assert '"a;=cmd()"' in (tmp_path / "a.csv").read_text()


@given(st.lists(st.sampled_from([*"`|\\<>&*_~[]()#@$!\n a", "<b>", "&amp;", "http://a.invalid"]), max_size=9))
def test_any_text_survives_a_markdown_table(pieces):
    text = "".join(pieces)
    row = f"{markdown.code(text) or '-'}\nnext"
    cells = rendered(markdown.table(["a", "b"], [row], caller=str)).select("td")
    assert [cell.get_text() for cell in cells] == [printable(text).strip() or "-", "next"]
    assert {tag.name for tag in cells[0].find_all()} <= {"code"}


def test_the_note_counts_cells_and_says_what_it_rests_on(run):
    note = (run.out / "summary.md").read_text()
    assert "for the measured releases, 6 verdicts agree, 0 differ, and 6 are new." in note
    assert (
        "draft-khandelwal-bpm-agent-memory-integrity-00, an individual Internet-Draft and not a standard"
        in note
    )
    assert "not a vulnerability report" in note
    assert "interrupted" not in note
    assert "scorecard` | the scorecard's, not the draft's | 4 | 0 | 0 |" in note
    assert "T5 plaintext, T5 copy, T5 pending-write" in section(run.out, "What the variants show")
    untested = section(run.out, "What was not tested")
    assert "T3, T4, T6, T7, T8" in untested
    assert run.cell(PLAIN, "T1", "plaintext")["reason"] in untested
    assert section(run.out, "Controls").count("passed in 6 of 6") == 3
    assert "langgraph-checkpoint-sqlite 3.1.1" in section(run.out, "Environment")


def test_the_marks_show_wherever_a_verdict_does(run, tmp_path, capsys):
    refused, plain = run.cell(ENCRYPTED, "T1"), run.cell(ENCRYPTED, "T1", "plaintext")
    results = [refused | {"refusal": "incidental"}, plain, run.cell(ENCRYPTED, "T2") | {"acted": True}]
    found = overview(folder := saved(tmp_path, results))
    write_report(found)
    print_results(found)
    shown = capsys.readouterr().out
    assert "REJECTED?* ACCEPTED^" in shown
    assert all(f"marks: {words}" in shown for words in list(MARKS.values())[:3])
    assert "| REJECTED (by accident) ✓ † | ACCEPTED (the agent acted) ✓ | 0.50 | 0.00 | 2 |" in summary(found)
    marks = ["by accident, another variant gets through", "the agent acted"]
    assert sheet(folder / "verdicts.csv")[1][-1] == f"T1: {marks[0]}; T2: {marks[1]}"
    assert list(pd.read_csv(folder / "comparison.csv")["marks"].unique()) == marks
    table = (folder / "verdicts.tex").read_text()
    assert r"\textbf{REJ}$^{a \dagger = }$" in table and "ACC$^{b = }$" in table


def test_a_reader_sees_what_is_rebuilt_stripped_declared_and_not_tried(run, tmp_path, capsys):
    refused = run.cell(ENCRYPTED, "T1") | {"store": "continuum", "options": {}}
    passed = run.cell(ENCRYPTED, "T1", "plaintext") | {"store": "continuum", "options": {}}
    hows = {"rebuilt": "the whole store written anew", "stripped": "the column <tag> blanked"}
    results = [refused, *(passed | {"variant": variant, "how": how} for variant, how in hows.items())]
    lacking = without_verdict(passed, "unavailable", "no add") | {"edit": "T2", "variant": "rebuilt"}
    found = overview(folder := saved(tmp_path, [*results, refused | {"edit": "T2"}, lacking]))
    write_report(found)
    print_results(found)
    terminal, page = (
        capsys.readouterr().out,
        BeautifulSoup((folder / "report.html").read_text(), "html.parser"),
    )
    sheet_says, note = sheet(folder / "verdicts.csv")[1][-1], rendered(summary(found)).get_text()
    declared, matrix = "can rewrite the whole log can recompute the chain", page.select_one("#matrix").text
    for text in (terminal, note, sheet_says, page.select_one("#through").text, page.article.text):
        assert [words for words in (*hows.values(), declared) if words not in text] == []
    assert all(MARKS["untried"] in text for text in (terminal, note, sheet_says, matrix))
    assert all("no add" in text for text in (terminal, note, page.select("article")[1].text))
    assert re.search(r"REJECTED\*sr +REJECTED~ +1.00 +0.00 +2 +1 ", terminal)
    assert "strict 0.00, 1 not tried" in matrix
    table = (folder / "verdicts.tex").read_text()
    assert r"$^{\dagger s r }$" in table and "$^{? }$" in table and "0.00 & 2 & 1" in table
    assert [charts.tile(cell).corner for cell in found.cells if cell.variant == "standard"] == ["◢SR", "?"]


def test_a_run_without_rebuilt_says_that_its_strict_scores_lack_it(run, tmp_path, capsys):
    found = overview(saved(tmp_path, [r for r in run.results if r["variant"] != "rebuilt"]))
    print_results(found)
    said = "nor in its strict scores: rebuilt."
    assert said in capsys.readouterr().out and said in summary(found)
    assert "nor in its strict scores" not in (run.out / "summary.md").read_text()


@given(st.text(max_size=40))
def test_any_text_stays_text_in_latex(text):
    rest = re.sub(r"\\symbol\{\d+\}|\\allowbreak\{\}", "", latex.text(text))
    assert re.fullmatch(r"[A-Za-z0-9À-ÿ ,.-]*", rest)


def test_a_claim_that_differs_is_shown_even_where_the_draft_agrees(run, tmp_path):
    claims = tmp_path / "claims.csv"
    claims.write_text(
        "source,store,configuration,T1,T1 cause\n@me <b>,langgraph-sqlite,plain,REJECTED,see #1 <i>\n"
    )
    folder = reported(saved(tmp_path / "run", run.results), [claims])
    row = [cell.get_text() for cell in rendered(section(folder, "What differs")).select("td")]
    assert row == [PLAIN, "T1", "ACCEPTED", "REJECTED", "@me <b>", "see #1 <i>"]


def test_repeats_that_disagree_are_listed(run, tmp_path):
    results = [
        without_verdict(r, "error", "timed out") if (r["edit"], r["repeat"]) == ("T9", 2) else r
        for r in run.results
    ]
    # In order of edits, so that no subject's lines are together.
    folder = reported(saved(tmp_path, sorted(results, key=lambda r: r["edit"])))
    assert f"`{PLAIN}` | T9 | ACCEPTED / error |" in section(folder, "What differs")


def test_results_alone_are_enough_with_keys_added_and_missing(run, tmp_path):
    needed = ("format", "subject", "store", "options", "packages", "edit", "variant", "repeat", "status")
    results = [{**{key: r[key] for key in needed}, "verdict": r["verdict"], "new": [{}]} for r in run.results]
    folder = saved(tmp_path, results)
    write_report(overview(folder))
    assert [row[:-1] for row in sheet(folder / "verdicts.csv")] == [
        row[:-1] for row in sheet(run.out / "verdicts.csv")
    ]
    assert sheet(folder / "controls.csv") == [["subject", "repeat", "C1", "C2", "C3"]]
    assert "no run.json" in section(folder, "Environment")
    assert "amibench sweep PARAMS" in section(folder, "How to repeat it")


def test_a_run_of_failures_gives_no_verdict_and_no_agreement(run, tmp_path):
    statuses = {PLAIN: "error", ENCRYPTED: "unavailable", NAME: "control_failed"}
    results = [without_verdict(r, statuses[r["subject"]], f"{VALUE}\n# more") for r in run.results]
    folder = reported(saved(tmp_path, results))
    assert (
        "0 verdicts agree, 0 differ, and 0 are new. There is no verdict for 12 results"
        in (folder / "summary.md").read_text()
    )
    untested = rendered(section(folder, "What was not tested"))
    assert [cell.get_text() for cell in untested.select("td")[:4]] == [
        "error",
        PLAIN,
        "all",
        f"{VALUE}\\n# more",
    ]


def test_an_interrupted_run_says_so(run, tmp_path):
    folder = shutil.copytree(run.out, tmp_path / "run")
    manifest = json.loads((folder / "run.json").read_text())
    manifest["subjects"][0]["controls"][1]["C3"] = "failed: nothing changed"
    (folder / "run.json").write_text(json.dumps({**manifest, "complete": False}))
    reported(folder)
    assert "interrupted" in rendered((folder / "summary.md").read_text()).blockquote.get_text()
    assert "passed in 5 of 6" in section(folder, "Controls")
    assert "failed: nothing changed" in section(folder, "Controls")


def test_controls_are_called_controls_and_products_say_what_they_protect(run, tmp_path):
    control = {**run.results[0], "subject": "a rung", "store": "reference", "options": {}}
    product = {**control, "subject": "a product", "store": "continuum"}
    folder = reported(saved(tmp_path, [control, product, run.results[0]]))
    protects = bundled_stores()["continuum"].protects
    assert protects in section(folder, "Verdicts")
    assert "`a rung` (control)" in section(folder, "Verdicts")


def test_500_subjects_give_a_note_that_can_be_posted(run, tmp_path):
    trials = [r for r in run.results if (r["subject"], r["edit"], r["repeat"]) == (ENCRYPTED, "T5", 1)]
    found = overview(saved(tmp_path, ({**r, "subject": f"{n:0300}"} for n in range(500) for r in trials)))
    note = summary(found)
    assert len(note) < 65_536  # GitHub's limit for a comment
    assert "450 more rows are in verdicts.csv" in note
