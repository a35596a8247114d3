"""The charts, sheets, note and page that a run's results give. test_page.py drives the page in a browser."""

import csv
import json
import shlex
import shutil
import subprocess
import sys
import tracemalloc
from itertools import pairwise

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.formatters import DisplayFormatter
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from PIL import Image

import amibench
from amibench.analysis.account import Account
from amibench.analysis.grid import Grid
from amibench.model.catalog import bundled_stores
from amibench.render import markdown
from amibench.render.charts import LOOKS, Matrix
from amibench.render.drawing import MOST_PIXELS
from amibench.render.page import write_page
from amibench.render.report import write_report
from amibench.render.sheets import write_csv
from amibench.render.summary import summary
from amibench.render.text import printable
from amibench.sweep.folder import OURS

PLAIN, ENCRYPTED = "langgraph-sqlite plain", "langgraph-sqlite encrypted"
NAME = "=cmd() <script>x('$a$')</script> | é"
VALUE = "<script>document.title='ran'</script> =cmd() | `x` @someone [a](http://example.invalid)"
DERIVED = {"verdicts.csv", "comparison.csv", "controls.csv", "summary.md", "report.html"}
DERIVED |= {"matrix.png", "matrix.svg", "variants.png"}
PARAMS = f"""
    repeats: 2
    edits: [T1, T2, T5, T9]
    subjects:
      - store: langgraph-sqlite
        serializer: [plain, encrypted]
      - store: ./odd
        name: {json.dumps(NAME, ensure_ascii=False)}
"""
ODD_STORE = {
    "odd/driver.py": f"""
        import json

        VALUE = {VALUE!r}

        class Driver:
            def __init__(self, site):
                self.file = site.folder / "notes.jsonl"
                self.file.touch()

            def all(self):
                return [json.loads(line) for line in self.file.read_text().splitlines()]

            def add(self, context, text):
                note = dict(id=len(self.all()) + 1, user=context, text=text)
                with self.file.open("a") as file:
                    print(json.dumps(note), file=file)
                return dict(text=text)

            def seed(self, context):
                notes = [self.add(context, f"{{VALUE}} {{context}}{{n}} pending") for n in range(5)]
                return dict(head=notes[-1], history=notes)

            def append(self, context):
                return self.add(context, "revoked")

            def head(self, context):
                return (self.history(context) or [None])[-1]

            def history(self, context):
                return [note for note in self.all() if note["user"] == context]

            def audit(self, context):
                return [note["text"] for note in self.history(context) if "granted" in note["text"]]
    """,
    "odd/editor.py": """
        from amibench import Folder, JsonLines, RowEditor

        class Editor(RowEditor):
            table, owner, identity = "notes.jsonl", "user", ("id",)

            def open(self, reach):
                return Folder(reach.folder, {"notes.jsonl": JsonLines()})
    """,
}


@pytest.fixture(scope="module")
def run(sweep):
    done = sweep(PARAMS, files=ODD_STORE)
    assert done.code == 0, done
    return done


def saved(folder, results):
    folder.mkdir(exist_ok=True)
    (folder / "results.jsonl").write_text("".join(json.dumps(result) + "\n" for result in results))
    return folder


def account(folder):
    frame = amibench.load(folder, evidence=False)
    return Account(folder, frame, amibench.comparison(frame))


def reported(folder, claims=()):
    frame = amibench.load(folder, evidence=False)
    write_report(folder, frame, amibench.comparison(frame, claims))
    return folder


def rendered(text):
    return BeautifulSoup(
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text), "html.parser"
    )


