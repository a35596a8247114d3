"""Measures every ratio in docs/performance.md in one run. Start it with `make bench`, on an idle machine."""

import json
import platform
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import psutil
import tool_agent
from cost import DELAY_MS, against_itself, planted_delay
from trials import Timing, accepted, cold_trials, cpu_of_a_try, run, scored_trials, timed

from amibench.model.errors import Unavailable
from amibench.model.paths import DEFAULT_PARAMS
from amibench.model.results import read_results
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import resolve
from amibench.sweep.params.plan import one_subject, read_plan

SECTIONS = (
    "trial",
    "tries",
    "postgres",
    "search",
    "check",
    "agents",
    "sweep",
    "jobs",
    "growth",
    "start",
    "seal",
    "cost",
)
AMIBENCH = Path(sys.executable).with_name("amibench")
# Runs the command, and prints its own peak memory, without that of its kernels and workers.
WITH_PEAK = (
    "import atexit, resource; from amibench.cli.main import main;"
    "atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)); main()"
)
COLD_IMPORT = "import langgraph.graph, langgraph.checkpoint.sqlite"
SQLITE = {"store": "langgraph-sqlite"}
PLAIN = SQLITE | {"serializer": "plain"}
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


class TableLine(NamedTuple):
    """One line of the printed table."""

    what: str
    measured: str
    target: str = ""
    met: bool = True


class CommandRun(NamedTuple):
    """What one command took, in seconds and in peak memory, and the results that it wrote."""

    seconds: float
    peak: int
    lines: list[Any]


def command(name: str, params: dict[str, Any], *flags: str) -> CommandRun:
    """Run `amibench sweep` or `amibench search` into a new folder, and measure it."""
    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "params.yaml"), Path(scratch, "out")
        file.write_text(json.dumps(params))
        start = time.perf_counter()
        printed = run(sys.executable, "-c", WITH_PEAK, name, file, "--out", out, *flags)
        seconds, peak = time.perf_counter() - start, int(printed.split()[-1])
        if name == "search":
            return CommandRun(seconds, peak, [json.loads((out / "search.jsonl").read_text())])
        keys = ("subject", "edit", "variant", "repeat", "status", "verdict", "effect")
        return CommandRun(seconds, peak, [{key: line[key] for key in keys} for line in read_results(out)])


def growth(what: str, smaller: CommandRun, larger: CommandRun) -> TableLine:
    """Compare the time and memory of a run with those of one that is ten times its size."""
    slower, fatter = larger.seconds / smaller.seconds, larger.peak / smaller.peak
    figures = f"{slower:.1f} times the time, {fatter:.2f} times the coordinator's memory"
    return TableLine(f"Ten times the {what}", figures, "11 and 2", slower <= 11 and fatter <= 2)


def ratio(what: str, ours: float, other: float, most: float) -> TableLine:
    """Compare two times in seconds. The target is met if ours is at most `most` times the other."""
    figures = f"{ours / other:.2f} times ({1000 * ours:.0f} ms against {1000 * other:.0f} ms)"
    return TableLine(what, figures, f"{most:g}", ours / other <= most)


