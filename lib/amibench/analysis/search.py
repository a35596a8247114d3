"""A saved search as a DataFrame."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from amibench.model.errors import BadInput
from amibench.model.findings import FORMAT, SEARCH_FILE, Gain, Search
from amibench.model.results import read_lines, saved_file

KEYS = [field.name for field in fields(Search)]
COLUMNS = ["subject", "gain", "steps", "hole", *(key for key in KEYS if key not in ("subject", "holes"))]


def load_search(folder: str | Path) -> pd.DataFrame:
    """A row for each subject and gain. `hole` is the shortest found, or None, and `steps` tells it."""
    rows = []
    for line in read_searches(Path(folder)):
        for gain in Gain:
            hole = line["holes"].get(gain)
            rows.append(
                line | {"gain": gain.value, "hole": hole, "steps": "; ".join(hole["steps"]) if hole else ""}
            )
    return pd.DataFrame(rows, columns=COLUMNS)


def read_searches(folder: Path) -> Iterator[dict[str, Any]]:
    file = saved_file(folder, SEARCH_FILE)
    for place, line in read_lines(file, FORMAT):
        if not isinstance(line, dict) or not line.keys() >= set(KEYS) or not isinstance(line["holes"], dict):
            raise BadInput(f"{place}: not a line that `amibench search` wrote")
        yield line
