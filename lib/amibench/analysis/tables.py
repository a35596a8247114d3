"""Saved results as DataFrames."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from amibench.model import EDITS, VARIANTS, Result
from amibench.model.catalog import bundled_stores
from amibench.model.errors import choose
from amibench.model.results import read_results

EVIDENCE = ("served", "baseline", "raw", "resumed", "signals", "audit", "digest_before", "digest_after")
COLUMNS = [field.name for field in fields(Result)]
CELL = ["subject", "edit", "variant"]


def load(run: str | Path, *, evidence: bool = True) -> pd.DataFrame:
    """A row for each trial and repeat: the keys of results.jsonl, a column for each option, and the
    store's `role` and `protects`. `evidence=False` leaves out the served values and raw rows."""
    columns = [name for name in COLUMNS if evidence or name not in EVIDENCE]
    shared: dict[str, Any] = {}
    rows = []
    for result in read_results(Path(run)):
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


def trials(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """The frame's rows as the lines that they came from, less the evidence."""
    kept = frame[[name for name in frame if name not in EVIDENCE]]
    return kept.astype(object).where(kept.notna(), None).to_dict("records")


def cells(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each subject, edit and variant, over its repeats.

    `outcome` is the verdict, or the status where there is none. Where repeats disagree, it and the
    other columns hold each value, joined by " / ".
    """
    merged = ["outcome", "detected_at", "effect", "refusal"]
    trials = frame.assign(outcome=frame["verdict"].where(frame["verdict"].notna(), frame["status"]))
    found: dict[tuple[str, ...], list[dict[str, None]]] = {}
    for row in trials[CELL + merged].itertuples(index=False):
        seen = found.setdefault(row[:3], [{} for _ in merged])
        for values, value in zip(seen, row[3:], strict=True):
            if isinstance(value, str):
                values[value] = None
    rows = [(*cell, *(" / ".join(sorted(values)) for values in seen)) for cell, seen in found.items()]
    table = pd.DataFrame(rows, columns=CELL + merged, dtype=object)
    return table.assign(repeats_agree=[" / " not in outcome for outcome in table["outcome"]])


def verdicts(frame: pd.DataFrame, variants: str = "standard") -> pd.DataFrame:
    """Subjects down, edits across. With `variants="all"`, a column for each edit and variant."""
    table = cells(frame).pivot(index="subject", columns=["edit", "variant"], values="outcome")
    cases = [
        (edit, variant) for edit in EDITS for variant in VARIANTS[edit] if (edit, variant) in table.columns
    ]
    table = table.reindex(index=frame["subject"].unique()).rename_axis("subject")
    if choose("variants", variants, ("standard", "all")) == "all":
        return table[cases]
    return table[[case for case in cases if case[1] == "standard"]].droplevel("variant", axis="columns")
