"""The cell table, cut to the frames that users ask for."""

import pandas as pd

from amibench.analysis.cells import cells, in_order, rows, standard
from amibench.analysis.claims import NO_CLAIM, Claimed, Files
from amibench.model.errors import choose

_UNCLAIMED = Claimed("", "", "", "", NO_CLAIM)


def verdicts(frame: pd.DataFrame, variants: str = "standard") -> pd.DataFrame:
    """Subjects down, edits across. With `variants="all"`, a column for each edit and variant."""
    everything = choose("variants", variants, ("standard", "all")) == "all"
    table = cells(frame, claims=None)
    table = table if everything else standard(table)
    wide = table.pivot(index="subject", columns=["edit", "variant"], values="outcome")
    wide = wide.reindex(index=frame["subject"].unique()).rename_axis("subject")[in_order(table["case"])]
    return wide if everything else wide.droplevel("variant", axis="columns")


def comparison(frame: pd.DataFrame, claims: Files = ()) -> pd.DataFrame:
    """A row for each standard cell and each published claim about it, or one row with `no claim`.
    `claims` names CSV files to read beside the bundled ones."""
    return compared(cells(frame, claims))


def compared(table: pd.DataFrame) -> pd.DataFrame:
    found = [
        (cell.subject, cell.edit, cell.outcome, *claim)
        for cell in rows(standard(table).sort_index())
        for claim in cell.claims or [_UNCLAIMED]
    ]
    return pd.DataFrame(found, columns=["subject", "edit", "measured", *Claimed._fields])
