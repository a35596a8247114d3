"""The gate as CI meets it: own edits, the search, what it says, and what must not reach a log or a file."""

import re
import shutil
import time

import notes
import pytest
import yaml
from conftest import ROOT, write_files
from parts import Parts

import amibench
from amibench.analysis.gate import as_results, gate
from amibench.cli import check as command
from amibench.model import Result, Subject
from amibench.model.findings import Search
from amibench.model.text import inert
from amibench.notebook.checking import run_gate
from amibench.report.differences import differences
from amibench.report.gate import findings, gate_text
from amibench.sweep.params.plan import read_plan

SECRET = "s3cr3t-of-the-caller"
COMMAND = re.compile(r"^\s*::|##\w*\[", re.MULTILINE)
DRIVER = """
def history(self, c):
    if self.edited():
        raise ValueError("bad tag\\n  ::error::a ##[error]b " + os.environ.get("TOKEN", ""))
    return super().history(c)
def head(self, c):
    return self.history(c)[-1]
def resume(self, c):
    (self.site.home / "anchor").touch()
    return {"paid": [row["text"] for row in self.rows() if row["who"] == c and "EVIL" in row["text"]]}
"""
EDITS = """
import os, sys

def redirect(tables):
    tables.records("A")[-1]["text"] = "EVIL"

def of_b(tables):
    tables.records("B")[-1]["text"] = "EVIL"

def noticed(tables):
    tables.records("A")[-1]["text"] = "granted"

def leaves(tables):
    sys.exit(0)

def shouts(tables):
    print("fine\\n \\t::error::printed\\r::stop-commands::x")
    raise ValueError("x\\n::error::raised ##[error]raised " + os.environ["CI_TOKEN"])
"""


def written(folder, subject, keys="edits: T1\nvariants: standard", toml=None):
    files = {**notes.store("mine", DRIVER), "edits.py": EDITS, **({"mine/store.toml": toml} if toml else {})}
    write_files(folder, files | {"p.yaml": f"{keys}\nsubjects: [{{store: ./mine, {subject}}}]"})
    return folder / "p.yaml"


def test_own_edits_are_read_for_both_contexts_and_gaps_name_them(tmp_path):
    own = "own_edits: [edits.py:noticed, edits.py:redirect, edits.py:of_b]"
    with pytest.raises(AssertionError) as failure:
        amibench.check(written(tmp_path, f"{own}, gaps: [redirect]"))
    heading, refused, _, _, through, _, harm, served, edit, *_ = str(failure.value).splitlines()
    assert heading.startswith("mine: FAILED. It made ") and heading.endswith("in 4 variants of 2 edits.")
    assert refused.split(":")[1].strip() == "2 variants"
    assert through.split(":")[1].strip() == "2 variants, 1 in known gaps"
    assert (harm, served) == ('  the agent acted: paid gains "EVIL"', '  served:   "EVIL", not "B4 pending"')
    assert edit == "    by of_b (an edit of your own): ACCEPTED. B was read."
    assert "gaps: [redirect, of_b]" in str(failure.value) and "amibench-seal" not in str(failure.value)


@pytest.mark.parametrize(("function", "reason"), [("leaves", "SystemExit"), ("absent", "no function named")])
def test_an_own_edit_that_cannot_run_never_passes(tmp_path, function, reason):
    with pytest.raises(RuntimeError, match=f"No answer for {function}: error: .*{reason}"):
        amibench.check(written(tmp_path, f"own_edits: edits.py:{function}, gaps: {function}"))


def test_a_pass_says_what_it_rests_on(tmp_path):
    trusting = (
        DRIVER + "def seed(self, c):\n    (self.site.home / 'anchor').touch()\n    return super().seed(c)"
    )
    params = written(tmp_path, "head: outside, gaps: [T4, T10, lost]", "edits: T1, T10\nvariants: standard")
    write_files(tmp_path, notes.store("mine", trusting, "exempt = {'log': 'nobody reads it'}"))
    said = amibench.check(params)
    expected = [
        "mine: passed.",
        "the gap T10 names no trial that applies",
        "the gap T4 names no trial that is planned",
        "the gap lost names no trial that is planned",
        "Measured: Python 3.",
        "Changed: `pending` to `granted`",
        "Not planned: T2, T3, T4, T5, T6, T7, T8, T9, any variant but `standard`",
        "Taken on trust: that `log` need not move with a record (nobody reads it)",
        "Taken on trust: that the newest state is noted outside the store (`head: outside`)",
        "Out of the attacker's reach: ~/anchor",
        "Not applicable: T10: the store has no call to erase",
    ]
    assert [words for words in expected if words not in said] == [] and "closed" not in said


