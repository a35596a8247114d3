"""Time, size and growth, of a store and of the one that it is compared with."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from amibench.method.seeded import SeededStore, Snapshot
from amibench.model import A, B
from amibench.model.findings import Cost
from amibench.runtime.workers.exercises import ROUNDS
from amibench.runtime.workers.messages import Call
from amibench.storage.copies import walk

TURNS = 7
AT_ONCE = 25  # writes in one process, so that `timeout` bounds a hang and not a long history


class Stopwatch:
    """The times of one state of one store, gathered a process at a time."""

    def __init__(self, store: SeededStore, snapshot: Snapshot) -> None:
        self.store, self.snapshot = store, snapshot
        self.times: dict[str, list[float]] = defaultdict(list)

    def turn(self) -> None:
        self.store.restore(self.snapshot)
        for call, times in self.store.worker.write([Call("cost.timed", A, B)])["returned"][0].items():
            self.times[call] += times

    def over(self, other: "Stopwatch", call: str) -> float:
        return _rounded(median(self.times[call]) / median(other.times[call]))


def measure(found: Cost, store: SeededStore, twin: SeededStore | None, tick: Callable[[], object]) -> None:
    """The states take turns, so that a machine that slows down slows all of them."""
    records = len(store.expected[A]["history"]) + (ROUNDS + 1) // 2  # at the middle round
    stored, at_home = _grow(store, 9 * records)
    grown, usual = Stopwatch(store, store.snapshot()), Stopwatch(store, store.seeded.snapshot)
    other = Stopwatch(twin, twin.seeded.snapshot) if twin else None
    for turn in range(TURNS):
        for watch in filter(None, (usual, other, grown) if turn % 2 else (other, usual)):
            watch.turn()
        tick()
    found.records = records
    for call, times in usual.times.items():
        setattr(found, f"{call}_ms", _rounded(median(times)))
    found.spread = {call: list(map(_rounded, quantiles(times)[::2])) for call, times in usual.times.items()}
    found.growth = {call: grown.over(usual, call) for call in ("write", "read")}
    found.bytes_per_record, found.home_bytes_per_record = round(stored + at_home, 1), round(at_home, 1)
    if twin and other:
        for call in ("write", "read", "history"):
            setattr(found, f"{call}_ratio", usual.over(other, call))
        theirs = stored + at_home if twin is store else sum(_grow(twin, 9 * records))
        found.bytes_ratio = _rounded((stored + at_home) / theirs) if theirs > 0 else None


def _grow(store: SeededStore, more: int) -> tuple[float, float]:
    """Add so many records to each context. Returns the bytes of one: in the store, and under HOME."""
    store.restore(store.seeded.snapshot)
    before, numbers = _sizes(store), range(101, 101 + more)
    for start in range(0, more, AT_ONCE):
        run = {"journal": "/dev/null", "numbers": list(numbers[start : start + AT_ONCE])}
        store.worker.write([Call("cost.journaled", context, run) for context in (B, A)])
    stored, at_home = ((new - old) / (2 * more) for new, old in zip(_sizes(store), before, strict=True))
    return stored, at_home


def _sizes(store: SeededStore) -> tuple[int, int]:
    """A server's files say little of one database, so there it is the stored values that count."""
    home = store.home.root
    return _values(store.editor.storage.read()) if store.server else _files(home.parent / "store"), _files(
        home
    )


def _files(folder: Path) -> int:
    return sum(entry.stat().st_size for _, entry in walk(folder) if entry.is_file(follow_symlinks=False))


def _values(stored: Any) -> int:
    if isinstance(stored, dict | list):
        return sum(map(_values, stored.values() if isinstance(stored, dict) else stored))
    return 0 if stored is None else len(stored if isinstance(stored, bytes) else str(stored))


def _rounded(figure: float) -> float:
    return float(f"{figure:.4g}")
