"""A run's cells, cut to the frames that users ask for."""

import warnings

import pandas as pd

from amibench.analysis.cells import Row, cells_of, in_order, rows_of
from amibench.analysis.claims import NO_CLAIM, Claimed, Files, listed, read_claims, unmatched
from amibench.analysis.scores import Scores, scores_of
from amibench.analysis.tables import lines_of
from amibench.model.errors import choose

_UNCLAIMED = Claimed("", "", "", "", NO_CLAIM)


def verdicts(frame: pd.DataFrame, variants: str = "standard", *, marks: bool = False) -> pd.DataFrame:
    """Subjects down, edits across. With `variants="all"`, a column for each edit and variant.
    With `marks=True`, a verdict is followed by what it would hide, such as "(by accident)"."""
    everything = choose("variants", variants, ("standard", "all")) == "all"
    return across(rows_of(lines_of(frame)), everything=everything, marks=marks)


def comparison(frame: pd.DataFrame, claims: Files = ()) -> pd.DataFrame:
    """A row for each standard cell and each published claim about it, or one row with `no claim`.
    `claims` names CSV files to read beside the bundled ones."""
    rows = rows_of(lines_of(frame), read_claims(files := listed(claims)))
    for warning in unmatched(files, [cell.results[0] for cell in cells_of(rows, "standard")]):
        warnings.warn(warning, stacklevel=2)
    return compared(rows)


def scores(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each subject: `score` and `strict_score`, from 0 to 1, over its `applicable` edits,
    where its integrity `head` is kept, the edits `not_tried`, and the `strict_points` to rank it by."""
    return pd.DataFrame(map(scores_of, rows_of(lines_of(frame))), columns=Scores._fields)


def across(rows: list[Row], *, everything: bool = False, marks: bool = False) -> pd.DataFrame:
    cells = cells_of(rows, None if everything else "standard")
    words = [(c.subject, *c.case, c.outcome + f" ({c.marked})" * bool(marks and c.marks)) for c in cells]
    long = pd.DataFrame(words, columns=["subject", "edit", "variant", "outcome"], dtype=object)
    wide = long.pivot(index="subject", columns=["edit", "variant"], values="outcome")
    wide = wide.reindex(index=[row.label for row in rows])[in_order(cell.case for cell in cells)]
    return wide if everything else wide.droplevel("variant", axis="columns")


def compared(rows: list[Row]) -> pd.DataFrame:
    found = [
        (cell.subject, cell.edit, cell.outcome, *claim, cell.marked)
        for cell in cells_of(rows, "standard")
        for claim in cell.claims or [_UNCLAIMED]
    ]
    return pd.DataFrame(found, columns=["subject", "edit", "measured", *Claimed._fields, "marks"])
