"""The verdict matrix as a chart."""

from itertools import pairwise

import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure
from odd_run import ENCRYPTED, NAME, PLAIN, overview, run, saved, without_verdict  # noqa: F401
from PIL import Image

import amibench
from amibench.model import Case
from amibench.render.charts import LOOKS, drawn, tile
from amibench.render.tiles import MARGIN, MOST_PIXELS, WIDEST_LABEL

# ruff: noqa: F811


def texts(figure):
    return [text.get_text() for text in figure.texts]


def said(folder, subject, edit, claims=()):
    """All the words and signs in one cell."""
    found = tile(overview(folder, claims).subjects[subject][Case(edit)])
    return " ".join(filter(None, (found.word, found.note, found.corner)))


def test_the_chart_marks_claims_effects_and_variants(run, tmp_path):
    assert said(run.out, PLAIN, "T1") == "ACCEPTED changed ✔"  # the draft's own claim
    assert said(run.out, PLAIN, "T9") == "ACCEPTED lost ✓"
    assert said(run.out, ENCRYPTED, "T5") == "REJECTED refused ◢"
    assert said(run.out, NAME, "T1") == "REPORTED audit · changed"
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
    chart = drawn(overview(saved(tmp_path, ({**trial, "subject": f"{n:040}"} for n in range(500)))).table)
    assert MOST_PIXELS * 0.9 < chart.bbox.width * chart.bbox.height <= MOST_PIXELS
