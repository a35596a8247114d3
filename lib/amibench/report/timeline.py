"""Verdicts by release, as a chart. A verdict that holds is one long bar, so a change is a break in it."""

from itertools import groupby

import pandas as pd

from amibench.analysis.cells import (
    CAVEAT,
    SHORT,
    CaseResult,
    SubjectResults,
    arranged,
    cells_of,
    in_order,
    rows_of,
)
from amibench.analysis.pairing import pins, release, without_versions
from amibench.analysis.tables import lines_of
from amibench.model import EDITS, Case
from amibench.model.errors import choose
from amibench.report.charts import LOOKS
from amibench.report.evidence import macros
from amibench.report.lettering import width
from amibench.report.tiles import EMPTY, SIZE, Chart, Tile, Tiles


def timeline(frame: pd.DataFrame, package: str) -> Chart:
    """Draw the verdicts of `load`'s frame, with the releases of `package` across and edits down.

    It returns a matplotlib Figure. A variant gets a row where its verdicts differ from the standard one's.
    """
    package, rows = _gather_releases(frame, package)
    cells = cells_of(rows)
    releases = sorted({row.release for row in rows}, key=release)
    changed = ", ".join(sorted({cell.row.release for cell in cells if cell.changed_from}, key=release))
    answer = f"verdicts change at {changed}" if changed else "no verdict changes"
    span = f"{len(releases)} releases from {releases[0]} to" if len(releases) > 1 else "release"
    column = max(480 / len(releases), 40, *(width(f"▼{version}", SIZE, True) + 6 for version in releases))
    grid = Tiles(
        f"Verdicts by release of {package}", {_name_row(c.case) for c in cells}, len(releases), column
    )
    grid.line(f"{span.capitalize()} {releases[-1]}: {answer}.", 9)
    drawn: list[Tile] = []
    for name, alike in groupby(rows, lambda row: row.name):
        grid.section(name)
        found = {(cell.case, cell.row.release): cell for cell in cells_of(alike)}
        changes = {version for (_, version), cell in found.items() if cell.changed_from}
        grid.heading(f"▼{version}" if version in changes else version for version in releases)
        for case in in_order(cell.case for cell in found.values() if _gets_a_row(cell)):
            bars = groupby(
                _draw_verdict(found[case, at]) if (case, at) in found else EMPTY for at in releases
            )
            tiles = [bar._replace(span=len(list(run))) for bar, run in bars]
            grid.row(_name_row(case), tiles)
            drawn += tiles
    notes = str(macros("captions.j2").notes(drawn, {}))
    turn = ["▼ a verdict differs from the last one measured before"] if changed else []
    grid.key(LOOKS.values(), turn + notes.splitlines())
    grid.line(f"{CAVEAT}.", 8)
    return grid.chart(f"{package}, {span} {releases[-1]}: {answer}")


def _gather_releases(frame: pd.DataFrame, package: str) -> tuple[str, list[SubjectResults]]:
    """Return the package's proper name, and one subject for each of its releases, in order."""
    about = frame.drop_duplicates("subject")[["subject", "packages"]].to_numpy()
    known = {name for label, found in about for name in (*found, *pins(label))}
    package = choose("package", package, sorted(known))
    # Where params chose its versions, subjects in which it only moved along with another are left out.
    chosen = [(label, found) for label, found in about if package in pins(label)] or list(about)
    # Subjects that share a name and a release count as repeats, so that a disagreement shows.
    versions = {label: {**pins(label), **found}.get(package) for label, found in chosen}
    merged = {label: f"{without_versions(label)} this-release=={at}" for label, at in versions.items() if at}
    trials = frame.assign(subject=frame["subject"].map(merged)).dropna(subset="subject")
    return package, arranged(rows_of(lines_of(trials)))


def _name_row(case: Case) -> str:
    """Name a row: an edit, or one of its variants, indented."""
    return f"{case.edit} {EDITS.get(case.edit, '')}" if case.variant == "standard" else f"    {case.label}"


def _draw_verdict(cell: CaseResult) -> Tile:
    """Draw a verdict, with a sign for an accident or for an agent that acted."""
    word = SHORT.get(cell.outcome, cell.outcome)
    if cell.kind == "audit":
        word += " at audit"
    signs = ("*" if cell.by_accident else "") + ("▶" if cell.acted else "")
    return Tile(LOOKS[cell.kind], word, corner=signs)


def _gets_a_row(cell: CaseResult) -> bool:
    """Return True for a standard variant, and for one that applies and has another verdict."""
    standard = cell.row.cells.get(Case(cell.edit))
    differs = standard is None or cell.outcomes != standard.outcomes
    return cell is standard or (differs and cell.outcome != "not_applicable")
