"""Saved results as a DataFrame, a row for each trial. Reads no claims, so measuring code may use it."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from amibench.analysis.repeats import EVIDENCE, acted_in
from amibench.model import Result
from amibench.model.catalog import makers_of
from amibench.model.results import read_results

COLUMNS = [field.name for field in fields(Result)]
# Keys that came after users could name options so. The option keeps the column; the key gets `result_NAME`.
_YIELDING = ("env", "tamper", "head", "acted")


def load(run: str | Path, *, evidence: bool = True) -> pd.DataFrame:
    """A row for each trial and repeat: the keys of results.jsonl, a column for each option, and the
    store's `role` and `protects`. `evidence=False` leaves out the served values and raw rows."""
    return frame_of(read_results(Path(run)), evidence=evidence)


def frame_of(lines: Iterable[dict[str, Any]], *, evidence: bool = True) -> pd.DataFrame:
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
        options = {key: value for key, value in row["options"].items() if key not in {*row, *_YIELDING}}
        if store.role == "ours":  # released notebooks pick LangGraph's own saver by its serializer
            options.pop("serializer", None)
        rows.append({**dict.fromkeys(columns), **row, **options, "acted": acted_in(result)})
    frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*columns, "protects"])
    for key in _YIELDING:
        if any(key in options for options in frame["options"]):
            frame[f"result_{key}"] = frame[key]
            frame[key] = [options.get(key) for options in frame["options"]]
    return frame


def lines_of(frame: pd.DataFrame) -> Iterator[dict[Any, Any]]:
    """The rows of `load`'s frame as the lines that they came from, less the evidence."""
    kept = frame.drop(columns=list(EVIDENCE), errors="ignore")
    for line in kept.astype(object).where(kept.notna(), None).to_dict("records"):
        moved = [key for key in _YIELDING if key in line["options"] or line.get(f"result_{key}") is not None]
        yield line | {key: line.get(f"result_{key}") for key in moved}
