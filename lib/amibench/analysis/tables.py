"""Saved results as a DataFrame, a row for each trial. Reads no claims, so measuring code may use it."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from amibench.analysis.repeats import EVIDENCE
from amibench.model import Result
from amibench.model.catalog import makers_of
from amibench.model.results import read_results

COLUMNS = [field.name for field in fields(Result)]


def load(run: str | Path, *, evidence: bool = True) -> pd.DataFrame:
    """Load a run's results, with a row for each trial and repeat.

    The columns are the keys of results.jsonl, each option, and the store's `role` and `protects`.
    `evidence=False` leaves out the served values and raw rows.
    """
    return frame_of(read_results(Path(run)), evidence=evidence)


def frame_of(lines: Iterable[dict[str, Any]], *, evidence: bool = True) -> pd.DataFrame:
    """Turn lines of results.jsonl into the frame that `load` returns."""
    columns = [name for name in COLUMNS if evidence or name not in EVIDENCE]
    shared: dict[str, Any] = {}
    rows = []
    for result in lines:
        store = makers_of(result["store"], result["options"], result.get("role"))
        row = {key: value for key, value in result.items() if evidence or key not in EVIDENCE}
        # Every line of a subject repeats these; one copy serves for all.
        for key in ("subject", "store", "options", "packages", "isolation", "env", "tamper", "reason"):
            row[key] = shared.setdefault(repr(row.get(key)), row.get(key))
        row |= {"role": store.role, "protects": store.protects}
        options = {key: value for key, value in row["options"].items() if key not in row}
        if store.role == "ours":  # so that a filter on the serializer finds only LangGraph's own saver
            options.pop("serializer", None)
        rows.append({**dict.fromkeys(columns), **row, **options})
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*columns, "protects"])


def lines_of(frame: pd.DataFrame, *, evidence: bool = False) -> Iterator[dict[Any, Any]]:
    """Turn the rows of `load`'s frame back into lines, by default without their evidence."""
    kept = frame if evidence else frame.drop(columns=list(EVIDENCE), errors="ignore")
    yield from kept.astype(object).where(kept.notna(), None).to_dict("records")
