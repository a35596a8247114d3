"""A cut file, a stop during the report, a folder that takes no writes, and an ASCII locale."""

import gzip
import json
import resource
import shutil
import subprocess

import notes
import pytest
from conftest import AMIBENCH, write_files

import amibench
from amibench.cli import report, sweep
from amibench.model.files import DRAFT
from amibench.sweep.folder import REPORT
from amibench.sweep.params.plan import read_plan


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """A folder with a params file, and its run in `out`."""
    folder = tmp_path_factory.mktemp("checked")
    text = "edits: T1, T4\nvariants: standard\nsubjects: {store: ./mine, name: dépôt 記録, gaps: [T1, T4]}"
    write_files(folder, {**notes.store("mine"), "params.yaml": text})
    amibench.check(folder / "params.yaml", folder / "out")
    return folder


@pytest.fixture
def run(checked, tmp_path):
    return shutil.copytree(checked / "out", tmp_path / "out")


@pytest.mark.parametrize("counted", [True, False], ids=["today's manifest", "the first release's"])
def test_results_cut_at_a_lines_end_are_refused(run, cli, checked, counted):
    if not counted:
        manifest = json.loads((run / "run.json").read_text())
        del manifest["trials"]
        (run / "run.json").write_text(json.dumps(manifest))
    assert len(amibench.load(run)) == 2
    (run / "results.jsonl").write_text((run / "results.jsonl").read_text().splitlines(keepends=True)[0])
    with pytest.raises(amibench.BadInput, match="cut short"):
        amibench.load(run)
    assert cli("compare", checked / "out", run).code == 2
    assert len(amibench.load(run / "results.jsonl")) == 1


def test_compressed_results_read_like_plain_ones_unless_they_are_cut(run):
    plain, packed = amibench.load(run), gzip.compress((run / "results.jsonl").read_bytes())
    (run / "results.jsonl").unlink()
    (run / "results.jsonl.gz").write_bytes(packed)
    assert amibench.load(run).equals(plain)
    (run / "results.jsonl.gz").write_bytes(packed[:-9])
    with pytest.raises(amibench.BadInput, match="cut short"):
        amibench.load(run)


def test_a_stop_during_the_report_leaves_nothing_of_an_earlier_run(run, checked, monkeypatch):
    def stopped(*_):
        raise KeyboardInterrupt

    earlier = [*REPORT, f"{DRAFT}0123abcd.report.html"]  # the last as a kill leaves it
    for name in earlier:
        (run / name).write_text("of an earlier run")
    monkeypatch.setattr(report, "write_report", stopped)
    with pytest.raises(KeyboardInterrupt):
        sweep.run(read_plan(checked / "params.yaml"), run, jobs=1, fail_on=None, only=(), fresh=False)
    assert [name for name in earlier if (run / name).exists()] == []
    assert len(amibench.load(run)) == 2


def test_a_folder_without_room_gets_one_line_and_keeps_its_results(run, checked):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900, 900))

    command = [*AMIBENCH, "check", checked / "params.yaml", "--out", run]
    done = subprocess.run(command, preexec_fn=small_files, capture_output=True, text=True)
    said = [line for line in done.stderr.splitlines() if " s] " not in line]  # less a slow run's progress
    assert (done.returncode, len(said)) == (2, 1), done.stderr
    assert "File too large" in done.stderr
    assert amibench.load(run).equals(amibench.load(checked / "out"))


@pytest.mark.stores
def test_a_name_outside_ascii_runs_in_an_ascii_locale(checked, cli, tmp_path):
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = cli("sweep", checked / "params.yaml", "--out", tmp_path, env=locale)
    assert done.code == 0, done
    assert "dépôt 記録" in (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert cli("compare", checked / "out", tmp_path, env=locale).code == 0
