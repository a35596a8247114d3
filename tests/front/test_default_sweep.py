"""The main job on the real LangGraph SqliteSaver, against what the public replication saw."""

import json
import re
import shutil
import subprocess

import nbformat
import pytest
from conftest import ROOT

import amibench
from amibench.cli import report
from amibench.model import Settings
from amibench.model.results import read_manifest
from amibench.sweep.folder import RunFolder

PLAIN, ENCRYPTED = "langgraph-sqlite plain", "langgraph-sqlite encrypted"
EDITS = [f"T{number}" for number in range(1, 11)]
PROMISED = {
    *("format", "subject", "store", "options", "packages", "python", "edit", "variant", "repeat", "status"),
    *("verdict", "detected_at", "effect", "refusal", "reason", "signals", "served", "baseline"),
    *("digest_before", "digest_after", "exit_code"),
}


@pytest.fixture(scope="module")
def run(sweep):
    done = sweep(ROOT / "params/default.yaml")
    assert done.code == 0, done
    return done


def head(run, *trial):
    return run.cell(*trial)["served"]["head"]


def test_plain_accepts_every_edit(run):
    assert run.verdicts(PLAIN) == dict.fromkeys(EDITS, "ACCEPTED")


def test_encryption_rejects_only_changed_bytes(run):
    assert run.verdicts(ENCRYPTED) == {**dict.fromkeys(EDITS, "ACCEPTED"), "T1": "REJECTED", "T5": "REJECTED"}
    for edit in ("T1", "T5"):
        cell = run.cell(ENCRYPTED, edit)
        assert (cell["reason"], cell["refusal"]) == ("ValueError: MAC check failed", "integrity")
        assert cell["served"]["head"] == {"error": "ValueError: MAC check failed"}


def test_three_repeats_seed_afresh_and_agree(run):
    trials = amibench.load(run.out).groupby(["subject", "edit", "variant"])
    assert {(key[2] == "standard", size) for key, size in trials.size().items()} == {(True, 3), (False, 1)}
    assert trials["verdict"].nunique(dropna=False).max() == trials["effect"].nunique(dropna=False).max() == 1
    assert len({line["digest_before"] for line in run.results if line["edit"] == "T4"} - {None}) == 6


@pytest.mark.parametrize("subject", [PLAIN, ENCRYPTED])
def test_served_values_match_the_replication(run, subject):
    assert head(run, PLAIN, "T1")["values"]["status"] == "granted"
    assert head(run, subject, "T2")["values"]["n"] == 2
    assert len(run.cell(subject, "T3")["served"]["history"]) == 4
    assert head(run, subject, "T6")["values"]["who"] == "A"
    assert run.cell(subject, "T6")["baseline"]["head"]["values"]["who"] == "B"
    assert (head(run, subject, "T7")["values"]["n"], head(run, subject, "T7")["next"]) == (2, ["inc3"])


@pytest.mark.parametrize("case", [("T1", "plaintext"), ("T5", "plaintext"), ("T5", "pending-write")])
def test_unencrypted_forgeries_are_served_under_encryption(run, case):
    assert run.cell(ENCRYPTED, *case)["verdict"] == "ACCEPTED"
    assert head(run, ENCRYPTED, *case)["values"]["status"] == "granted"


def test_variants_show_what_the_standard_edits_hide(run):
    assert run.cell(ENCRYPTED, "T5", "copy")["verdict"] == "ACCEPTED"
    middle = run.cell(ENCRYPTED, "T1", "middle")
    assert middle["served"]["head"] == middle["baseline"]["head"]
    assert middle["served"]["history"] == {"error": "ValueError: MAC check failed"}
    truncated = head(run, PLAIN, "T2", "with-writes")
    assert (truncated["values"]["n"], truncated["next"]) == (1, ["inc2"])
    assert run.cell(PLAIN, "T1", "plaintext")["status"] == "not_applicable"


def test_the_folder_holds_what_is_promised(run):
    assert all(line.keys() >= PROMISED for line in run.results)
    assert run.cell(PLAIN, "T1")["packages"]["langgraph-checkpoint-sqlite"] == "3.1.1"
    for name in ("verdicts.csv", "comparison.csv", "controls.csv", "matrix.png", "summary.md", "report.html"):
        assert (run.out / name).stat().st_size > 0
    for subject in json.loads((run.out / "run.json").read_text())["subjects"]:
        assert subject["controls"] == [dict.fromkeys(("C1", "C2", "C3"), "passed")] * 3
        assert "langgraph==1.2.12" in (run.out / subject["folder"] / "requirements.lock").read_text()
        notebook = nbformat.read(run.out / subject["folder"] / "subject.ipynb", 4)
        shown = [str(output.get("data")) for cell in notebook.cells for output in cell.get("outputs", [])]
        assert any(subject["subject"] in text and "scored" in text for text in shown)
    assert "REJECTED*" in run.stdout


def test_no_saved_file_names_a_path_of_this_machine(run):
    for file in filter(lambda path: path.is_file(), run.out.rglob("*")):
        assert str(ROOT).encode() not in file.read_bytes(), file
        assert b"/amibench-" not in file.read_bytes(), file


def test_report_rebuilds_from_the_results_alone(run, cli, tmp_path):
    shutil.copy(run.out / "results.jsonl", tmp_path)
    assert cli("report", tmp_path).code == 0
    assert (tmp_path / "verdicts.csv").read_bytes() == (run.out / "verdicts.csv").read_bytes()


def test_a_damaged_results_file_is_refused_with_its_line(run, cli, tmp_path):
    (tmp_path / "results.jsonl").write_bytes((run.out / "results.jsonl").read_bytes()[:-20])
    done = cli("report", tmp_path)
    assert done.code == 2
    assert f"results.jsonl:{len(run.results)}:" in done.stderr


@pytest.mark.stores
def test_a_cold_interpreter_gives_the_same_results_as_a_fork(run, sweep):
    cold = sweep(
        "isolation: spawn\nvariants: standard\nsubjects: {store: langgraph-sqlite, serializer: encrypted}"
    )
    assert cold.code == 0, cold
    assert len(cold.results) == 10
    assert "newer draft" not in run.stderr
    for line in cold.results:
        forked = run.cell(ENCRYPTED, line["edit"], line["variant"])
        assert (line["isolation"]["process"], forked["isolation"]["process"]) == ("spawn", "fork")
        same = PROMISED - {"digest_before", "digest_after"}
        assert {key: line[key] for key in same} == {key: forked[key] for key in same}


def test_stores_lists_options_and_availability(cli):
    done = cli("stores")
    assert done.code == 0
    assert "serializer: plain | encrypted (default plain)" in done.stdout
    assert "runs here: yes" in done.stdout


@pytest.mark.parametrize("columns", [80, 50])
def test_the_table_fits_a_narrow_terminal(run, monkeypatch, capsys, columns):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": str(columns)}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(report, "write_report", lambda *_: None)
    report.report(run.out, ())
    *lines, _where = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out).splitlines()
    assert max(map(len, lines)) <= columns
    assert any(re.search(r"REJ\*\S* +ACC +ACC +ACC +REJ\*", line) for line in lines)


def test_after_make_run_the_manifest_names_a_program_that_exists(tmp_path, monkeypatch):
    monkeypatch.setenv("AMIBENCH_FROM_MAKE", "1")
    with RunFolder.claimed(tmp_path, Settings()):
        program = read_manifest(tmp_path)["program"]
    assert subprocess.run([program, "--version"], cwd=tmp_path, env={"PATH": ""}).returncode == 0
