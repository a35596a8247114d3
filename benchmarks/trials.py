"""Times single trials. Each is timed right beside its yardstick, so that both meet the same noise."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil

from amibench.attacks.store import EditableStore
from amibench.attacks.tries import COVER_UPS, SMALL_EDITS
from amibench.attacks.value_edits import field
from amibench.method.measure import prepare
from amibench.method.seeded import SeededStore
from amibench.method.trial import run_trial
from amibench.method.tries import make_if_possible
from amibench.model import ACCEPTED, A, Case, Result, Settings, Subject
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import resolve

HERE = Path(__file__).parent


class Timing(NamedTuple):
    """One trial's result, its seconds, and the seconds of a bare fork that reads the same context."""

    result: Result
    ours: float
    bare: float


def timed(work: Callable[[], object]) -> float:
    """Call a function, and return the seconds that it took."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(*command: str | Path, statuses: tuple[int, ...] = (0,)) -> str:
    """Run a command and return its output. Exit if its status is not one of `statuses`."""
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in statuses:
        sys.exit(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def accepted(timings: list[Timing]) -> tuple[float, float]:
    """Return the mean seconds of an ACCEPTED trial, and of the bare fork beside it."""
    chosen = [timing for timing in timings if timing.result.verdict == ACCEPTED]
    return sum(one.ours for one in chosen) / len(chosen), sum(one.bare for one in chosen) / len(chosen)


def scored_trials(subject: Subject, settings: Settings, rounds: int) -> list[Timing]:
    """Time the variants of few tries. The first round makes the baselines, and is not counted."""
    timings = []
    with _open_seeded_store(subject, settings) as store, _start_bare_forks(store) as (bare, _):
        single = (case for case in settings.cases if case.variant not in (*SMALL_EDITS, *COVER_UPS))
        cases = [case for case in single if run_trial(store, case).verdict]
        for case in cases * rounds:
            start = time.perf_counter()
            result = run_trial(store, case)
            json.dumps(vars(result))
            seconds = time.perf_counter() - start
            store.restore(store.seeded.snapshot)
            timings.append(Timing(result, seconds, bare(result.context or A)))
    return timings


def cpu_of_a_try(subject: Subject, settings: Settings, most: int) -> tuple[float, float]:
    """Return the mean CPU seconds of a `field` try, and of a bare fork that reads the same edited store."""
    with _open_seeded_store(subject, settings) as store, _start_bare_forks(store) as (bare, forker):
        all_before, theirs_before = _sum_cpu_seconds(psutil.Process()), _sum_cpu_seconds(forker)
        count = 0
        for way in islice(field(store, Case("T8", "field")), most):
            if make_if_possible(store, way):  # the time of those that storage refuses counts against the rest
                bare(way.read)
                count += 1
        everything = _sum_cpu_seconds(psutil.Process()) - all_before
        theirs = _sum_cpu_seconds(forker) - theirs_before
    return (everything - theirs) / count, theirs / count


def _sum_cpu_seconds(process: psutil.Process) -> float:
    """Sum the CPU time of a process and of all its descendants, living or ended."""
    total = 0.0
    for one in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(one.cpu_times()[:4])
    return total


def cold_trials(subject: Subject, settings: Settings, count: int) -> list[float]:
    """Time the first `count` standard edits, each with one new interpreter to edit and one to read."""
    with _open_seeded_store(subject, settings) as store:
        edit = (sys.executable, HERE / "cold_edit.py", _get_data_folder(store), json.dumps(subject.options))
        read = _build_bare_command(store, "cold")

        def cold(case: Case) -> float:
            store.restore(store.seeded.snapshot)
            return timed(lambda: (run(*edit, *case), run(*read)))

        return [cold(Case(name)) for name in settings.edits[:count]]


@contextmanager
def _open_seeded_store(subject: Subject, settings: Settings) -> Iterator[SeededStore]:
    with EditableStore(subject, settings) as store:
        prepare(store)
        yield store


@contextmanager
def _start_bare_forks(store: SeededStore) -> Iterator[tuple[Callable[[str], float], psutil.Process]]:
    """Start bare.py. Yield a function that times one forked read of a context, and the script's process."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        _build_bare_command(store, "fork"), stdin=pipe, stdout=pipe, text=True, env={}
    ) as forker:

        def fork(context: str) -> float:
            assert forker.stdin
            assert forker.stdout
            print(context, file=forker.stdin, flush=True)
            return float(forker.stdout.readline())

        fork(A)  # until it has started
        yield fork, psutil.Process(forker.pid)


def _build_bare_command(store: SeededStore, mode: str) -> list[str | Path]:
    """Build the command that runs bare.py on this store."""
    place = store.server.address if store.server else _get_data_folder(store) / "checkpoints.db"
    return [interpreter(resolve(store.subject)), HERE / "bare.py", mode, place, store.home.root / ".key", A]


def _get_data_folder(store: SeededStore) -> Path:
    return store.home.root.with_name("store")
