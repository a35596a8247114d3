"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
from pathlib import Path
from typing import Any

import pandas as pd

from amibench.model.files import write_text

_FORMULA = ("=", "+", "-", "@")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """Write a frame's columns, without its index, so that no spreadsheet runs any of its text."""
    text = io.StringIO()
    rows = [list(frame.columns), *frame.astype(object).where(frame.notna(), "").to_numpy().tolist()]
    # Where the list separator is ; a spreadsheet starts a cell after each one that is outside quotes.
    splits = any(isinstance(cell, str) and (";" in cell or "\t" in cell) for row in rows for cell in row)
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC if splits else csv.QUOTE_MINIMAL)
    writer.writerows(map(_defuse, row) for row in rows)
    write_text(path, text.getvalue())


def _defuse(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if isinstance(cell, str) and (cell.startswith(("\t", "\r")) or cell.lstrip().startswith(_FORMULA)):
        return "'" + cell
    return cell
