"""Interrupting, resuming, and sharing a folder with other people's files."""

import json
import os
import signal
import subprocess

import notes
import psutil
import pytest
from conftest import AMIBENCH, Run, alive, until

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


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_stopped_sweep_leaves_no_process_and_resumes(sweep, cli, tmp_path, stop):
    params = notes.params(["quick", "slow"], timeout=600)
    for name, text in {**notes.files({"quick": "", "slow": WAITS}), "params.yaml": params}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    out, waiting = tmp_path / "out", tmp_path / "waiting"
    command = [*AMIBENCH, "sweep", tmp_path / "params.yaml", "--out", out, "--jobs", "2"]
    running = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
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
    resumed = sweep(params, folder=tmp_path)
    assert (resumed.code, stages(resumed)) == (0, {"quick": "reused", "slow": "done"})
    assert [line["subject"] for line in resumed.results] == ["quick", "slow"]


def test_a_result_is_reused_only_while_nothing_behind_it_changed(sweep, tmp_path):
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
    sweep(params, files={**notes.files(drivers), "shared_helper.py": "X = 1"}, folder=tmp_path)
    next(tmp_path.glob("out/subjects/damaged-*/results.jsonl")).write_text("")
    changed = {**notes.store("driver", "# changed"), "shared_helper.py": "X = 2"}
    again = sweep(params, files=changed, folder=tmp_path)
    assert stages(again) == {**dict.fromkeys(drivers, "done"), "same": "reused"}

    assert stages(sweep(notes.params(["same"]), "--fresh", folder=tmp_path)) == {"same": "done"}
    assert stages(sweep(notes.params(["same"], repeats=2), folder=tmp_path)) == {"same": "done"}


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
        fingerprint._own_code.cache_clear()
        return fingerprint.fingerprint(subject, Settings(), Lock(lock))

    prints = [taken(), taken(chart="b"), taken(factory="b"), taken(lock="x==2"), taken(own="b")]
    fingerprint._own_code.cache_clear()
    assert prints[0] == prints[1]
    assert len(set(prints)) == 4


def test_out_never_destroys_files_that_are_not_ours(sweep, tmp_path):
    files = {**notes.files({"one": "", "two": ""}), "out/summary.md": "my thesis", "out/notes.txt": "mine"}
    refused = sweep(notes.params(["one"]), files=files, folder=tmp_path)
    assert (refused.code, "summary.md that no sweep wrote" in refused.stderr) == (2, True)
    assert sorted(path.name for path in refused.out.iterdir()) == ["notes.txt", "summary.md"]

    (refused.out / "summary.md").rename(refused.out / "thesis.md")
    assert sweep(notes.params(["one"]), folder=tmp_path).code == 0
    (place,) = (refused.out / "subjects").iterdir()
    (place / "remarks.txt").write_text("mine too")
    replaced = sweep(notes.params(["two"]), folder=tmp_path)
    assert {line["subject"] for line in replaced.results} == {"two"}
    assert [path.name for path in place.iterdir()] == ["remarks.txt"]
    assert (refused.out / "thesis.md").read_text() + (
        refused.out / "notes.txt"
    ).read_text() == "my thesismine"


def test_out_that_is_a_file_is_bad_input(sweep):
    refused = sweep("subjects: langgraph-sqlite", files={"out": "a file"})
    assert (refused.code, refused.out.read_text()) == (2, "a file")
