"""A saved survey, search or cost as DataFrames.

Each may lie in a run's folder, under its command's name.
With `missing_ok`, a folder without one gives no rows.
"""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from amibench.model.errors import BadInput
from amibench.model.findings import FORMAT, MISHAPS, Cost, Finding, Gain, Search, Tally
from amibench.model.results import holds, read_lines, saved_file

_LINES = {"coverage": Finding, "search": Search, "cost": Cost}
KEYS = {command: [key.name for key in fields(line)] for command, line in _LINES.items()}


def load_coverage(folder: str | Path, *, missing_ok: bool = False) -> pd.DataFrame:
    """Load coverage.jsonl, with a row for each subject, part and repeat, and a column per option."""
    rows = [
        line | {key: value for key, value in line["options"].items() if key not in line}
        for line in _read_saved("coverage", Path(folder), missing_ok)
    ]
    frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=KEYS["coverage"])
    # Left to itself, pandas would turn a stored 3 into 3.0 beside a null.
    values = {key: pd.Series([row[key] for row in rows], dtype=object) for key in ("before", "after")}
    return frame.assign(**values).astype(dict.fromkeys(("row", "range", "start", "stop"), "Int64"))


def load_search(folder: str | Path, *, missing_ok: bool = False) -> pd.DataFrame:
    """Load search.jsonl, with a row for each subject and gain.

    `hole` is the shortest sequence that was found, or None, and `steps` tells it in words.
    """
    return search_frame(_read_saved("search", Path(folder), missing_ok))


def search_frame(lines: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """Return lines of search.jsonl as `load_search` gives them."""
    rows = [
        line | {"gain": gain.value, "hole": hole, "steps": "; ".join(hole["steps"]) if hole else ""}
        for line in lines
        for gain, hole in zip(Gain, map(line["holes"].get, Gain), strict=True)
    ]
    rest = [key for key in KEYS["search"] if key not in ("subject", "holes")]
    return pd.DataFrame(rows, columns=["subject", "gain", "steps", "hole", *rest])


def load_cost(folder: str | Path, *, missing_ok: bool = False) -> pd.DataFrame:
    """Load cost.jsonl, with a row for each subject.

    `growth` and `false_alarms` are also spread over columns such as `write_growth` and `killed_alarms`. What
    was not measured is missing, and never zero.
    """
    frame = pd.DataFrame(_read_saved("cost", Path(folder), missing_ok), columns=KEYS["cost"])
    for call in ("write", "read"):
        frame[f"{call}_growth"] = [(growth or {}).get(call) for growth in frame["growth"]]
    for mishap, key in product(MISHAPS, fields(Tally)):
        found = [(tallies.get(mishap) or {}).get(key.name) for tallies in frame["false_alarms"]]
        frame[f"{mishap}_{key.name}"] = pd.Series(found, dtype="Int64" if key.type is int else object)
    figures = frame.filter(regex="_(ms|ratio|record|growth)$")
    return frame.astype({"records": "Int64", **dict.fromkeys(figures, float)})


def _read_saved(command: str, folder: Path, missing_ok: bool) -> list[dict[str, Any]]:
    """Return the lines that a command wrote into the folder, or into a folder of its name inside it."""
    for place in (folder, folder / command):
        if holds(place, f"{command}.jsonl"):
            return list(written_by(command, place))
    return [] if missing_ok and folder.is_dir() else list(written_by(command, folder))


def written_by(command: str, folder: Path) -> Iterator[dict[str, Any]]:
    """Yield the lines that `command` saved in a folder, and refuse any that it cannot have written."""
    for place, line in read_lines(saved_file(folder, f"{command}.jsonl"), FORMAT):
        is_whole = isinstance(line, dict) and line.keys() >= set(KEYS[command])
        if not is_whole or not all(isinstance(line.get(key, {}), dict) for key in ("holes", "false_alarms")):
            raise BadInput(f"{place}: not a line that `amibench {command}` wrote")
        yield line
