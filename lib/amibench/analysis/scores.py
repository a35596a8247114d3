"""The draft's score of a subject, and our strict one."""

import math
from statistics import fmean
from typing import NamedTuple

from amibench.analysis.cells import Cell, Row
from amibench.model import EDITS

_CREDIT = (0, 0.5, 1, 1)  # by an ending's strength


class Scores(NamedTuple):
    subject: str
    score: float  # NaN where no edit has a verdict
    strict_score: float
    applicable: int
    head: str

    @property
    def shown(self) -> tuple[str, ...]:
        """All but the subject, as text."""
        shares = (f"{share:.2f}" if self.applicable else "-" for share in (self.score, self.strict_score))
        return *shares, str(self.applicable), self.head


def scores_of(row: Row) -> Scores:
    """A cell counts by its weakest repeat. Where some repeats have no verdict, only a miss is certain."""
    standard = [cell for cell in row.cells.values() if cell.variant == "standard" and cell.edit in EDITS]
    credits = {cell.edit: min(_credits(cell)) for cell in standard if cell.scored or 0 in _credits(cell)}
    strict = [
        min(
            credit
            for cell in row.cells.values()
            if cell.edit == edit
            for credit in _credits(cell, strict=True)
        )
        for edit in credits
    ]
    shares = (fmean(credits.values()), fmean(strict)) if credits else (math.nan, math.nan)
    return Scores(row.label, *shares, len(credits), row.head)


def _credits(cell: Cell, strict: bool = False) -> list[float]:
    return [
        0 if strict and (ending.by_accident or ending.acted) else _CREDIT[ending.strength]
        for ending in cell.endings
        if ending.verdict
    ]