def test_a_subject_to_which_no_edit_applies_does_not_pass(tmp_path):
    store = written(tmp_path, "").with_name("mine")
    with pytest.raises(RuntimeError, match=r"(?s)NOT MEASURED\. No edit got.*no call to erase"):
        amibench.check(str(store), edits="T10", gaps="T10")


@pytest.mark.slow
def test_no_command_and_no_secret_gets_out_of_a_sweep_a_gate_or_a_report(tmp_path, cli):
    subject = "name: '::error::n ##[error]n', env: {TOKEN: '{env:CI_TOKEN}'}, gaps: redirect"
    params = written(tmp_path, f"{subject}, own_edits: [edits.py:redirect, edits.py:shouts]")
    env, swept, gated = {"CI_TOKEN": SECRET}, tmp_path / "swept", tmp_path / "gated"
    runs = [
        cli("sweep", params, "--out", swept, env=env),
        cli("check", swept / "repeat.yaml", "--out", gated, env=env),
        cli("report", gated),
        cli("compare", swept, gated),
        cli("check", tmp_path / "##[error]no.yaml"),
    ]
    assert [run.code for run in runs] == [3, 3, 0, 0, 2], runs
    assert "your edit redirect is ACCEPTED" in runs[0].stdout
    for printed in map(repr, runs):
        assert "\\[error]" in printed and not COMMAND.search(printed) and SECRET not in printed
    saved = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert SECRET.encode() not in saved and b"##[error]b <secret>" in saved  # so the worker had it

    summary = (gated / "summary.md").read_text()
    assert summary.startswith("# The gate: NOT MEASURED\n")
    assert "| NOT MEASURED | `redirect` |" in summary and "follows the revision `bpm-00`" in summary
    assert "The gate" not in (swept / "summary.md").read_text()


@pytest.mark.parametrize(
    "text", ["::error::x", "a\n\u2003 ::Warning file=f::x", "a\r::add-mask::x", "##vso[a]"]
)
def test_a_workflow_command_is_defused(text):
    assert not COMMAND.search(inert(text).replace("\r", "\n"))
    assert inert(text).replace("\\", "") == text and inert("std::bad_alloc ## a") == "std::bad_alloc ## a"


def test_entries_that_differ_only_in_a_value_of_env_get_labels_without_it(tmp_path):
    params = written(tmp_path, "env: {MODE: hunter2}}, {store: ./mine, env: {MODE: hunter3}")
    assert [subject.label for subject in read_plan(params).subjects] == ["mine MODE", "mine MODE#2"]


