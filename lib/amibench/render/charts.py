"""The verdict matrix as a chart. Every fact in it is a word or a sign; colour only repeats it."""

import textwrap
from collections import Counter
from pathlib import Path

import pandas as pd

from amibench.analysis import cells
from amibench.analysis.cells import EFFECTS, KINDS, SHORT, Cell, count
from amibench.analysis.claims import AGREES, DIFFERS
from amibench.model import EDITS
from amibench.model.errors import BadInput, choose
from amibench.model.text import printable
from amibench.render.evidence import macros
from amibench.render.tiles import ALARM, EMPTY, FAINT, INK, PAPER, RULE, Chart, Look, Tile, Tiles

# The more a store noticed, the darker its cell.
LOOKS = {
    "rejected": Look(KINDS["rejected"], "REJ", "#12304f", PAPER),
    "read": Look(KINDS["read"], "REP", "#2f6fa8", PAPER),
    "audit": Look(KINDS["audit"], "AUD", "#a9cdea"),
    "accepted": Look(KINDS["accepted"], "ACC", "#fdeccf", "#5c3a00"),
    "mixed": Look(KINDS["mixed"], "MIX", edge=INK),
    "fault": Look(KINDS["fault"], "", ink=ALARM, edge=ALARM),
    "blank": Look(KINDS["blank"], "", ink=FAINT, edge=RULE),
}
QUESTION = "When its stored memory is edited, does the store notice?"
CAVEAT = f"{cells.CAVEAT}: most stores claim no integrity, and the editor can already write to the storage."


def matrix(frame: pd.DataFrame, variants: str = "standard") -> Chart:
    """The verdicts of `load`'s frame as a matplotlib Figure: subjects down, edits across.
    With `variants="all"`, a column for each edit and variant."""
    everything = choose("variants", variants, ("standard", "all")) == "all"
    if frame.empty:
        raise BadInput("there are no results to draw")
    return drawn(cells.cells(frame), everything)


def write_charts(run: Path, table: pd.DataFrame) -> None:
    drawn(table).write(run / "matrix.png", run / "matrix.svg")
    drawn(table, everything=True).write(run / "variants.png")


def drawn(table: pd.DataFrame, everything: bool = False) -> Chart:
    cases = cells.cases(table)
    columns = [case for case in cases if everything or case.variant == "standard"] or cases
    subjects = cells.by_subject(table)
    labels = {first.subject: _label(first) for first in cells.rows(table.drop_duplicates("subject"))}
    shown = [cell for cell in cells.rows(table) if cell.case in columns]
    words = macros("captions.j2")
    grid = Tiles(QUESTION, labels.values(), len(columns), 54 if everything else 82)
    grid.line(str(words.counts(shown, everything)), 9)
    grid.heading(Counter(f"{case.edit}\n{EDITS.get(case.edit, '')}" for case in columns))
    if everything:
        grid.heading(f"\n{case.variant}" for case in columns)
    for role, group in table.groupby("role", sort=False):
        grid.section(cells.ROLES[str(role)])
        for subject in group["subject"].unique():
            grid.row(labels[subject], [tile(subjects[subject].get(case), everything) for case in columns], 2)
    signs = "".join(tile(cell, everything).corner for cell in shown)
    grid.key(LOOKS.values(), str(words.notes(shown, EFFECTS, signs)).splitlines())
    grid.line(CAVEAT, 8)
    across = count(len(columns), "variant" if everything else "edit")
    return grid.chart(f"Verdict matrix: {count(len(subjects), 'subject')}, {across}")


def tile(cell: Cell | None, compact: bool = False) -> Tile:
    if cell is None:
        return EMPTY
    look = LOOKS[cell.kind]._replace(edge=ALARM) if cell.agreement == DIFFERS else LOOKS[cell.kind]
    if cell.kind == "mixed":
        return Tile(look, "MIXED", "/".join(outcome[:3] for outcome in cell.outcomes))
    if not cell.scored:
        return Tile(
            look, SHORT.get(cell.outcome, cell.outcome), "failed" * (cell.outcome == "control_failed")
        )
    mark = "✔" if cell.claim and cell.claim.by_draft and cell.agreement == AGREES else cell.mark
    if compact:
        return Tile(look, look.sign, cell.detail.rpartition(" ")[2], mark + "◢" * cell.departs)
    return Tile(look, cell.outcome, cell.detail, mark + "◢" * bool(cell.departing))


def _label(cell: Cell) -> str:
    """Two lines: the store, and what tells its subjects apart."""
    name, _, rest = cell.subject.partition(" ")
    if name.rstrip(",:") != cell.store:
        name = (textwrap.wrap(cell.subject, 28, drop_whitespace=False, expand_tabs=False) or [""])[0]
        rest = cell.subject[len(name) :]
    return "\n".join(printable(part.strip(",: ")) for part in (name, rest))
