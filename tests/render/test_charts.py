"""The verdict matrix as a chart."""

import re
from itertools import pairwise

import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure
from odd_run import ENCRYPTED, NAME, PLAIN, overview, run, saved, without_verdict  # noqa: F401
from PIL import Image

import amibench
from amibench.model import Case
from amibench.report.charts import LOOKS, PAGE, drawn, tile, write_charts
from amibench.report.tiles import MARGIN, MOST_PIXELS, WIDEST_LABEL

# ruff: noqa: F811


def texts(figure):
    return [text.get_text() for text in figure.texts]


def said(folder, subject, edit, claims=()):
    """All the words and signs in one cell."""
    [row] = [row for row in overview(folder, claims).rows if row.label == subject]
    found = tile(row.cells[Case(edit)])
    return " ".join(filter(None, (found.word, found.note, found.corner)))


def test_the_chart_marks_claims_effects_and_variants(run, tmp_path):
    assert said(run.out, PLAIN, "T1") == "ACCEPTED changed ⊜"  # the draft's own claim
    assert said(run.out, PLAIN, "T9") == "ACCEPTED lost ="
    assert said(run.out, ENCRYPTED, "T5") == "REJECTED refused ◢"
    assert said(run.out, NAME, "T1").startswith("REPORTED audit")
    claims = tmp_path / "claims.csv"
    claims.write_text("source,store,configuration,T1\nme,langgraph-sqlite,plain,REJECTED\n")
    assert said(run.out, PLAIN, "T1", [claims]) == "ACCEPTED changed ≠"


def test_a_failure_is_no_verdict_even_in_one_repeat(run, tmp_path):
    trial = run.cell(PLAIN, "T9")
    failed = {**without_verdict(trial, "error", "timed out"), "repeat": 2}
    assert said(saved(tmp_path, [failed]), PLAIN, "T9") == "error"
    assert said(saved(tmp_path, [trial, failed]), PLAIN, "T9") == "MIXED ACC/err"


def test_a_label_stays_text(run):
    figure = amibench.matrix(amibench.load(run.out))
    first = next(index for index, text in enumerate(texts(figure)) if text.startswith("=cmd()"))
    assert "".join(texts(figure)[first : first + 2]).replace(" ", "") == NAME.replace(" ", "")
    assert not any(text.get_parse_math() for text in figure.texts)
    assert "<script" not in (run.out / "matrix.svg").read_text()


def test_verdicts_are_told_apart_in_grey():
    greys = [
        Image.new("RGB", (1, 1), LOOKS[kind].fill).convert("L").getpixel((0, 0))
        for kind in ("rejected", "read", "audit", "accepted")
    ]
    assert all(lighter - darker > 35 for darker, lighter in pairwise(greys))


def test_the_chart_shows_once_in_a_notebook_with_a_stable_text(run):
    frame = amibench.load(run.out)
    figure = amibench.matrix(frame)
    shown, _ = DisplayFormatter().format(figure)
    assert isinstance(figure, Figure)
    assert figure.canvas.manager is None  # pyplot does not hold it
    assert shown.keys() == {"text/plain", "image/png"}
    assert shown["text/plain"] == "<Verdict matrix: 3 subjects, 4 edits>"
    assert amibench.matrix(frame, variants="all").get_figwidth() >= figure.get_figwidth()
    with pytest.raises(amibench.BadInput, match="did you mean 'all'"):
        amibench.matrix(frame, variants="al")
    with pytest.raises(amibench.BadInput, match="no results"):
        amibench.matrix(frame[frame["subject"] == "nobody"])


@pytest.mark.filterwarnings("error")
def test_any_label_fits_the_chart(run, tmp_path):
    labels = [
        "W" * 299 + "1",
        "W" * 299 + "2",
        "word " * 59 + "last",
        "記憶 🙂 café",
        r"$\frac{$",
        "x\ud800\0",
    ]
    figure = amibench.matrix(
        amibench.load(saved(tmp_path, [{**run.results[0], "subject": s} for s in labels]))
    )
    figure.write(tmp_path / "a.png", tmp_path / "a.svg")
    cut = [text for text in figure.texts if "…" in text.get_text()]
    assert all(text.get_window_extent().x1 < (MARGIN + WIDEST_LABEL + 8) * figure.dpi / 72 for text in cut)
    assert {text.get_text()[-4:] for text in cut} == {"WWW1", "WWW2", "last"}
    assert {r"$\frac{$", r"x\ud800\x00"} <= set(texts(figure))


