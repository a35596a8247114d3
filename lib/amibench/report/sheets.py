"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
from pathlib import Path
from typing import Any

import pandas as pd

from amibench.model.files import write_text

_FORMULA = ("=", "+", "-", "@")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """The columns, without the index. Text that a spreadsheet would run gets an apostrophe before it."""
    text = io.StringIO()
    rows = [list(frame.columns), *frame.astype(object).where(frame.notna(), "").to_numpy().tolist()]
    # Where the list separator is ; a spreadsheet starts a cell after each one that is outside quotes.
    splits = any(isinstance(cell, str) and (";" in cell or "\t" in cell) for row in rows for cell in row)
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC if splits else csv.QUOTE_MINIMAL)
    writer.writerows(map(_inert, row) for row in rows)
    write_text(path, text.getvalue())


def _inert(cell: Any) -> Any:
    if isinstance(cell, str) and (cell.startswith(("\t", "\r")) or cell.lstrip().startswith(_FORMULA)):
        return "'" + cell
    return cell
