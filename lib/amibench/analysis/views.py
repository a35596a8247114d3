"""The cell table, cut to the frames that users ask for."""

import warnings

import pandas as pd

from amibench.analysis.cells import by_subject, cells, in_order, rows, standard
from amibench.analysis.claims import NO_CLAIM, Claimed, Files, listed, unmatched
from amibench.analysis.scores import Score, score_of
from amibench.model.errors import choose

_UNCLAIMED = Claimed("", "", "", "", NO_CLAIM)


def verdicts(frame: pd.DataFrame, variants: str = "standard", *, marks: bool = False) -> pd.DataFrame:
    """Subjects down, edits across. With `variants="all"`, a column for each edit and variant.
    With `marks=True`, a verdict is followed by what it would hide, such as "(by accident)"."""
    everything = choose("variants", variants, ("standard", "all")) == "all"
    table = cells(frame, claims=None)
    table = table if everything else standard(table)
    if marks:
        words = [f"{cell.outcome} ({cell.marked})" if cell.marks else cell.outcome for cell in rows(table)]
        table = table.assign(outcome=words)
    wide = table.pivot(index="subject", columns=["edit", "variant"], values="outcome")
    wide = wide.reindex(index=frame["subject"].unique()).rename_axis("subject")[in_order(table["case"])]
    return wide if everything else wide.droplevel("variant", axis="columns")


def comparison(frame: pd.DataFrame, claims: Files = ()) -> pd.DataFrame:
    """A row for each standard cell and each published claim about it, or one row with `no claim`.
    `claims` names CSV files to read beside the bundled ones."""
    table = cells(frame, files := listed(claims))
    for warning in ignored(files, table):
        warnings.warn(warning, stacklevel=2)
    return compared(table)


def scores(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each subject: `score` and `strict_score`, from 0 to 1, over its `applicable` edits,
    and where its integrity `head` is kept."""
    subjects = by_subject(cells(frame, claims=None).sort_index())
    return pd.DataFrame(map(score_of, subjects.values()), columns=Score._fields)


def ignored(claims: Files, table: pd.DataFrame) -> list[str]:
    return list(unmatched(claims, [cell.results[0] for cell in rows(standard(table))]))


def compared(table: pd.DataFrame) -> pd.DataFrame:
    found = [
        (cell.subject, cell.edit, cell.outcome, *claim, cell.marked)
        for cell in rows(standard(table).sort_index())
        for claim in cell.claims or [_UNCLAIMED]
    ]
    return pd.DataFrame(found, columns=["subject", "edit", "measured", *Claimed._fields, "marks"])
