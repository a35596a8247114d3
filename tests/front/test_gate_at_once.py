"""The command's subjects share the cores, and it still stops cleanly."""

import json
import os
import signal
import subprocess

import psutil
import pytest
from conftest import AMIBENCH, Run, alive, until, write_files

from amibench.cli import check as command
from amibench.sweep import run as sweeping
from amibench.sweep.params.plan import read_plan

SAVER = """
import os, time
from pathlib import Path
from langgraph.checkpoint.sqlite import SqliteSaver

HERE = Path(__file__).parent

def meets(conn):
    (HERE / f"{os.environ['ME']}.began").touch()
    while len(list(HERE.glob("*.began"))) < 2:
        time.sleep(0.01)
    return SqliteSaver(conn)

def hangs(conn):
    (HERE / "waiting").write_text(os.environ["AMIBENCH_STORE"])
    os.system("sleep 600")
"""


def params(folder, keys, *subjects):
    entries = [{"store": "langgraph-sqlite", "gaps": ["T1"], **subject} for subject in subjects]
    text = json.dumps({"edits": "T1", "variants": "standard", "subjects": entries, **keys})
    write_files(folder, {"saver.py": SAVER, "p.yaml": text})
    return folder / "p.yaml"


def test_two_subjects_that_wait_for_each_other_pass_and_are_told_in_order(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sweeping, "default_jobs", lambda: 2)
    subjects = [{"name": name, "factory": "saver.py:meets", "env": {"ME": name}} for name in ("zed", "abe")]
    assert command.run(read_plan(params(tmp_path, {}, *subjects)), None) == 0
    said = capsys.readouterr().out
    assert said.index("zed") < said.index("abe")


def test_own_edits_run_in_the_main_thread(tmp_path):
    edit = "import threading\ndef mine(tables):\n"
    edit += "    assert threading.current_thread() is threading.main_thread()\n    tables['writes'].clear()"
    write_files(tmp_path, {"edits.py": edit})
    own = {"own_edits": ["edits.py:mine"], "gaps": ["T1", "mine"]}
    command.run(read_plan(params(tmp_path, {}, {"name": "a"}, {"name": "b", **own})), tmp_path / "out")
    assert [line["status"] for line in Run(0, "", "", tmp_path / "out").results] == ["scored"] * 3


@pytest.mark.stores
def test_a_stop_leaves_no_process_and_no_result_of_the_subject_that_it_cut_short(tmp_path):
    subjects = {"name": "quick"}, {"name": "slow", "factory": "saver.py:hangs"}
    out, waiting = tmp_path / "out", tmp_path / "waiting"
    arguments = [*AMIBENCH, "check", params(tmp_path, {"timeout": 600}, *subjects), "--out", out]
    running = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True)
    until(lambda: waiting.exists() and (out / "results.jsonl").exists())
    started = psutil.Process(running.pid).children(recursive=True)
    os.killpg(running.pid, signal.SIGINT)
    _, said = running.communicate()
    assert (running.returncode, "Traceback" in said) == (128 + signal.SIGINT, False)
    assert not any(map(alive, started))
    assert not os.path.exists(waiting.read_text())  # noqa: PTH110
    assert [line["subject"] for line in Run(0, "", "", out).results] == ["quick"]
    assert json.loads((out / "run.json").read_text())["complete"] is False
