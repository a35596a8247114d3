"""`make bench`: every ratio in docs/performance.md, from one run. Give it an idle machine."""

import json
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from amibench.method.measure import prepare
from amibench.method.seeded import SeededStore
from amibench.method.trial import run_trial
from amibench.model import Settings, Subject
from amibench.model.paths import DEFAULT_PARAMS
from amibench.model.results import read_results
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import resolve
from amibench.sweep.params.plan import read_plan

HERE = Path(__file__).parent
AMIBENCH = Path(sys.executable).with_name("amibench")
# The coordinator's own peak, without its kernels and workers.
WITH_PEAK = (
    "import atexit, resource; from amibench.front.cli import main;"
    "atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)); main()"
)


class Trials(NamedTuple):
    scored: int
    ours: float
    baseline: float
    limit: float


class Sweep(NamedTuple):
    seconds: float
    peak: int
    results: list[list[Any]]


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(*command: str | Path, status: int = 0) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def trials(subject: Subject, settings: Settings) -> Trials:
    """Total seconds for the subject's scored trials, each made our way and then the baseline's."""
    python = interpreter(resolve(subject))
    count, ours, baseline = 0, 0.0, 0.0
    with SeededStore(subject, settings, python) as store:
        folder = store.home.root.with_name("store")
        files = (folder / "checkpoints.db", store.home.root / ".key")
        for _ in range(settings.repeats):
            prepare(store)
            for case in settings.cases:
                start = time.perf_counter()
                result = run_trial(store, case)
                json.dumps(vars(result))
                middle = time.perf_counter()
                if result.context is None:
                    continue
                store.restore(store.seeded)
                run(sys.executable, HERE / "cold_edit.py", folder, json.dumps(subject.options), *case)
                run(python, HERE / "bare.py", "cold", *files, result.context)
                count, ours, baseline = (
                    count + 1,
                    ours + middle - start,
                    baseline + time.perf_counter() - middle,
                )
        store.restore(store.seeded)
        return Trials(
            count, ours, baseline, count * float(run(python, HERE / "bare.py", "fork", *files, "A"))
        )


def sweep(*flags: str, subjects: int = 2, repeats: int = 3, records: int = 5) -> Sweep:
    """The default sweep, or a larger one of its kind, into a new folder."""
    entries = [
        {
            "store": "langgraph-sqlite",
            "name": f"s{n}",
            "serializer": ["plain", "encrypted"],
            "records": records,
        }
        for n in range(subjects // 2)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        params, out = Path(scratch, "params.yaml"), Path(scratch, "out")
        params.write_text(json.dumps({"repeats": repeats, "subjects": entries}))
        start = time.perf_counter()
        printed = run(sys.executable, "-c", WITH_PEAK, "sweep", params, "--out", out, *flags)
        seconds = time.perf_counter() - start
        keys = ("subject", "edit", "variant", "repeat", "status", "verdict", "effect", "served")
        return Sweep(
            seconds, int(printed.split()[-1]), [[line[key] for key in keys] for line in read_results(out)]
        )


def say(what: str, measured: str, target: str = "", met: bool = True) -> None:
    print(f"| {what} | {measured} | {target}{'' if met else ' (missed)'} |", flush=True)


def growth(what: str, smaller: Sweep, larger: Sweep) -> None:
    slower, fatter = larger.seconds / smaller.seconds, larger.peak / smaller.peak
    figures = f"{slower:.1f} times the time, {fatter:.2f} times the coordinator's memory"
    say(f"Ten times the {what}", figures, "11 and 2", slower <= 11 and fatter < 2)


def main() -> None:
    print(
        f"{platform.platform(terse=True)}, {psutil.cpu_count()} cores, Python {platform.python_version()}\n"
    )
    print("| What | Measured | Target |\n|---|---|---|")
    plan = read_plan(DEFAULT_PARAMS)
    each = [trials(subject, plan.settings) for subject in plan.subjects]
    count, ours, baseline, limit = map(sum, zip(*each, strict=True))
    figures = f"1/{baseline / ours:.0f} ({1000 * ours / count:.0f} ms against {baseline / count:.2f} s)"
    say("One more trial, against the baseline's", figures, "1/30", baseline / ours >= 30)
    say(
        "The same, against a bare fork, open and read",
        f"{ours / limit:.1f} times ({1000 * limit / count:.0f} ms)",
    )

    default = sorted(sweep() for _ in range(3))[1]
    figures = f"1/{baseline / default.seconds:.0f} ({default.seconds:.1f} s against {baseline:.0f} s)"
    say(f"Warm default sweep of {count} scored trials", figures, "1/10", baseline / default.seconds >= 10)

    pairs = [(sweep("--jobs", "1", subjects=8), sweep("--jobs", "2", subjects=8)) for _ in range(3)]
    one, two = sorted(pairs, key=lambda pair: pair[0].seconds / pair[1].seconds)[1]
    gain, equal = one.seconds / two.seconds, all(a.results == b.results for a, b in pairs)
    figures = f"{gain:.2f} times as fast ({two.seconds:.0f} s against {one.seconds:.0f} s)"
    figures += ", equal results" if equal else ", DIFFERENT results"
    say("`--jobs 2` on eight subjects", figures, "1.6", gain >= 1.6 and equal)

    growth("subjects (2 to 20)", default, sweep(subjects=20))
    growth("repeats (3 to 30)", default, sweep(repeats=30))
    growth("records (5 to 50)", default, fifty := sweep(records=50))
    growth("records (50 to 500)", fifty, sweep(records=500))

    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as bad:
        print("subjects: langraph-sqlite", file=bad, flush=True)
        quick = {
            "`amibench --help`": partial(run, AMIBENCH, "--help"),
            "Refusing bad params": partial(run, AMIBENCH, "sweep", bad.name, status=2),
        }
        for what, command in quick.items():
            seconds = statistics.median(timed(command) for _ in range(9))
            say(what, f"{seconds:.2f} s", "0.3 s", seconds <= 0.3)


if __name__ == "__main__":
    main()
