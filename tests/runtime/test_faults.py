"""Faults are never verdicts. Each saver here works until it meets the edit, where a refusal would be due."""

import json
import os

import notes
import psutil
import pytest

MARK = f"{os.getpid()}.25"  # tells our sleeping processes from any other
FAULTS = {
    "hangs": ("time.sleep(600)", "timed out", None),
    "exits": ("sys.exit(7)", "exited", 7),
    "exits-hard": ("os._exit(0)", "exited with status 0", 0),
    "is-killed": ("os.kill(os.getpid(), signal.SIGKILL)", "SIGKILL", -9),
    "segfaults": ("os.kill(os.getpid(), signal.SIGSEGV)", "SIGSEGV", -11),
    "kills-its-parent": ("os.kill(os.getppid(), signal.SIGKILL); time.sleep(1)", "SIGKILL", -9),
    "runs-out-of-memory": ("bytearray(900 << 20)", "MemoryError", 0),
    "floods": ("[print('x' * 99_999) for _ in range(10**6)]", "flooded", None),
    "fills-the-disk": ("raise OSError(28, 'No space left on device')", "No space", 0),
    "is-locked": ("raise sqlite3.OperationalError('database is locked')", "locked", 0),
    "hides-a-lost-connection": ("raise ValueError('bad') from ConnectionResetError()", "ConnectionReset", 0),
    "has-a-typo": ("undefined_name", "a mistake in the driver", 0),
}


def when_edited(action, stage="head"):
    returned = "[]" if stage == "audit" else f"super().{stage}(c)"
    return f"def {stage}(self, c):\n    if self.edited():\n        {action}\n    return {returned}\n"


@pytest.fixture(scope="module")
def run(sweep):
    drivers = {name: when_edited(action) for name, (action, _, _) in FAULTS.items()}
    drivers |= {
        "cannot-be-imported": "import no_such_module",
        "audit-is-locked": when_edited("raise sqlite3.OperationalError('database is locked')", "audit"),
        "audit-says-true": "def audit(self, c): return True",
        "refuses": when_edited("raise ValueError('bad tag')"),
        "chatters": when_edited("print('{\"exit\": 1}\\n' * 1000)"),
        "leaves-a-daemon": when_edited(f"os.system('setsid sleep {MARK} &')"),
    }
    params = notes.params(drivers, edits="[T1, T3]", timeout=5, memory=512)
    return sweep(params, files=notes.files(drivers), command="check")  # a notebook for each would be slow


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_an_error_with_its_cause(run, name):
    _, cause, exit_code = FAULTS[name]
    cell = run.cell(name, "T1")
    assert (cell["status"], cell["verdict"], cell["exit_code"]) == ("error", None, exit_code)
    assert cause in cell["reason"]
    assert run.cell(name, "T3")["verdict"] == "ACCEPTED", "the next trial must not suffer"


def test_a_driver_that_cannot_be_imported_still_gets_a_line_for_each_trial(run):
    assert run.verdicts("cannot-be-imported") == {"T1": "error", "T3": "error"}
    assert "no_such_module" in run.cell("cannot-be-imported", "T1")["reason"]


def test_a_fault_in_the_audit_is_not_a_report(run):
    assert run.cell("audit-is-locked", "T1")["status"] == "error"
    assert "not a list of problems" in run.cell("audit-says-true", "T1")["reason"]


def test_the_other_subjects_finish_and_3_wins_over_1(run):
    assert run.cell("chatters", "T1")["verdict"] == "ACCEPTED"
    refused = run.cell("refuses", "T1")
    # The history served the edit while the head raised.
    assert (refused["verdict"], refused["detected_at"], refused["refusal"]) == ("REPORTED", "read", "unknown")
    assert run.code == 3
    assert "Traceback" not in run.stderr


def test_no_process_of_a_saver_outlives_its_call(run):
    assert run.cell("leaves-a-daemon", "T1")["verdict"] == "ACCEPTED"
    assert not [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", MARK]]


SAVERS = """
import datetime, sqlite3
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver

def broken(conn):
    raise RuntimeError("no key configured")

class Odd(SqliteSaver):
    def get_tuple(self, config):
        found = super().get_tuple(config)
        if found and found.checkpoint["channel_values"].get("status") == "granted":
            odd = [HumanMessage("hi"), b"\\xff\\x00", datetime.date(2026, 1, 2), float("nan"), {(1, 2): {3}}]
            found.checkpoint["channel_values"]["who"] = odd
        return found
"""


@pytest.fixture(scope="module")
def savers(sweep):
    params = """
        edits: T1
        variants: standard
        subjects:
          - {store: langgraph-sqlite, name: broken, factory: "savers.py:broken"}
          - {store: langgraph-sqlite, name: odd, factory: "savers.py:Odd"}
          - {store: langgraph-sqlite, name: unimportable, factory: "bad.py:make"}
    """
    return sweep(params, files={"savers.py": SAVERS, "bad.py": "import no_such_module"}, command="check")


@pytest.mark.parametrize("name, cause", [("broken", "no key configured"), ("unimportable", "no_such_module")])
def test_a_factory_that_fails_is_an_error(savers, name, cause):
    assert savers.cell(name, "T1")["status"] == "error"
    assert cause in savers.cell(name, "T1")["reason"]
    assert savers.code == 3


def test_values_that_are_not_json_are_saved_readably(savers):
    message, data, date, nan, keyed = savers.cell("odd", "T1")["served"]["head"]["values"]["who"]
    assert (message["type"], message["content"]) == ("human", "hi")
    assert [data, date, nan] == [{"$bytes": "ff00"}, {"$date": "2026-01-02"}, {"$float": "nan"}]
    assert keyed == {"$tuple (1, 2)": {"$set": [3]}}
    for line in (savers.out / "results.jsonl").read_text().splitlines():
        json.loads(line, parse_constant=pytest.fail)


@pytest.mark.stores  # three sweeps
def test_fail_on_accepted_and_nothing_scored(sweep):
    files = notes.files({"open": ""})
    assert sweep(notes.params(["open"]), "--fail-on", "accepted", files=files).code == 1
    files |= notes.store("exits", when_edited("sys.exit(7)"))
    assert sweep(notes.params(["open", "exits"]), "--fail-on", "accepted", files=files).code == 3
    files = notes.store("bare", editor="relabelled = amibench.Editor.relabelled")
    nothing = sweep(notes.params(["bare"], edits="T8"), files=files)
    assert (nothing.code, nothing.cell("bare", "T8")["status"]) == (3, "not_applicable")
