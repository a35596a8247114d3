"""The benchmark does the work that it names, and holds it to the targets. Its clock is replaced here."""

import importlib
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from conftest import ROOT

from amibench.model import DRAFTS
from amibench.sweep.params.plan import read_plan

MANUAL = (ROOT / "docs/performance.md").read_text()


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("bench")


def table(bench, *arguments):
    done = CliRunner().invoke(bench.main, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return re.findall(r"^\| (.+) \| (\d.+) \| (.+) \|$", done.output, re.MULTILINE)


@pytest.mark.parametrize(
    ("standard_edits", "whole", "due"),
    [
        (3.0, 40.2, [("1.50 times (3000 ms", "1.5"), ("20.10 times (40200 ms", "20 (missed)")]),
        (3.1, 40.0, [("1.55 times (3100 ms", "1.5 (missed)"), ("20.00 times (40000 ms", "20")]),
    ],
)
def test_each_gate_is_held_to_its_share_of_cold_imports(bench, monkeypatch, standard_edits, whole, due):
    plans, clock = {}, []

    def run(*command, statuses=(0,)):
        if command[1] != "check":
            assert "langgraph.graph" in command[2]
            clock.append(2.0)
            return
        is_signing = Path(command[2]) == ROOT / "examples/signing/params.yaml"
        plans.setdefault(is_signing, (read_plan(Path(command[2])).settings, statuses))
        slow_start = 0 if clock else 100  # which a median ignores
        clock.append((whole if is_signing else standard_edits) + slow_start)

    monkeypatch.setattr(bench, "run", run)
    monkeypatch.setattr(bench, "timed", lambda work: (work(), clock[-1])[1])
    monkeypatch.setattr(bench, "read_results", lambda out: [{"tries": 1000}, {"tries": None}, {"tries": 2}])
    rows = table(bench, "check")
    assert [(row[1].partition(" against")[0], row[2]) for row in rows] == due
    assert rows[1][1].endswith("against 2000 ms), for 1,002 tries")
    assert all(f"| {what} |" in MANUAL for what, _, _ in rows)
    (standard, fails), (every, passes) = plans[False], plans[True]
    assert ([case.label for case in standard.cases], fails) == (list(DRAFTS["bpm-00"]), (1,))
    assert ({"stripped", "rebuilt"} <= {case.variant for case in every.cases}, passes) == (True, (0,))


@pytest.mark.parametrize(("seconds", "peak", "met"), [(22, 200, True), (23, 200, False), (22, 210, False)])
def test_growth_is_missed_by_time_or_by_memory(bench, seconds, peak, met):
    assert (
        bench.growth("records", bench.CommandRun(2, 100, []), bench.CommandRun(seconds, peak, [])).met is met
    )


def test_a_command_that_ends_otherwise_than_it_should_gives_no_figure(bench, tmp_path):
    (tmp_path / "params.yaml").write_text("subjects: no-such-store")
    with pytest.raises(SystemExit, match="ended with 2"):
        bench.run(bench.AMIBENCH, "check", tmp_path / "params.yaml", statuses=(1,))


@pytest.mark.stores
def test_the_trials_that_are_timed_are_the_default_sweeps(bench):
    small = bench.Bench(small=True)
    lines = list(small.trial())
    assert len(lines) == 2 and "| `trial`" in MANUAL
    plain, encrypted = ({t.result.case.label: t.result.verdict for t in timings} for timings in small.timings)
    assert (plain["T1"], encrypted["T1"], encrypted["T1 plaintext"]) == ("ACCEPTED", "REJECTED", "ACCEPTED")
    assert plain.keys() >= set(DRAFTS["bmwg-01"]) and set(plain.values()) == {"ACCEPTED"}
