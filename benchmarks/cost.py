"""Whether `amibench cost` can be trusted, and what it takes itself."""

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
    """Under another name, so that each side has a store and a worker of its own."""
    found = _timed(against={"store": "langgraph-sqlite", "name": "twin"})
    return [found.write_ratio, found.read_ratio, found.history_ratio]


def planted_delay() -> float:
    """The milliseconds that a write is found to take beyond the stock saver's."""
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "slow.py")).write_text(SAVER)
        found = _timed(factory=f"{file}:Slow")
    return found.write_ms - found.write_ms / found.write_ratio


def _timed(**params: Any) -> Any:
    found = amibench.cost("langgraph-sqlite", kills=0, races=0, **params)
    if found.reason:
        raise SystemExit(found.reason)
    return found
