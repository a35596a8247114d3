"""Checks `amibench cost` in two cases where the right answer is known."""

import tempfile
from pathlib import Path
from typing import Any

import amibench

DELAY_MS = 20
SAVER = f"""
import time

from langgraph.checkpoint.sqlite import SqliteSaver


class Slow(SqliteSaver):
    def put(self, *arguments):
        time.sleep({DELAY_MS} / 1000)
        return super().put(*arguments)
"""


def against_itself() -> list[Any]:
    """Compare a store with itself, and return the ratios for a write and for both reads.

    The second side has another name, so that it gets a store and a worker of its own.
    """
    found = _measure_cost(against={"store": "langgraph-sqlite", "name": "twin"})
    return [found.write_ratio, found.read_ratio, found.history_ratio]


def planted_delay() -> float:
    """Measure a saver that sleeps in each write, and return the extra milliseconds that were found."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "slow.py")
        file.write_text(SAVER)
        found = _measure_cost(factory=f"{file}:Slow")
    return found.write_ms - found.write_ms / found.write_ratio


def _measure_cost(**params: Any) -> Any:
    found = amibench.cost("langgraph-sqlite", kills=0, races=0, **params)
    if found.reason:
        raise SystemExit(found.reason)
    return found
