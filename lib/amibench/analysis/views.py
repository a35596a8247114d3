"""A run's results as the DataFrames that users ask for: verdicts, claims and scores."""

import warnings

import pandas as pd

from amibench.analysis.cells import SubjectResults, cells_of, in_order, rows_of
from amibench.analysis.claims import NO_CLAIM, Claimed, Files, listed, read_claims, unmatched
from amibench.analysis.scores import Scores, scores_of
from amibench.analysis.tables import lines_of
from amibench.model.errors import choose

_UNCLAIMED = Claimed("", "", "", "", NO_CLAIM)


def verdicts(frame: pd.DataFrame, variants: str = "standard", *, marks: bool = False) -> pd.DataFrame:
    """Tabulate the verdicts, with subjects down and edits across.

    With `variants="all"`, each variant gets a column. With `marks=True`, a verdict is followed by what it
    would hide, such as "(by accident)".
    """
    everything = choose("variants", variants, ("standard", "all")) == "all"
    return across(rows_of(lines_of(frame)), everything=everything, marks=marks)


def comparison(frame: pd.DataFrame, claims: Files = ()) -> pd.DataFrame:
    """Compare each standard verdict with each published claim about it, a row for each.

    A verdict that nobody claims gets one row, with `no claim`. `claims` names CSV files to read beside the
    bundled ones.
    """
    files = listed(claims)
    rows = rows_of(lines_of(frame), read_claims(files))
    for warning in unmatched(files, [cell.results[0] for cell in cells_of(rows, "standard")]):
        warnings.warn(warning, stacklevel=2)
    return compared(rows)


def scores(frame: pd.DataFrame) -> pd.DataFrame:
    """Score each subject, a row for each.

    `score` and `strict_score` run from 0 to 1, over the `applicable` edits. `head` says where the anchor is
    kept, `not_tried` counts the edits with an untried variant, and `strict_points` is the sum to rank by.
    """
    return pd.DataFrame(map(scores_of, rows_of(lines_of(frame))), columns=Scores._fields)


def across(rows: list[SubjectResults], *, everything: bool = False, marks: bool = False) -> pd.DataFrame:
    """Build the table of `verdicts` from subjects that are grouped already."""
    cells = cells_of(rows, None if everything else "standard")
    words = [
        (c.subject, *c.case, f"{c.outcome} ({c.marked})" if marks and c.marks else c.outcome) for c in cells
    ]
    long = pd.DataFrame(words, columns=["subject", "edit", "variant", "outcome"], dtype=object)
    wide = long.pivot(index="subject", columns=["edit", "variant"], values="outcome")
    wide = wide.reindex(index=[row.label for row in rows])[in_order(cell.case for cell in cells)]
    return wide if everything else wide.droplevel("variant", axis="columns")


def compared(rows: list[SubjectResults]) -> pd.DataFrame:
    """Build the table of `comparison` from subjects that are grouped already."""
    found = [
        (cell.subject, cell.edit, cell.outcome, *claim, cell.marked)
        for cell in cells_of(rows, "standard")
        for claim in cell.claims or [_UNCLAIMED]
    ]
    return pd.DataFrame(found, columns=["subject", "edit", "measured", *Claimed._fields, "marks"])
