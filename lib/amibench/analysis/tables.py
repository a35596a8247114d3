"""Saved results as a DataFrame, a row for each trial. Reads no claims, so measuring code may use it."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from amibench.analysis.repeats import EVIDENCE
from amibench.model import Result
from amibench.model.catalog import bundled_stores
from amibench.model.results import read_results

COLUMNS = [field.name for field in fields(Result)]


def load(run: str | Path, *, evidence: bool = True) -> pd.DataFrame:
    """A row for each trial and repeat: the keys of results.jsonl, a column for each option, and the
    store's `role` and `protects`. `evidence=False` leaves out the served values and raw rows."""
    return frame_of(read_results(Path(run)), evidence=evidence)


def frame_of(lines: Iterable[dict[str, Any]], *, evidence: bool = True) -> pd.DataFrame:
    columns = [name for name in COLUMNS if evidence or name not in EVIDENCE]
    shared: dict[str, Any] = {}
    rows = []
    for result in lines:
        store = bundled_stores().get(result["store"])
        row = {key: value for key, value in result.items() if evidence or key not in EVIDENCE}
        # Every line of a subject repeats these; one copy serves for all.
        for key in ("subject", "store", "options", "packages", "isolation", "reason"):
            row[key] = shared.setdefault(repr(row.get(key)), row.get(key))
        row |= {"role": store.role if store else "custom", "protects": store.protects if store else ""}
        rows.append(
            {**dict.fromkeys(columns), **row, **{k: v for k, v in row["options"].items() if k not in row}}
        )
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*columns, "role", "protects"])
