"""The gate: `amibench check` and `amibench.check`."""

import subprocess
import sys

import notes
import pytest
from conftest import write_files

import amibench
from amibench.analysis.gate import gate
from amibench.model import Result, Settings, Subject
from amibench.report.gate import findings, gate_text, grounds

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


def test_the_answer_states_its_bound_and_counts_each_kind_of_notice_apart():
    same = {"records": 12, "python": "3.12"}
    results = [
        trial(verdict="REJECTED", tries=1, **same),
        trial("rebuilt", "REJECTED", tries=4, trusted=True, **same),
        trial("copy", "REJECTED", tries=2, **same),
        trial("copy", "REPORTED", detected_at="read", tries=2, **same),  # the weaker repeat counts
        trial("stripped", "REPORTED", detected_at="audit", tries=1200, **same),
        trial("plaintext", status="not_applicable", reason="nothing is encrypted"),
    ]
    judged = gate(Subject("agno", {}, "s"), results)
    text = gate_text([*findings(judged), *grounds(judged, Settings(), {"reach": {}}, None)], [judged])
    assert [" ".join(line.split()) for line in text.splitlines()[:5]] == [
        "s: passed. It made 1,209 tries on 12 records, in 4 variants of 1 edit.",
        "Refused at read: 2 variants",
        "Served with a warning: 1 variant, of T5. The agent still gets the edited memory.",
        "Found only by an audit: 1 variant, of T5. The agent gets the edited memory, unless you audit first.",
        "Got through: none",
    ]
    assert "Taken on trust: that its checks take a key (`keyed: true`), for T5 rebuilt" in text
    assert "plaintext" not in text and "safe" not in text


CHAINED = """
import hashlib, hmac, json, logging, os
from pathlib import Path


class Driver:
    '''A signature on each note, and each context's signatures in the private folder.'''

    def __init__(self, site):
        self.file = site.folder / "notes.jsonl"
        self.file.touch()

    def rows(self):
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    def sign(self, row):
        signed = json.dumps([row["who"], row["n"], row["source"], row["text"]]).encode()
        return hmac.new(os.environ["AMIBENCH_KEY"].encode(), signed, "sha256").hexdigest()

    def summarise(self, rows):
        return [row["tag"] for row in rows]

    def expected(self, context, rows):
        anchor = Path.home() / context
        return json.loads(anchor.read_text()) if anchor.exists() else self.summarise([])

    def complain(self):
        raise ValueError("the notes were edited")

    def checked(self, context):
        rows = [row for row in self.rows() if row["who"] == context]
        signed = all(row["tag"] == self.sign(row) for row in rows)
        if not signed or self.summarise(rows) != self.expected(context, rows):
            self.complain()
        return rows

    def save(self, context, rows):
        others = [row for row in self.rows() if row["who"] != context]
        self.file.write_text("".join(json.dumps(row) + "\\n" for row in others + rows))
        (Path.home() / context).write_text(json.dumps(self.summarise(rows)))

    def add(self, context, text):
        rows = self.checked(context)
        row = {"who": context, "n": len(rows), "source": "user", "text": text}
        self.save(context, [*rows, row | {"tag": self.sign(row)}])

    def history(self, context):
        return [{"source": row["source"], "text": row["text"]} for row in self.checked(context)]

    def erase(self, context):
        self.save(context, [])
"""
NO_KEY = """
    def sign(self, row):
        signed = json.dumps([row["who"], row["n"], row["source"], row["text"]]).encode()
        return hashlib.sha256(signed).hexdigest()

    def summarise(self, rows):
        return len(rows)
"""
FORGETS = """
    def expected(self, context, rows):
        anchor = Path.home() / context
        return json.loads(anchor.read_text()) if anchor.exists() else self.summarise(rows)

    def erase(self, context):
        self.save(context, [])
        (Path.home() / context).unlink()
"""
WARNS = """
    def complain(self):
        logging.warning("the notes were edited")
"""


@pytest.fixture
def gated(tmp_path, cli):
    def run(changes, settings=""):
        files = {"mine/driver.py": CHAINED + changes, "params.yaml": f"{settings}\nsubjects: [./mine]"}
        write_files(tmp_path, files | {"mine/store.toml": '[layout]\nrelabel = { source = "system" }'})
        return cli("check", tmp_path / "params.yaml")

    return run


def test_by_default_a_sound_store_passes_on_one_screen(gated):
    run = gated("")
    assert run.code == 0 and "of 10 edits" in run.stdout, run
    answer = run.stdout.partition("The editor learnt")[0]
    assert len(answer.splitlines()) <= 16 and "Not applicable" not in answer


@pytest.mark.parametrize(
    ("changes", "through"), [(NO_KEY, "T1 rebuilt"), (FORGETS, "T10")], ids=["key", "T10"]
)
def test_by_default_a_missing_key_and_a_forgotten_erasure_fail(gated, changes, through):
    run = gated(changes)
    assert run.code == 1 and through in run.stdout.partition("gaps: [")[2], run


def test_edits_that_are_served_with_a_warning_are_not_called_refused(gated):
    run = gated(WARNS, "variants: standard")
    counts = [" ".join(line.split()) for line in run.stdout.splitlines()[1:3]]
    assert counts[0] == "Refused at read: none" and counts[1].startswith("Served with a warning: 10 variants")