class Bench:
    """The benchmark. Each name in `SECTIONS` is a method that yields that section's lines."""

    def __init__(self, small: bool) -> None:
        """Read the default params. A `small` benchmark only shows that the sections run."""
        self.small, self.plan = small, read_plan(DEFAULT_PARAMS)
        self.rounds = 1 if small else 5

    @cached_property
    def timings(self) -> list[list[Timing]]:
        """Time the trials of each default subject, once for all sections."""
        return [scored_trials(subject, self.plan.settings, self.rounds) for subject in self.plan.subjects]

    @cached_property
    def cold(self) -> float:
        """Measure the mean seconds of a trial that starts new interpreters to edit and to read."""
        each = (cold_trials(subject, self.plan.settings, self.rounds) for subject in self.plan.subjects)
        return statistics.mean(seconds for listed in each for seconds in listed)

    def trial(self) -> Iterator[TableLine]:
        """Compare a trial with a bare fork, and with a trial in new interpreters."""
        timings = [timing for listed in self.timings for timing in listed]
        yield ratio("An ACCEPTED trial, against a bare fork, open and read", *accepted(timings), most=2)
        ours = statistics.mean(timing.ours for timing in timings)
        figures = f"1/{self.cold / ours:.0f} ({1000 * ours:.0f} ms against {self.cold:.2f} s)"
        yield TableLine(
            "Any trial, confirmed, against the baseline's", figures, "1/30", self.cold / ours >= 30
        )

    def tries(self) -> Iterator[TableLine]:
        """Compare the CPU time of one try with that of a bare fork."""
        times = cpu_of_a_try(self.plan.subjects[0], self.plan.settings, most=20 if self.small else 1000)
        yield ratio("A try, against a bare fork, open and read, in CPU time", *times, most=1.5)

    def postgres(self) -> Iterator[TableLine]:
        """Compare a trial on PostgreSQL with a bare fork, if the server is installed."""
        what = "An ACCEPTED trial on PostgreSQL"
        settings, subject = one_subject({}, {"store": "langgraph-postgres", "serializer": "plain"})
        try:
            ours, bare = accepted(scored_trials(subject, settings, self.rounds))
        except Unavailable as error:
            yield TableLine(what, f"not measured: {error}")
            return
        shares = f"{1000 * bare:.0f} ms the library's and the server's, {1000 * (ours - bare):.0f} ms ours"
        yield TableLine(what, f"{ours / bare:.2f} times a bare fork, open and read ({shares})")

    def search(self) -> Iterator[TableLine]:
        """Measure one trial of a search, and how a search grows with its budget."""
        budget, subject = 5 if self.small else 100, self.plan.subjects[-1]
        params = {"subjects": [SQLITE | {"serializer": subject.options["serializer"]}]}
        few, many = (
            command("search", params, "--trials", str(n), "--jobs", "1") for n in (budget, 10 * budget)
        )
        counts = [searched.lines[0]["trials"] for searched in (few, many)]
        each = (many.seconds - few.seconds) / (counts[1] - counts[0])
        yield ratio(
            "A search's trial, against an ACCEPTED one", each, accepted(self.timings[-1])[0], most=1.5
        )
        yield growth(f"search's budget ({counts[0]} to {counts[1]} trials)", few, many)

    def check(self) -> Iterator[TableLine]:
        """Compare the gate with a cold import of LangGraph."""
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
            print(json.dumps({"variants": "standard", "subjects": [PLAIN]}), file=file, flush=True)
            times = self._time_gate(file.name, status=1, rounds=15)  # this saver notices nothing
        what = "`amibench check` of the ten standard edits, against a cold import of LangGraph and its saver"
        yield ratio(what, *times, most=1.5)
        if not self.small:
            with tempfile.TemporaryDirectory() as scratch:
                out = Path(scratch, "out")

                def gate() -> None:
                    shutil.rmtree(out, ignore_errors=True)  # or the gate would reuse its results
                    run(AMIBENCH, "check", EXAMPLES / "signing/params.yaml", "--out", out)

                times = self._time_beside_import(gate, rounds=3)
                count = sum(line["tries"] or 0 for line in read_results(out))
            line = ratio("The whole gate on `examples/signing`, against the same import", *times, most=20)
            yield line._replace(measured=f"{line.measured}, for {count:,} tries")

    def agents(self) -> Iterator[TableLine]:
        """Compare the gates on the example agent with a cold import of that agent."""
        return map(TableLine._make, tool_agent.lines(self.small))

    def sweep(self) -> Iterator[TableLine]:
        """Compare the default sweep with as many trials in new interpreters."""
        default = self._sweep(repeats=1 if self.small else self.plan.settings.repeats)
        count = sum(line["status"] == "scored" for line in default.lines)
        gain = count * self.cold / default.seconds
        figures = f"1/{gain:.0f} ({default.seconds:.1f} s against {count * self.cold:.0f} s)"
        yield TableLine(f"Warm default sweep of {count} scored trials", figures, "1/10", gain >= 10)

    def jobs(self) -> Iterator[TableLine]:
        """Measure what a second job gains, and check that it changes no verdict."""
        subjects = 2 if self.small else 6
        one, two = (self._sweep("--jobs", jobs, subjects=subjects, repeats=2) for jobs in "12")
        gain, equal = one.seconds / two.seconds, one.lines == two.lines
        figures = f"{gain:.2f} times as fast ({two.seconds:.0f} s against {one.seconds:.0f} s)"
        figures += ", equal verdicts" if equal else ", DIFFERENT verdicts"
        yield TableLine(f"`--jobs 2` on {subjects} subjects", figures, "1.6", gain >= 1.6 and equal)

    def growth(self) -> Iterator[TableLine]:
        """Measure how a sweep grows with its records, subjects and repeats."""
        least = self._sweep()
        fifty = self._sweep(records=50)
        yield growth("records (5 to 50)", least, fifty)
        if not self.small:
            yield growth("records (50 to 500)", fifty, self._sweep(records=500))
            yield growth("subjects (2 to 20)", least, self._sweep(subjects=20))
            yield growth("repeats (1 to 10)", least, self._sweep(repeats=10))

    def start(self) -> Iterator[TableLine]:
        """Time two commands that should answer at once."""
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as bad:
            print("subjects: langraph-sqlite", file=bad, flush=True)
            quick = {
                "`amibench --help`": partial(run, AMIBENCH, "--help"),
                "Refusing bad params": partial(run, AMIBENCH, "sweep", bad.name, statuses=(2,)),
            }
            for what, work in quick.items():
                seconds = statistics.median(timed(work) for _ in range(self.rounds))
                yield TableLine(what, f"{seconds:.2f} s", "0.3 s", seconds <= 0.3)

    def seal(self) -> Iterator[TableLine]:
        """Measure what the seal costs."""
        from seal import lines  # which imports LangGraph

        return map(TableLine._make, lines(self.small))

    def cost(self) -> Iterator[TableLine]:
        """Check `amibench cost` against two known answers, and time the command itself."""
        ratios = against_itself()
        figures = "{:.2f} for a write, {:.2f} for a head read, {:.2f} for a history".format(*ratios)
        met = all(0.8 <= one <= 1.25 for one in ratios)
        yield TableLine("The cost of a store against itself", figures, "0.8 to 1.25", met)
        delay = planted_delay()
        met = 0.8 <= delay / DELAY_MS <= 1.25
        yield TableLine("The cost of a delay planted in each write", f"{delay:.1f} ms", f"{DELAY_MS} ms", met)
        with tempfile.TemporaryDirectory() as scratch:
            params = Path(scratch, "params.yaml")
            params.write_text(json.dumps({"subjects": [SQLITE | {"serializer": "encrypted"}]}))
            times = self._time_beside_import(
                partial(run, AMIBENCH, "cost", params, "--out", scratch), rounds=3
            )
        yield ratio("`amibench cost` of a saver and its twin, against a cold import", *times, most=20)

    def _time_gate(self, params: str | Path, status: int, rounds: int) -> tuple[float, float]:
        return self._time_beside_import(partial(run, AMIBENCH, "check", params, statuses=(status,)), rounds)

    def _time_beside_import(self, work: Callable[[], object], rounds: int) -> tuple[float, float]:
        """Return the median seconds of the work and of a cold import.

        The two are timed in turn, since the time to start a process drifts by as much as a third.
        """
        cold = partial(run, interpreter(resolve(one_subject({}, PLAIN)[1])), "-c", COLD_IMPORT)
        pairs = [(timed(work), timed(cold)) for _ in range(1 if self.small else rounds)]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        return ours, theirs

    def _sweep(self, *flags: str, subjects: int = 2, repeats: int = 1, records: int = 5) -> CommandRun:
        """Run the default sweep, with this many subjects, repeats and records."""
        entry = SQLITE | {"serializer": ["plain", "encrypted"], "records": records}
        entries = [entry | {"name": f"s{number}"} for number in range(subjects // 2)]
        edits = ["T1"] if self.small else list(self.plan.settings.edits)
        return command("sweep", {"repeats": repeats, "edits": edits, "subjects": entries}, *flags)


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--small", is_flag=True, help="Only show that it runs; the figures mean little.")
def main(sections: tuple[str, ...], small: bool) -> None:
    """Print the table of docs/performance.md, or some sections of it."""
    start, bench = time.perf_counter(), Bench(small)
    print(f"{platform.platform(terse=True)}, {psutil.cpu_count()} cores, Python {platform.python_version()}")
    print("\n| What | Measured | Target |\n|---|---|---|")
    for section in sections or SECTIONS:
        for what, measured, target, met in getattr(bench, section)():
            print(f"| {what} | {measured} | {target}{'' if met else ' (missed)'} |", flush=True)
    print(f"\nMeasured in {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
