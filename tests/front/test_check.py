"""The gate: `amibench check` and `amibench.check`."""

import subprocess
import sys

import notes
import pytest
from conftest import write_files

import amibench
from amibench.analysis.gate import gate
from amibench.model import Result, Subject
from amibench.render.gate import findings

REFUSES = """
def history(self, c):
    if self.edited():
        raise ValueError("signature mismatch")
    return super().history(c)
def head(self, c):
    return self.history(c)[-1]
"""


@pytest.fixture
def params(tmp_path):
    def write(gaps, driver=REFUSES):
        text = f"edits: T1, T2\nvariants: standard\nsubjects: {{store: ./mine, gaps: {gaps}}}"
        write_files(tmp_path, {**notes.store("mine", driver), "params.yaml": text})
        return tmp_path / "params.yaml"

    return write


def test_a_failure_names_the_variant_what_was_served_and_what_would_stop_it(params):
    with pytest.raises(AssertionError) as failure:
        amibench.check(params([]))
    said = str(failure.value)
    assert "T2 standard (tail truncation): ACCEPTED" in said
    assert 'served:   "A2 pending", not "A4 pending"; history has 3 records, not 5' in said
    assert "`anchored`" in said
    assert "T1 standard" not in said
    assert "passed" in amibench.check(params(said.split("gaps: ")[1].splitlines()[0]))


def test_a_gap_that_has_closed_fails(params):
    with pytest.raises(AssertionError, match="The gap T1 has closed"):
        amibench.check(params(["T1", "T2"]))


def test_a_fault_is_neither_a_finding_nor_a_pass(params, cli):
    file = params(["T1", "T2"], "def seed(self, c): os._exit(7)")
    with pytest.raises(RuntimeError, match=r"(?s)NOT MEASURED.*No answer for T1, T2 standard: .*status 7"):
        amibench.check(file)
    assert cli("check", file).code == 3


def test_the_command_imports_nothing_heavy_and_leaves_files_only_with_out(params, cli, tmp_path):
    file = params([])
    before = set(tmp_path.rglob("*"))
    command = [sys.executable, "-X", "importtime", "-m", "amibench", "check", file]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "click" in imported) == (1, True)
    assert not imported & {
        "pandas",
        "matplotlib",
        "papermill",
        "nbformat",
        "rich",
        "jinja2",
        "amibench.attacks.search",
    }
    assert set(tmp_path.rglob("*")) == before

    assert cli("check", params(["T2"]), "--out", tmp_path / "run").code == 0
    assert amibench.load(tmp_path / "run")["verdict"].tolist() == ["REJECTED", "ACCEPTED"]


def trial(variant="standard", verdict=None, status="scored", **facts):
    case = {"edit": "T5", "variant": variant, "repeat": 1}
    return Result(subject="s", store="s", options={}, **case, status=status, verdict=verdict, **facts)


CAUGHT = trial(verdict="REJECTED", refusal="integrity")


@pytest.mark.parametrize(
    ("gaps", "other", "expected"),
    [
        ([], trial("copy", "REPORTED"), set()),
        ([], trial("copy", "REJECTED", refusal="unknown"), set()),
        ([], trial("copy", "REJECTED", refusal="incidental"), {"failed"}),
        ([], trial("copy", "REPORTED", acted=True), {"failed"}),
        ([], trial("standard", "ACCEPTED"), {"failed"}),  # in another repeat
        ([], trial("copy", status="not_applicable"), set()),
        ([], trial("copy", status="unavailable"), {"unmeasured"}),
        (["T5"], trial("copy", "ACCEPTED"), set()),
        (["T5"], trial("copy", "REPORTED"), {"closed"}),
        (["T5 standard"], trial("copy", "ACCEPTED"), {"closed", "failed"}),
        (["T5 copy"], trial("copy", status="unavailable"), set()),
        (["T5 copy"], trial("copy", status="error"), {"unmeasured"}),
        (["T9"], trial("copy", "REPORTED"), {"unplanned"}),
    ],
)
def test_what_the_gate_holds_against_a_subject(gaps, other, expected):
    judged = gate(Subject("s", {}, "s", gaps=tuple(gaps)), [CAUGHT, other])
    assert {
        name for name in ("failed", "closed", "unmeasured", "unplanned") if getattr(judged, name)
    } == expected


REHASHED = trial("rehashed", "REJECTED", refusal="integrity")
REBUILT = trial("rebuilt", "ACCEPTED", how="the whole store written anew")
HIDDEN_KEY = trial("rebuilt", status="unavailable", reason="why")
NO_COPY = trial("copy", status="unavailable")
NO_EDIT = [trial(status="unavailable"), trial("stripped", status="unavailable")]


@pytest.mark.parametrize(
    ("gaps", "others", "expected"),
    [
        ([], [trial("middle", "ACCEPTED"), NO_COPY], "failed untried"),
        ([], [trial("middle", "ACCEPTED"), trial("copy", status="error")], "failed unmeasured"),
        (["T5 middle"], [trial("middle", "ACCEPTED"), NO_COPY], "known unmeasured"),
        ([], [HIDDEN_KEY], "unmeasured"),
        ([], [REBUILT], "failed"),
        (["T5 rehashed"], [REBUILT, trial("rehashed", "ACCEPTED")], "failed known"),
        (["T5 rehashed"], [trial("rehashed", status="not_applicable")], "idle"),
        (["T5 standard"], NO_EDIT, "unmeasured"),
    ],
)
def test_a_trial_without_a_verdict_leaves_no_answer_unless_the_gate_fails_anyway(gaps, others, expected):
    judged = gate(Subject("s", {}, "s", gaps=tuple(gaps)), [CAUGHT, *others])
    assert [name for name in judged._fields[2:-1] if getattr(judged, name)] == expected.split()


@pytest.mark.parametrize(
    ("others", "said"),
    [
        ([HIDDEN_KEY], ["s: NOT MEASURED.", "T5 rebuilt: unavailable: why"]),
        ([REBUILT, REHASHED, NO_COPY], ["s: FAILED.", f"how: {REBUILT.how}", "Not tried: T5 copy"]),
    ],
)
def test_the_gate_says_what_got_through_and_what_was_not_tried(others, said):
    text = "\n".join(findings(gate(Subject("s", {}, "s"), [CAUGHT, *others])))
    assert [words for words in said if words not in text] == []
