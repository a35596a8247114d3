"""A saved survey and a saved search as DataFrames."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from amibench.model.errors import BadInput
from amibench.model.findings import FORMAT, Finding, Gain, Search
from amibench.model.results import read_lines, saved_file

KEYS = {"coverage": [key.name for key in fields(Finding)], "search": [key.name for key in fields(Search)]}


def load_coverage(folder: str | Path) -> pd.DataFrame:
    """A row for each subject, part and repeat: the keys of coverage.jsonl, and a column for each option."""
    rows = [
        line | {key: value for key, value in line["options"].items() if key not in line}
        for line in written_by("coverage", Path(folder))
    ]
    frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=KEYS["coverage"])
    # Left to itself, pandas would turn a stored 3 into 3.0 beside a null.
    values = {key: pd.Series([row[key] for row in rows], dtype=object) for key in ("before", "after")}
    return frame.assign(**values).astype(dict.fromkeys(("row", "range", "start", "stop"), "Int64"))


def load_search(folder: str | Path) -> pd.DataFrame:
    """A row for each subject and gain. `hole` is the shortest found, or None, and `steps` tells it."""
    rows = [
        line | {"gain": gain.value, "hole": hole, "steps": "; ".join(hole["steps"]) if hole else ""}
        for line in written_by("search", Path(folder))
        for gain, hole in zip(Gain, map(line["holes"].get, Gain), strict=True)
    ]
    rest = [key for key in KEYS["search"] if key not in ("subject", "holes")]
    return pd.DataFrame(rows, columns=["subject", "gain", "steps", "hole", *rest])


def written_by(command: str, folder: Path) -> Iterator[dict[str, Any]]:
    for place, line in read_lines(saved_file(folder, f"{command}.jsonl"), FORMAT):
        is_whole = isinstance(line, dict) and line.keys() >= set(KEYS[command])
        if not is_whole or not isinstance(line.get("holes", {}), dict):
            raise BadInput(f"{place}: not a line that `amibench {command}` wrote")
        yield line