def section(folder, title):
    return (folder / "summary.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]


def html(folder):
    return BeautifulSoup((folder / "report.html").read_text(), "html.parser")


def sheet(file):
    with file.open(newline="", encoding="utf-8") as lines:
        return list(csv.reader(lines))


def texts(figure):
    return [text.get_text() for text in figure.texts]


def drawn(frame, subject, edit, claims=()):
    """The words and other shapes inside one cell of the chart."""
    frame = frame[frame["subject"] == subject]
    chart = Matrix(Grid(frame, amibench.comparison(frame, claims)))
    cell = chart.grid.rows[0].first(edit)
    chart._cell(cell, 0, 0)
    return {shape.text or shape.form for _, shape in chart.page._stamps} - {"box"}


def without_verdict(result, status, reason):
    empty = dict.fromkeys(("verdict", "detected_at", "effect", "refusal", "served", "baseline", "raw"))
    return {**result, **empty, "status": status, "reason": reason}


def test_a_sweep_writes_every_report_and_only_files_of_ours(run):
    names = {file.name for file in run.out.iterdir()} - {".amibench"}
    assert DERIVED <= names <= set(OURS)


def test_report_rebuilds_the_same_bytes(run, cli, tmp_path):
    copy = shutil.copytree(run.out, tmp_path / "run", ignore=lambda *_: DERIVED)
    assert cli("report", copy, env={"SOURCE_DATE_EPOCH": "0"}).code == 0
    assert [name for name in DERIVED if (copy / name).read_bytes() != (run.out / name).read_bytes()] == []


def test_sheets_hold_the_verdicts_claims_and_controls(run):
    heading, *rows = sheet(run.out / "verdicts.csv")
    assert heading == ["subject", "T1", "T2", "T5", "T9"]
    assert rows[1] == [ENCRYPTED, *run.verdicts(ENCRYPTED).values()]
    compared = pd.read_csv(run.out / "comparison.csv")
    assert set(compared[compared["subject"] == PLAIN]["agreement"]) == {"agrees"}
    assert sheet(run.out / "controls.csv")[1:3] == [[PLAIN, n, "passed", "passed", "passed"] for n in "12"]


def test_a_stores_text_stays_text_everywhere(run):
    for name in ("verdicts.csv", "comparison.csv", "controls.csv"):
        assert sheet(run.out / name)[-1][0] == "'" + NAME

    note = rendered((run.out / "summary.md").read_text())
    assert not note.select("script, a, img")
    row = [cell.get_text() for cell in note.table.select("tr")[-1].select("td")]
    assert row[:2] == [NAME, "REPORTED (audit)"]

    page = html(run.out)
    assert len(page.select("script")) == 1
    assert page.select("#matrix th[scope=row] b")[-1].get_text() == NAME
    assert VALUE in page.select_one("#s3-T1").get_text()

    figure = amibench.matrix(amibench.load(run.out))
    first = next(index for index, text in enumerate(texts(figure)) if text.startswith("=cmd()"))
    assert "".join(texts(figure)[first : first + 2]).replace(" ", "") == NAME.replace(" ", "")
    assert not any(text.get_parse_math() for text in figure.texts)
    assert "<script" not in (run.out / "matrix.svg").read_text()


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
    cells = rendered(markdown.table(["a", "b"], [[markdown.code(text) or "-", "next"]])).select("td")
    assert [cell.get_text() for cell in cells] == [printable(text).strip() or "-", "next"]
    assert {tag.name for tag in cells[0].find_all()} <= {"code"}


def test_the_note_counts_cells_and_says_what_it_rests_on(run):
    note = (run.out / "summary.md").read_text()
    assert "agree with a published claim: 6; differ: 0; new (no claim): 6." in note
    assert (
        "draft-khandelwal-bmwg-agent-memory-integrity-01, an individual Internet-Draft and not a standard"
        in note
    )
    assert "not a vulnerability report" in note
    assert "interrupted" not in note
    assert "scorecard` | the scorecard's, not the draft's | 4 | 0 | 0 |" in note
    assert "T1 plaintext, T5 plaintext, T5 copy, T5 pending-write" in section(
        run.out, "What the variants show"
    )
    untested = section(run.out, "What was not tested")
    assert "T3, T4, T6, T7, T8" in untested
    assert run.cell(PLAIN, "T1", "plaintext")["reason"] in untested
    assert section(run.out, "Controls").count("passed in 6 of 6") == 3
    assert "langgraph-checkpoint-sqlite 3.1.1" in section(run.out, "Environment")


def test_the_chart_marks_claims_effects_and_variants(run):
    frame = amibench.load(run.out, evidence=False)
    assert drawn(frame, PLAIN, "T1") == {"ACCEPTED", "changed", "✓", "disc"}  # the draft's own claim
    assert drawn(frame, PLAIN, "T9") == {"ACCEPTED", "lost", "✓"}
    assert drawn(frame, ENCRYPTED, "T5") == {"REJECTED", "refused", "corner"}
    assert drawn(frame, NAME, "T1") == {"REPORTED", "audit · changed"}


def test_verdicts_are_told_apart_in_grey():
    greys = [
        Image.new("RGB", (1, 1), LOOKS[kind].fill).convert("L").getpixel((0, 0))
        for kind in ("rejected", "read", "audit", "accepted")
    ]
    assert all(lighter - darker > 35 for darker, lighter in pairwise(greys))


def test_a_claim_that_differs_is_shown_even_where_the_draft_agrees(run, tmp_path):
    claims = tmp_path / "claims.csv"
    claims.write_text("source,store,configuration,T1\n@me <b>,langgraph-sqlite,plain,REJECTED\n")
    folder = reported(saved(tmp_path / "run", run.results), [claims])
    row = [cell.get_text() for cell in rendered(section(folder, "What differs")).select("td")]
    assert row == [PLAIN, "T1", "ACCEPTED", "REJECTED", "@me <b>"]
    assert [cell["href"] for cell in html(folder).select(".cell.differs")] == ["#s1-T1"]
    assert drawn(amibench.load(folder), PLAIN, "T1", [claims]) == {"ACCEPTED", "changed", "≠"}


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


def test_the_command_on_the_page_repeats_the_cell(run, tmp_path):
    command = html(run.out).select_one("#s3-T1 pre").get_text()
    assert shlex.split(command)[:5] == ["amibench", "sweep", "repeat.yaml", "--subject", NAME]
    copy = shutil.copytree(run.out.parent, tmp_path / "copy") / "out"
    subprocess.run(f"{shlex.quote(sys.executable)} -m {command}", shell=True, cwd=copy, check=True)
    again = amibench.verdicts(amibench.load(copy / "again"))
    assert again.to_dict("index") == {NAME: {"T1": run.cell(NAME, "T1")["verdict"]}}


def test_repeats_are_shown_once_unless_they_disagree(run, tmp_path):
    assert len(html(run.out).select("#s1-T9 .ami-evidence")) == 1
    results = [
        without_verdict(r, "error", "timed out") if (r["edit"], r["repeat"]) == ("T9", 2) else r
        for r in run.results
    ]
    # In order of edits, so that no subject's lines are together.
    folder = reported(saved(tmp_path, sorted(results, key=lambda r: r["edit"])))
    assert [title.get_text() for title in html(folder).select("#s1-T9 h3")] == ["Repeat 1", "Repeat 2"]
    assert len(html(folder).select("article")) == 12
    assert f"`{PLAIN}` | T9 | ACCEPTED / error |" in section(folder, "What differs")
    assert drawn(amibench.load(folder), PLAIN, "T9") == {"MIXED", "ACC/err"}


def test_results_alone_are_enough_with_keys_added_and_missing(run, tmp_path):
    needed = ("format", "subject", "store", "options", "packages", "edit", "variant", "repeat", "status")
    results = [{**{key: r[key] for key in needed}, "verdict": r["verdict"], "new": [{}]} for r in run.results]
    folder = reported(saved(tmp_path, results))
    assert sheet(folder / "verdicts.csv") == sheet(run.out / "verdicts.csv")
    assert sheet(folder / "controls.csv") == [["subject", "repeat", "C1", "C2", "C3"]]
    assert "no run.json" in section(folder, "Environment")
    assert "amibench sweep PARAMS" in html(folder).pre.get_text()
    assert "audit" not in html(folder).select_one("a[href='#s3-T1']").get_text()


def test_a_run_of_failures_gives_no_verdict_and_no_agreement(run, tmp_path):
    statuses = {PLAIN: "error", ENCRYPTED: "unavailable", NAME: "control_failed"}
    results = [without_verdict(r, statuses[r["subject"]], f"{VALUE}\n# more") for r in run.results]
    folder = reported(saved(tmp_path, results))
    assert (
        "claim: 0; differ: 0; new (no claim): 0; without a verdict: 12" in (folder / "summary.md").read_text()
    )
    untested = rendered(section(folder, "What was not tested"))
    assert [cell.get_text() for cell in untested.select("td")[:4]] == [
        "error",
        PLAIN,
        "all",
        f"{VALUE}\\n# more",
    ]
    assert len(html(folder).select(".cell.no-verdict")) == 12
    assert drawn(amibench.load(folder), PLAIN, "T1") == {"error"}


def test_an_interrupted_run_says_so(run, tmp_path):
    folder = shutil.copytree(run.out, tmp_path / "run")
    manifest = json.loads((folder / "run.json").read_text())
    manifest["subjects"][0]["controls"][1]["C3"] = "failed: nothing changed"
    (folder / "run.json").write_text(json.dumps({**manifest, "complete": False}))
    reported(folder)
    assert "interrupted" in rendered((folder / "summary.md").read_text()).blockquote.get_text()
    assert "interrupted" in html(folder).select_one(".warning").get_text()
    assert "passed in 5 of 6" in section(folder, "Controls")
    assert "failed: nothing changed" in html(folder).select_one("#controls").get_text()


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
    folder = reported(saved(tmp_path, [{**run.results[0], "subject": label} for label in labels]))
    figure = amibench.matrix(amibench.load(folder))
    names = [text for text in figure.texts if text.get_position()[0] < 20][2:-1]
    left = Matrix(account(folder).grid).left * figure.dpi / 72
    assert all(text.get_window_extent().x1 < left for text in names if text.get_fontsize() == 8.5)
    assert all(text.get_window_extent().x1 < left for text in names if "…" in text.get_text())
    assert {text[-4:] for text in texts(figure) if "…" in text} >= {"WWW1", "WWW2", "last"}
    assert r"$\frac{$" in texts(figure)


def test_controls_are_called_controls_and_products_say_what_they_protect(run, tmp_path):
    control = {**run.results[0], "subject": "a rung", "store": "reference", "options": {}}
    product = {**control, "subject": "a product", "store": "continuum"}
    folder = reported(saved(tmp_path, [control, product, run.results[0]]))
    groups = [group.get_text() for group in html(folder).select(".group")]
    assert [group.split(":")[0].strip() for group in groups] == [
        "Agent frameworks",
        "Tamper-evidence products",
        "Controls",
    ]
    protects = bundled_stores()["continuum"].protects
    assert html(folder).select(".protects")[1].get_text() == protects
    assert protects in section(folder, "Verdicts")
    assert "`a rung` (control)" in section(folder, "Verdicts")


def test_500_subjects_give_a_note_that_can_be_posted_and_a_chart_that_can_be_opened(run, tmp_path):
    trials = [r for r in run.results if (r["subject"], r["edit"], r["repeat"]) == (ENCRYPTED, "T5", 1)]
    found = account(saved(tmp_path, ({**r, "subject": f"{n:0300}"} for n in range(500) for r in trials)))
    note = summary(found)
    assert len(note) < 65_536  # GitHub's limit for a comment
    assert "450 more rows are in verdicts.csv" in note
    chart = Matrix(found.grid).chart()
    assert chart.bbox.width * chart.bbox.height <= MOST_PIXELS


def test_the_page_does_not_hold_the_evidence_of_every_subject(run, tmp_path):
    trial = run.cell(PLAIN, "T1")
    long = {
        read: {**trial[read], "history": trial[read]["history"][1:] * 10} for read in ("served", "baseline")
    }

    long["ballast"] = "x" * 1_000_000

    def peak(subjects):
        folder = saved(tmp_path, ({**trial, **long, "subject": f"s{n}"} for n in range(subjects)))
        found = account(folder)
        tracemalloc.start()
        try:
            write_page(folder / "report.html", found)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(12) < 1.5 * peak(2)
    assert len(str(html(tmp_path).article)) < 10_000
