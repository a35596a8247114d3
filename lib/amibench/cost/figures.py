"""Time, size and growth, of a store and of the one that it is compared with."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from amibench.method.seeded import SeededStore, Snapshot
from amibench.model import A, B
from amibench.model.findings import Cost
from amibench.runtime.workers.exercises import ROUNDS
from amibench.runtime.workers.messages import Call
from amibench.storage.copies import walk
from amibench.storage.sqlite import is_database

TURNS = 7
AT_ONCE = 25  # writes in one process, so that `timeout` bounds a hang and not a long history


class Stopwatch:
    """Times the calls of a store in one state, over several processes."""

    def __init__(self, store: SeededStore, snapshot: Snapshot) -> None:
        """Take the store, and the snapshot of the state to time."""
        self.store, self.snapshot = store, snapshot
        self.times: dict[str, list[float]] = defaultdict(list)

    def turn(self) -> None:
        """Restore the snapshot, and time the calls in one new process."""
        self.store.restore(self.snapshot)
        for call, times in self.store.worker.write([Call("cost.timed", A, B)])["returned"][0].items():
            self.times[call] += times

    def over(self, other: "Stopwatch", call: str) -> float:
        """Return this stopwatch's median time for a call, divided by the other's."""
        return _round_figure(median(self.times[call]) / median(other.times[call]))


def measure(found: Cost, store: SeededStore, twin: SeededStore | None, tick: Callable[[], object]) -> None:
    """Fill in the times, sizes and ratios of `found`.

    The seeded store, the grown store and the twin take turns, so that a busy machine slows them all.
    """
    records = len(store.expected[A]["history"]) + (ROUNDS + 1) // 2  # at the middle round
    stored, at_home = _grow(store, 9 * records)
    grown, baseline = Stopwatch(store, store.snapshot()), Stopwatch(store, store.seeded.snapshot)
    other = Stopwatch(twin, twin.seeded.snapshot) if twin else None
    for turn in range(TURNS):
        watches = (baseline, other, grown) if turn % 2 else (other, baseline)
        for watch in filter(None, watches):
            watch.turn()
        tick()
    found.records = records
    for call, times in baseline.times.items():
        setattr(found, f"{call}_ms", _round_figure(median(times)))
    found.spread = {
        call: list(map(_round_figure, quantiles(times)[::2])) for call, times in baseline.times.items()
    }
    found.growth = {call: grown.over(baseline, call) for call in ("write", "read")}
    found.bytes_per_record, found.home_bytes_per_record = round(stored + at_home, 1), round(at_home, 1)
    if twin and other:
        for call in ("write", "read", "history"):
            setattr(found, f"{call}_ratio", baseline.over(other, call))
        theirs = stored + at_home if twin is store else sum(_grow(twin, 9 * records))
        found.bytes_ratio = _round_figure((stored + at_home) / theirs) if theirs > 0 else None


def _grow(store: SeededStore, more: int) -> tuple[float, float]:
    """Add `more` records to each context. Return a record's bytes in the store and the private folder."""
    store.restore(store.seeded.snapshot)
    before, numbers = _measure_sizes(store), range(101, 101 + more)
    for start in range(0, more, AT_ONCE):
        run = {"journal": "/dev/null", "numbers": list(numbers[start : start + AT_ONCE])}
        store.worker.write([Call("cost.journaled", context, run) for context in (B, A)])
    stored, at_home = (
        (new - old) / (2 * more) for new, old in zip(_measure_sizes(store), before, strict=True)
    )
    return stored, at_home


def _measure_sizes(store: SeededStore) -> tuple[int, int]:
    """Return the bytes in the store, and those in the private folder."""
    home = store.home.root
    if store.server:  # a server's files say little of one database, so the stored values are counted
        stored = _sum_value_sizes(store.editor.storage.read())
    else:
        stored = _sum_file_sizes(home.parent / "store")
    return stored, _sum_file_sizes(home)


def _sum_file_sizes(folder: Path) -> int:
    """Add up the files' sizes, after merging each SQLite database with its write-ahead log.

    That log holds a page for every recent change, and is reused. So it is no part of what a record adds.
    """
    for file in filter(is_database, _list_files(folder)):
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return sum(file.stat().st_size for file in _list_files(folder))


def _list_files(folder: Path) -> list[Path]:
    """List the files under a folder. Links are left out, since they may lead out of the store."""
    return [Path(entry) for _, entry in walk(folder) if entry.is_file(follow_symlinks=False)]


def _sum_value_sizes(stored: Any) -> int:
    if isinstance(stored, dict | list):
        return sum(map(_sum_value_sizes, stored.values() if isinstance(stored, dict) else stored))
    return 0 if stored is None else len(stored if isinstance(stored, bytes) else str(stored))


def _round_figure(figure: float) -> float:
    """Round a figure to four significant digits."""
    return float(f"{figure:.4g}")
