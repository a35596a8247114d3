"""Interrupting, resuming, and sharing a folder with other people's files."""

import json
import os
import signal
import subprocess
from contextlib import chdir

import notes
import psutil
import pytest
from conftest import AMIBENCH, Run, alive, until, write_files

import amibench
from amibench.cli import report
from amibench.cli import sweep as command
from amibench.sweep import notebook
from amibench.sweep.params.plan import read_plan

WAITS = """
def head(self, c):
    here = Path(__file__).parent.parent
    if self.edited() and not (here / "go").exists():
        (here / "waiting").write_text(str(self.site.folder))
        os.system("sleep 600")
    return super().head(c)
"""


def stages(run):
    return dict(
        reversed(line.split("] ")[1].split(": ")) for line in run.stderr.splitlines() if line[0] == "["
    )


@pytest.fixture
def swept(tmp_path, monkeypatch, capsys):
    """The sweep command in this process, less the kernels and the charts, which are most of its cost."""

    def template(source, target, cwd, parameters):
        with chdir(cwd):
            amibench.measure(**parameters)

    def run(params, files=None, fresh=False):
        write_files(tmp_path, {**(files or {}), "params.yaml": params})
        plan, out = read_plan(tmp_path / "params.yaml"), tmp_path / "out"
        code = command.run(plan, out, jobs=1, fail_on=None, only=(), fresh=fresh)
        return Run(code, *capsys.readouterr(), out)

    monkeypatch.setattr(notebook, "execute", template)
    monkeypatch.setattr(report, "write_report", lambda *_: None)
    return run


@pytest.mark.parametrize(
    "stop",
    [
        signal.SIGINT,
        *(pytest.param(stop, marks=pytest.mark.stores) for stop in (signal.SIGTERM, signal.SIGKILL)),
    ],
    ids=lambda stop: stop.name,
)
def test_a_stopped_sweep_leaves_no_process_and_resumes(swept, cli, tmp_path, stop):
    params = notes.params(["quick", "slow"], timeout=600)
    write_files(tmp_path, {**notes.files({"quick": "", "slow": WAITS}), "params.yaml": params})
    out, waiting = tmp_path / "out", tmp_path / "waiting"
    arguments = [*AMIBENCH, "sweep", tmp_path / "params.yaml", "--out", out, "--jobs", "2"]
    running = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True)
    until(lambda: waiting.exists() and (out / "results.jsonl").exists())
    second = cli("sweep", tmp_path / "params.yaml", "--out", out)
    assert (second.code, "another amibench is writing" in second.stderr) == (2, True)

    started = psutil.Process(running.pid).children(recursive=True)
    assert "sleep" in [process.name() for process in started]
    (os.killpg if stop == signal.SIGINT else os.kill)(running.pid, stop)
    _, said = running.communicate()
    if stop == signal.SIGKILL:
        until(lambda: not any(map(alive, started)), 60)
    else:
        assert (running.returncode, "Traceback" in said) == (128 + stop, False)
    assert not any(map(alive, started))
    assert not os.path.exists(waiting.read_text())  # noqa: PTH110
    assert [(line["subject"], line["verdict"]) for line in Run(0, "", "", out).results] == [
        ("quick", "ACCEPTED")
    ]
    assert json.loads((out / "run.json").read_text())["complete"] is False

    (tmp_path / "go").touch()
    resumed = swept(params)
    assert (resumed.code, stages(resumed)) == (0, {"quick": "reused", "slow": "done"})
    assert [line["subject"] for line in resumed.results] == ["quick", "slow"]


@pytest.mark.slow
def test_a_result_is_reused_only_while_nothing_behind_it_changed(swept, tmp_path):
    imports = (
        "def head(self, c):\n    return super().head(c)\nsys.path.append(str(Path(__file__).parent.parent))\n"
    )
    drivers = {
        "same": "",
        "driver": "",
        "helper": imports + "import shared_helper",
        "damaged": "",
        "failed": "1/0",
    }
    params = notes.params(drivers)
    swept(params, files={**notes.files(drivers), "shared_helper.py": "X = 1"})
    next(tmp_path.glob("out/subjects/damaged-*/results.jsonl")).write_text("")
    changed = {**notes.store("driver", "# changed"), "shared_helper.py": "X = 2"}
    again = swept(params, files=changed)
    assert stages(again) == {**dict.fromkeys(drivers, "done"), "same": "reused"}

    assert stages(swept(notes.params(["same"]), fresh=True)) == {"same": "done"}
    assert stages(swept(notes.params(["same"], repeats=2))) == {"same": "done"}


def test_the_fingerprint_covers_the_factory_the_packages_and_the_method_but_no_chart(tmp_path, monkeypatch):
    from amibench.model import Settings, Subject
    from amibench.runtime.environments.locks import Lock
    from amibench.sweep import fingerprint

    subject = Subject("langgraph-sqlite", {"factory": "saver.py:make"}, "mine", base=str(tmp_path))
    package = tmp_path / "package"
    for room in ("method", "render"):
        (package / room).mkdir(parents=True)
    monkeypatch.setattr(fingerprint, "PACKAGE", package)

    def taken(factory="a", lock="x==1", own="a", chart="a"):
        (tmp_path / "saver.py").write_text(factory)
        (package / "method/verdict.py").write_text(own)
        (package / "render/charts.py").write_text(chart)
        fingerprint._hash_own_code.cache_clear()
        return fingerprint.fingerprint(subject, Settings(), Lock(lock))

    prints = [taken(), taken(chart="b"), taken(factory="b"), taken(lock="x==2"), taken(own="b")]
    fingerprint._hash_own_code.cache_clear()
    assert prints[0] == prints[1]
    assert len(set(prints)) == 4


def test_out_never_destroys_files_that_are_not_ours(swept, tmp_path):
    files = {**notes.files({"one": "", "two": ""}), "out/summary.md": "my thesis", "out/notes.txt": "mine"}
    out = tmp_path / "out"
    with pytest.raises(amibench.BadInput, match=r"summary\.md that no sweep wrote"):
        swept(notes.params(["one"]), files=files)
    assert sorted(path.name for path in out.iterdir()) == ["notes.txt", "summary.md"]

    (out / "summary.md").rename(out / "thesis.md")
    assert swept(notes.params(["one"])).code == 0
    (place,) = (out / "subjects").iterdir()
    (place / "remarks.txt").write_text("mine too")
    replaced = swept(notes.params(["two"]))
    assert {line["subject"] for line in replaced.results} == {"two"}
    assert [path.name for path in place.iterdir()] == ["remarks.txt"]
    assert (out / "thesis.md").read_text() + (out / "notes.txt").read_text() == "my thesismine"


def test_out_that_is_a_file_is_bad_input(sweep):
    refused = sweep("subjects: langgraph-sqlite", files={"out": "a file"})
    assert (refused.code, refused.out.read_text()) == (2, "a file")
