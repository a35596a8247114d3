"""A saved survey as DataFrames."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from amibench.model.errors import BadInput
from amibench.model.findings import FILE, FORMAT, Finding
from amibench.model.results import read_lines, saved_file

COLUMNS = [field.name for field in fields(Finding)]


def load_coverage(folder: str | Path) -> pd.DataFrame:
    """A row for each subject, part and repeat: the keys of coverage.jsonl, and a column for each option."""
    rows = [
        line | {key: value for key, value in line["options"].items() if key not in line}
        for line in read_findings(Path(folder))
    ]
    frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=COLUMNS)
    # Left to itself, pandas would turn a stored 3 into 3.0 beside a null.
    values = {key: pd.Series([row[key] for row in rows], dtype=object) for key in ("before", "after")}
    return frame.assign(**values).astype(dict.fromkeys(("row", "range", "start", "stop"), "Int64"))


def read_findings(folder: Path) -> Iterator[dict[str, Any]]:
    file = saved_file(folder, FILE)
    for place, finding in read_lines(file, FORMAT):
        if not isinstance(finding, dict) or not finding.keys() >= set(COLUMNS):
            raise BadInput(f"{place}: not a line that `amibench coverage` wrote")
        yield finding
