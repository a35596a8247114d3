"""Tests go through the real command line wherever they can."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from textwrap import dedent

import psutil
import pytest
from hypothesis import settings

from amibench.attacks.store import EditableStore
from amibench.method.measure import run_repeat
from amibench.model import Case
from amibench.model.document import from_python
from amibench.sweep.params.plan import plan_of, read_plan

ROOT = Path(__file__).resolve().parent.parent
AMIBENCH = [sys.executable, "-m", "amibench"]
# These make many tries each. test_small_edits.py, test_designs.py and the calibration test them.
SMALL_EDITS = ("each", "front", "whole", "anywhere", "shifted", "field", "next-write")
MANY_TRIES = (*SMALL_EDITS, "stripped", "rebuilt")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    out: Path | None = None

    @cached_property
    def results(self):
        return [json.loads(line) for line in (self.out / "results.jsonl").read_text().splitlines()]

    def cell(self, subject, edit, variant="standard"):
        """The first repeat of one trial."""
        wanted = (subject, edit, variant)
        return next(r for r in self.results if (r["subject"], r["edit"], r["variant"]) == wanted)

    def verdicts(self, subject, variant="standard"):
        """Edit -> verdict, or the status where there is none."""
        chosen = (r for r in self.results if (r["subject"], r["variant"]) == (subject, variant))
        return {r["edit"]: r["verdict"] or r["status"] for r in chosen}

    def __repr__(self):
        return f"exit {self.code}\n{self.stdout}\n{self.stderr}"


def amibench(*arguments, cwd=None, env=None):
    command = [*AMIBENCH, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env={**os.environ, **(env or {})})
    return Run(done.returncode, done.stdout, done.stderr)


def seeded_store(store, **params):
    """One subject's store, worker and editor in this process. It is not seeded yet."""
    settings = {key: params.pop(key) for key in ("timeout", "isolation") if key in params}
    plan = plan_of(from_python({**settings, "subjects": [{"store": str(store), **params}]}), Path.cwd())
    (subject,) = plan.subjects
    return EditableStore(subject, plan.settings)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture(scope="session")
def cli():
    """cli("stores") runs the command."""
    return amibench


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    """sweep(PARAMS, *flags): PARAMS is YAML text or a Path; `files` are written beside the text."""

    def run(params, *flags, files=None, folder=None, env=None, command="sweep"):
        folder = folder or tmp_path_factory.mktemp("sweep")
        write_files(folder, files or {})
        if isinstance(params, str):
            (folder / "params.yaml").write_text(dedent(params))
            params = folder / "params.yaml"
        done = amibench(command, params, "--out", folder / "out", *flags, env=env)
        done.out = folder / "out"
        return done

    return run


@pytest.fixture(scope="session")
def measure(tmp_path_factory):
    """As `sweep`, with no notebook and no report: for tests of the method alone.

    It leaves out the small edits, and the variants in `without`: those of many tries take most of the time.
    """

    def run(params, files=None, without=()):
        folder = tmp_path_factory.mktemp("measure")
        write_files(folder, {**(files or {}), "params.yaml": params})
        plan, lines = read_plan(folder / "params.yaml"), []
        cases = [case for case in plan.settings.cases if case.variant not in (*SMALL_EDITS, *without)]
        for subject in plan.subjects:
            with EditableStore(subject, plan.settings) as store:
                for repeat in range(1, plan.settings.repeats + 1):
                    lines += map(vars, run_repeat(store, cases, repeat, lambda: None).results)
        (folder / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        done = Run(0, "", "", folder)
        done.results = lines
        return done

    return run


@pytest.fixture
def trials(tmp_path_factory):
    """trials(PARTS, "T1", "T1 rebuilt"): the results of these trials alone, on a store built from parts."""

    def run(parts, *labels, **subject):
        with seeded_store(parts.write(tmp_path_factory.mktemp("parts")), **subject) as store:
            return run_repeat(store, [Case(*label.split()) for label in labels], 1, lambda: None).results

    return run


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Notebook 11 runs two whole gates, which `make test` leaves to `make test-all`."""
    for item in items:
        if item.path.name == "11-your-agent.ipynb":
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"no test may be skipped in CI: {report.longrepr}"
    return report
