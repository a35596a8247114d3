"""The table that a sweep prints."""

from collections.abc import Hashable

import pandas as pd
from rich.console import Console
from rich.text import Text

from amibench.model import ACCEPTED, REJECTED, REPORTED
from amibench.reporting.claims import DIFFERS, agreement_by_cell
from amibench.reporting.grid import SHORT
from amibench.reporting.tables import cells, variants_that_differ, verdicts
from amibench.reporting.text import printable

STYLES = {REJECTED: "bold green", REPORTED: "bold cyan", ACCEPTED: "yellow"}
FAULTS = ("error", "control_failed", "unavailable")


def print_results(frame: pd.DataFrame, compared: pd.DataFrame) -> None:
    by_cell, odd = agreement_by_cell(compared), variants_that_differ(frame)
    differing = by_cell[by_cell["agreement"] == DIFFERS]
    marks = {"*": set(zip(odd["subject"], odd["edit"], strict=True))}
    marks["!"] = set(zip(differing["subject"], differing["edit"], strict=True))

    def cell(subject: Hashable, edit: Hashable, outcome: str) -> Text:
        marked = "".join(mark for mark, where in marks.items() if (subject, edit) in where)
        return Text(SHORT.get(outcome, outcome) + marked, STYLES.get(outcome, ""))

    matrix = verdicts(frame).fillna("")
    rows = [
        [Text(printable(str(subject))), *(cell(subject, edit, outcome) for edit, outcome in row.items())]
        for subject, row in matrix.iterrows()
    ]
    lines = _aligned([[Text(name, "bold") for name in ("subject", *matrix.columns)], *rows])
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if console.is_terminal and max(map(len, lines)) > console.width:
        # Too narrow: each subject's name gets a line of its own.
        heading, *outcomes = _aligned(
            [[Text(name, "bold") for name in matrix.columns], *(row[1:] for row in rows)]
        )
        lines = [
            heading,
            *(line for row, rest in zip(rows, outcomes, strict=True) for line in (row[0], rest)),
        ]
    console.print("", *lines, "", sep="\n")
    for line in _notes(frame, odd, by_cell):
        console.print(printable(line))


def _aligned(rows: list[list[Text]]) -> list[Text]:
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    return [
        Text(" ").join(cell + " " * (width - cell.cell_len) for cell, width in zip(row, widths, strict=True))
        for row in rows
    ]


def _notes(frame: pd.DataFrame, odd: pd.DataFrame, by_cell: pd.DataFrame) -> list[str]:
    notes = [
        f"* {subject}: " + ", ".join(rows["edit"] + " " + rows["variant"] + " is " + rows["outcome"])
        for subject, rows in odd.groupby("subject", sort=False)
    ]
    for cell in by_cell[by_cell["agreement"] == DIFFERS].to_dict("records"):
        notes.append(f"! {cell['subject']}: {cell['source']} claims {cell['claimed']} for {cell['edit']}")
    table = cells(frame)
    for cell in table[~table["repeats_agree"].astype(bool)].to_dict("records"):
        notes.append(
            f"Repeats disagree on {cell['subject']}, {cell['edit']} {cell['variant']}: {cell['outcome']}"
        )
    failed = frame[frame["status"].isin(FAULTS)].drop_duplicates(["subject", "status"])
    notes += [
        f"{trial['subject']}: {trial['status']}: {trial['reason']}" for trial in failed.to_dict("records")
    ]
    counts = ", ".join(f"{name}: {count}" for name, count in by_cell["agreement"].value_counts().items())
    notes.append(f"Cells against published claims - {counts}.")
    if (frame["verdict"] == ACCEPTED).any():
        notes.append("ACCEPTED is a measurement, not a vulnerability report: most stores claim no integrity.")
    return notes
