"""The table that a sweep prints."""

import math
from collections import Counter
from collections.abc import Iterator

import pandas as pd
from rich.console import Console
from rich.text import Text

from amibench.analysis.claims import DIFFERS
from amibench.analysis.grid import CAVEAT, SHORT, Cell, Grid
from amibench.model import ACCEPTED, REJECTED, REPORTED
from amibench.render.text import printable

STYLES = {REJECTED: "bold green", REPORTED: "bold cyan", ACCEPTED: "yellow"}
ABBREVIATED = {verdict: verdict[:3] for verdict in STYLES}  # for a narrow terminal
FAULTS = ("error", "control_failed", "unavailable")


def print_results(frame: pd.DataFrame, compared: pd.DataFrame) -> None:
    grid = Grid(frame, compared)
    console = Console(markup=False, highlight=False, emoji=False)
    lines, notes = _table(grid, SHORT), list(_notes(frame, grid))
    if console.is_terminal and max(map(len, lines)) > console.width:
        lines = _table(grid, SHORT | ABBREVIATED, console.width)
        notes.insert(0, ", ".join(f"{short} is {verdict}" for verdict, short in ABBREVIATED.items()) + ".")
    console.print("", *lines, "", sep="\n", soft_wrap=True)
    for note in notes:
        console.print(printable(note), soft_wrap=not console.is_terminal)


def _table(grid: Grid, words: dict[str, str], widest: float = math.inf) -> list[Text]:
    names = [Text("subject", "bold"), *(Text(printable(row.subject)) for row in grid.rows)]
    outcomes = [[Text(edit, "bold") for edit in grid.edits]]
    outcomes += [[_marked(row.first(edit), words) for edit in grid.edits] for row in grid.rows]
    lines = _aligned([[name, *row] for name, row in zip(names, outcomes, strict=True)])
    if max(map(len, lines)) <= widest:
        return lines
    # Each subject's name gets a line of its own.
    return [line for pair in zip(names, _aligned(outcomes), strict=True) for line in pair][1:]


def _marked(cell: Cell | None, words: dict[str, str]) -> Text:
    if cell is None:
        return Text()
    marks = "*" * bool(cell.departing) + "!" * (cell.agreement == DIFFERS)
    return Text(printable(words.get(cell.outcome, cell.outcome)) + marks, STYLES.get(cell.outcome, ""))


def _aligned(rows: list[list[Text]]) -> list[Text]:
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    return [
        Text(" ").join(cell + " " * (width - cell.cell_len) for cell, width in zip(row, widths, strict=True))
        for row in rows
    ]


def _notes(frame: pd.DataFrame, grid: Grid) -> Iterator[str]:
    for row in grid.rows:
        if odd := [f"{' '.join(cell.case)} is {cell.outcome}" for cell in row.cells.values() if cell.departs]:
            yield f"* {row.subject}: {', '.join(odd)}"
    for cell in grid.cells():
        if cell.claim and cell.agreement == DIFFERS:
            yield f"! {cell.subject}: {cell.claim.source} claims {cell.claim.claimed} for {cell.case.edit}"
        if not cell.repeats_agree:
            yield f"Repeats disagree on {cell.subject}, {' '.join(cell.case)}: {cell.outcome}"
    failed = frame[frame["status"].isin(FAULTS)].drop_duplicates(["subject", "status"])
    for trial in failed.to_dict("records"):
        yield f"{trial['subject']}: {trial['status']}: {trial['reason']}"
    counts = Counter(cell.agreement for cell in grid.standard()).most_common()
    yield f"Cells against published claims - {', '.join(f'{name}: {number}' for name, number in counts)}."
    if (frame["verdict"] == ACCEPTED).any():
        yield f"{CAVEAT}: most stores claim no integrity."
