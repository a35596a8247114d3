"""A run that a paper can cite, and that grows by one `measure` after another."""

import json
import shutil
import subprocess
from pathlib import Path

import notes
import pytest
from conftest import ROOT, write_files

import amibench
from amibench.analysis.overview import Overview
from amibench.model.results import read_manifest
from amibench.report.latex import latex, text
from amibench.sweep.here import measured_here
from amibench.sweep.measurement import Measurement
from amibench.sweep.params.plan import one_subject, read_plan

HELPED = "sys.path.append(str(Path(__file__).parent.parent / 'lib é'))\nimport helper"


def git(*arguments, cwd=None):
    who = ("-c", "user.name=tester", "-c", "user.email=tester@example.org", "-c", "commit.gpgsign=false")
    return subprocess.run(["git", *who, *arguments], cwd=cwd, capture_output=True, text=True).stdout.strip()


def add(*stores, out="run", adding=True, edits="T2"):
    plans = [one_subject({"edits": edits, "variants": "standard"}, {"store": f"./{one}"}) for one in stores]
    with measured_here(
        plans[0][0], [subject for _, subject in plans], Path.cwd() / out, adding=adding
    ) as run:
        return run.root


def confirmed(run):
    done = subprocess.run(["sha256sum", "-c", "own-files.sha256"], cwd=run, capture_output=True, text=True)
    return done.returncode, sorted(line.split("/own/")[1] for line in done.stdout.splitlines())


def labels(run):
    listed = [entry["subject"] for entry in read_manifest(run)["subjects"]]
    assert amibench.load(run)["subject"].tolist() == listed
    assert [subject.label for subject in read_plan(run / "repeat.yaml").subjects] == listed
    return listed


@pytest.fixture(autouse=True)
def stores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {**notes.files({"one": HELPED, "two": ""}), "lib é/helper.py": "X = 1"})
    write_files(tmp_path, {"one/key.pem": "hunter2"})


def test_a_run_keeps_the_users_code_and_commit_and_no_secret(tmp_path):
    git("init")
    git("remote", "add", "origin", "https://me:hunter2@example.org/mine")
    git("add", ".")
    git("commit", "-m", "mine")
    run = add("one")
    (entry,) = read_manifest(run)["subjects"]
    assert entry["repository"] == {"commit": git("rev-parse", "HEAD"), "dirty": False}
    assert entry.get("workbench", {}).get("commit", "") == git("rev-parse", "HEAD", cwd=ROOT)
    copies = ["lib é/helper.py", *notes.store("one")]
    assert confirmed(run) == (0, sorted(f"{name}: OK" for name in copies))
    for name in copies:
        assert (run / entry["folder"] / "own" / name).read_bytes() == (tmp_path / name).read_bytes()
    kept = "".join(file.read_text() for file in run.rglob("*") if file.is_file())
    assert "hunter2" not in kept and str(tmp_path) not in kept

    table = latex(Overview(run))
    python = amibench.load(run)["python"][0]
    for words in (f"Python {python}", f"amibench {amibench.__version__}", git("rev-parse", "HEAD")[:12]):
        assert text(words) in table
    assert r"\label{tab:amibench}" in table

    git("rm", "--cached", "lib é/helper.py")
    git("commit", "-m", "without the helper")
    assert read_manifest(add("one"))["subjects"][0]["repository"]["dirty"] is True
    write_files(tmp_path, {"one/key.pem": "another"})
    assert read_manifest(add("two", adding=False))["subjects"][0]["repository"]["dirty"] is True
    assert not (run / entry["folder"]).exists()


def test_a_file_that_is_edited_during_the_run_is_not_passed_off_as_measured(tmp_path):
    edits = "\n(Path(__file__).parent.parent / 'lib é/helper.py').write_text('X = 2')"
    write_files(tmp_path, notes.store("one", HELPED + edits))
    (entry,) = read_manifest(add("one"))["subjects"]
    assert entry["edited_meanwhile"] == ["own/lib é/helper.py"]
    assert "own/one/driver.py" in entry["own"] and "own/lib é/helper.py" not in entry["own"]


def test_a_second_measurement_adds_to_the_run(tmp_path):
    run = add("one")
    # As a release wrote it, which knew neither this setting nor these keys.
    manifest = read_manifest(run)
    del manifest["subjects"][0]["own"]
    (run / "run.json").write_text(json.dumps(manifest))
    assert labels(add("two")) == ["one", "two"]
    assert labels(add("one")) == ["two", "one"]
    assert read_manifest(run)["complete"] and confirmed(run)[0] == 0
    assert {"one/driver.py: OK", "two/driver.py: OK"} <= set(confirmed(run)[1])

    with pytest.raises(amibench.BadInput, match=r"holds 'two', measured with edits \['T2'\], not \['T3'\]"):
        add("one", edits="T3")
    shutil.rmtree(run / read_manifest(run)["subjects"][0]["folder"])
    with pytest.raises(amibench.BadInput, match="would be lost"):
        add("one")
    assert amibench.load(run)["subject"].tolist() == ["two", "one"]


def test_an_interrupted_addition_loses_nothing_and_can_be_finished(tmp_path, monkeypatch):
    def stopped(self, run=Measurement.run):
        if self.subject.label == "three":
            raise KeyboardInterrupt
        run(self)

    write_files(tmp_path, notes.store("three"))
    run = add("one")
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Measurement, "run", stopped)
        add("two", "three")
    assert (labels(run), read_manifest(run)["complete"]) == (["one", "two"], False)
    assert (labels(add("three")), read_manifest(run)["complete"]) == (["one", "two", "three"], True)


def test_a_chart_that_the_user_saves_has_no_type_3_font(tmp_path):
    chart = amibench.matrix(amibench.load(ROOT / "tests/formats/1"))
    chart.savefig("chart.pdf")
    drawn = (tmp_path / "chart.pdf").read_bytes()
    assert b"/FontFile2" in drawn and b"/Type3" not in drawn