def test_500_subjects_give_a_chart_that_can_be_opened(run, tmp_path):
    trial = without_verdict(run.results[0], "error", "")
    chart = drawn(overview(saved(tmp_path, ({**trial, "subject": f"{n:040}"} for n in range(500)))).rows)
    assert MOST_PIXELS * 0.9 < chart.bbox.width * chart.bbox.height <= MOST_PIXELS


def test_an_accident_and_an_agent_that_acted_are_marked_and_explained(run, tmp_path):
    accident = {**run.cell(ENCRYPTED, "T1"), "refusal": "incidental"}
    folder = saved(tmp_path, [accident, {**run.cell(NAME, "T1"), "acted": True}])
    assert said(folder, ENCRYPTED, "T1") == "REJECTED accident ="
    assert said(folder, NAME, "T1") == "REPORTED audit ▶"
    for paper in (False, True):
        key = " ".join(texts(drawn(overview(folder).rows, paper=paper)))
        assert ("by accident" in key, "▶ the agent acted" in key, "gets through" in key) == (
            True,
            True,
            False,
        )


def test_a_difference_comes_with_its_cause(run, tmp_path):
    claims = tmp_path / "claims.csv"
    claims.write_text(
        "source,store,configuration,T1,T1 cause\nme,langgraph-sqlite,plain,REJECTED,It's <so>.\n"
    )
    assert "≠ langgraph-sqlite T1: It's <so>." in texts(drawn(overview(run.out, [claims]).rows))


def test_a_long_run_gives_a_readme_one_row_for_each_store_and_paper_all(run, tmp_path):
    edits = [f"T{number}" for number in range(1, 11)]
    trials = {"plain": run.cell(PLAIN, "T1"), "receipts=signed anchor=inside": run.cell(ENCRYPTED, "T1")}
    results = [
        {**trial, "store": f"store{number}", "subject": f"store{number} {name}", "edit": edit}
        for number in range(22)
        for name, trial in trials.items()
        for edit in edits
    ]
    write_charts(tmp_path, overview(saved(tmp_path, results)).rows)
    best = amibench.matrix(amibench.load(tmp_path), subjects="best")
    assert (texts(best).count("receipts=signed anchor=inside"), texts(best).count("plain")) == (22, 0)
    assert texts(best).count("(best of 2)") == 22
    assert any("detects most" in text and "all 44 subjects" in text for text in texts(best))
    assert Image.open(tmp_path / "matrix.png").size == tuple(map(int, best.bbox.size))
    assert best.get_figwidth() * 72 < 870  # a point is about a pixel in a README
    assert b"44 subjects" in (tmp_path / "matrix.svg").read_bytes()

    pdf = (tmp_path / "matrix.pdf").read_bytes()
    [size] = re.findall(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", pdf)
    assert all(float(points) <= most + 0.01 for points, most in zip(size, PAGE, strict=True))
    assert (b"44 subjects" in pdf, b"/FontFile2" in pdf, b"/Type3" in pdf) == (True, True, False)


def test_paper_has_the_scores_and_no_headline(run):
    words = texts(drawn(overview(run.out).rows, paper=True))
    assert {"0.50 (n=4)", "0.25 (n=4)", "Strict", "Head"} <= set(words)
    assert not any("?" in text or "published claims" in text for text in words)


def test_a_full_score_on_one_edit_does_not_make_a_stores_best(run, tmp_path):
    narrow = {**run.cell(ENCRYPTED, "T1"), "subject": "narrow"}
    frame = amibench.load(saved(tmp_path, [narrow, *(r for r in run.results if r["subject"] == ENCRYPTED)]))
    assert "encrypted (best of 2)" in texts(amibench.matrix(frame, subjects="best"))


def test_the_timeline_keeps_the_marks(run, tmp_path):
    frame = amibench.load(saved(tmp_path, [{**run.cell(ENCRYPTED, "T1"), "refusal": "incidental"}]))
    key = " ".join(texts(amibench.timeline(frame, "langgraph")))
    assert ("* refused by accident" in key, "acted" in key) == (True, False)