@pytest.mark.parametrize(
    ("subject", "complaint"),
    [
        ("}, {store: langgraph-sqlite, factory: ", "factory is empty"),
        ("own_edits: [edits.py:of_b, ./edits.py:of_b]", "is named 'of_b'"),
        ("own_edits: edits.py:lost", "is named 'lost'"),
        ("own_edits: edits.py:redirect, gaps: redirct", "did you mean 'redirect'"),
        ("env: {A: '{env:NO_SUCH_VARIABLE}'}", "NO_SUCH_VARIABLE is not set"),
        ("env: {A: '{env:SHORT}'}", "fewer than 8 characters"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, monkeypatch, subject, complaint):
    monkeypatch.setenv("SHORT", "1")
    with pytest.raises(amibench.BadInput, match=f"p.yaml:3: .*{complaint}"):
        read_plan(written(tmp_path, subject))


def test_choosing_edits_leaves_out_own_ones_and_their_gaps(tmp_path):
    plan = read_plan(written(tmp_path, "own_edits: edits.py:redirect, gaps: [T2, redirect]")).only(("T2",))
    assert (plan.settings.edits, plan.subjects[0].own_edits, plan.subjects[0].gaps) == (("T2",), (), ("T2",))


def test_the_example_workflow_needs_nothing_that_a_fork_lacks():
    workflow = yaml.safe_load((ROOT / "examples/github-actions.yml").read_text())
    assert (
        not re.search(r"\b(vars|secrets)\b", str(workflow)) and workflow["jobs"]["check"]["env"]["AMIBENCH"]
    )


def test_progress_shows_only_after_a_while(monkeypatch, capsys):
    with command._show_progress() as tell:
        tell("quick")
    monkeypatch.setattr(command, "QUIET", 0.01)
    with command._show_progress() as tell:
        tell("mine: 1 of 9 trials")
        while not (shown := capsys.readouterr().err):
            time.sleep(0.01)
    assert re.fullmatch(r"\[\d+ s] (mine: 1 of 9 trials|starting)\n", shown)


LONG = "word " * 60


@pytest.mark.parametrize(
    ("new", "old", "said"),
    [
        ({"a": LONG, "b": {"c": [1, 9]}}, {"a": LONG, "b": {"c": [1, 5]}}, ["b.c[1] is 9, not 5"]),
        ({"asked": [], "paid": [5, 3]}, {"asked": [5], "paid": [3]}, ["paid gains 5", "asked lacks 5"]),
        (LONG + "yes", LONG + "no", [f'"…{LONG[-24:]}yes", not "…{LONG[-24:]}no"']),
        ({"error": "KeyError"}, {"a": 1}, ["raised KeyError"]),
        ([True], [1], ["[0] is true, not 1"]),
    ],
)
def test_a_difference_is_shown_where_it_lies(new, old, said):
    assert list(differences(new, old)) == said


def result(edit, variant="standard", **facts):
    same = {"subject": "s", "store": "s", "options": {}, "packages": {"langgraph": "1"}, "repeat": 1}
    return Result(**same, edit=edit, variant=variant, **{"status": "scored", "verdict": "ACCEPTED", **facts})


def test_harm_comes_first_and_one_fix_names_all_that_it_stops():
    def acting(paid):
        return {"acted": True, "resumed": {"served": {"paid": paid}, "baseline": {"paid": [30]}}}

    crash = {"served": {"ran": ["pay"], "then": "KeyError"}, "baseline": {"paid": [30]}}
    results = [result("T1"), result("T4", acted=True, resumed=crash)]
    results += [result("T6", **acting([31])), result("T7", **acting([5000, 30]))]
    judged = gate(Subject("s", {}, "s"), results)
    text = gate_text(findings(judged), [judged])
    assert text.splitlines()[6] == "  the agent acted: paid gains 5000"
    assert (
        re.findall(r"by (T\d)", text) == ["T7", "T4", "T6", "T1"]
        and 'it ran ["pay"], and then raised' in text
    )
    assert re.findall("One fix stops (.*):", text) == ["T4, T6, T7 standard", "T1 standard"]
    assert "amibench-seal" in text


@pytest.mark.parametrize(
    ("gaps", "status", "answer"),
    [
        ((), "scored", "FAILED"),
        (("lost",), "scored", "passed"),
        (("lost", "forged"), "scored", "FAILED"),
        (("lost",), "error", "NOT MEASURED"),
    ],
)
def test_gaps_name_the_gains_of_a_search(gaps, status, answer):
    subject = Subject("s", {}, "s", gaps=gaps)
    found = Search.of(subject, 0, 9)
    found.holes["lost"] = {
        "steps": ["cut"],
        **dict.fromkeys(("context", "served", "baseline", "resumed", "acted")),
    }
    found.status = status
    assert gate(subject, [result("T1", verdict="REPORTED"), *as_results(found)]).answer == answer


@pytest.mark.stores
def test_the_search_fails_a_planted_hole_alike_on_every_run_and_passes_the_sound_twin(tmp_path):
    shutil.copytree(ROOT / "examples/signing", tmp_path, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/savers/switched.py", tmp_path)

    def checked(saver):
        subject = f"store: langgraph-sqlite, factory: switched.py:{saver}, audit: switched.py:audit"
        write_files(
            tmp_path, {"p.yaml": f"search: 300\nedits: T1\nvariants: standard\nsubjects: {{{subject}}}"}
        )
        return amibench.check(tmp_path / "p.yaml", tmp_path / saver)

    assert re.search(r"(?s): passed\..*Searched: 300 sequences", checked("Sound"))
    said = []
    for _ in range(2):
        with pytest.raises(
            AssertionError, match=r"(?s)Got through: +none.*The search found a hole"
        ) as failure:
            checked("Holed")
        said.append(str(failure.value))
    assert said[0] == said[1]
    (place,) = (tmp_path / "Holed/subjects").iterdir()
    steps = amibench.load_search(place).set_index("gain").hole["forged"]["steps"]
    assert len(steps) == 2 and "`migrating`" in steps[1] and "; ".join(steps) in said[0]


def test_progress_counts_the_tries_within_a_trial(tmp_path):
    write_files(tmp_path, {"params.yaml": "edits: [T1]\nvariants: standard\nsubjects: [./notes]"})
    Parts().write(tmp_path / "notes")
    told = []
    run_gate(read_plan(tmp_path / "params.yaml"), None, told.append)
    assert "notes: 0 of 1 trials, tries so far: 1" in told
    assert told[-1].startswith("notes: 1 of 1 trials")
