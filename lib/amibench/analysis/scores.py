"""The draft's score of a subject, and our strict one."""

import math
from statistics import fmean
from typing import NamedTuple

from amibench.analysis.cells import CaseResult, SubjectResults
from amibench.model import EDITS

_CREDIT = (0, 0.5, 1, 1)  # by an ending's strength


class Scores(NamedTuple):
    """The scores of one subject, and what they rest on."""

    subject: str
    score: float  # NaN where no edit has a verdict
    strict_score: float
    applicable: int
    head: str
    not_tried: int  # edits with a variant that applies and has no verdict
    strict_points: float  # the strict score's sum, to rank by: a share of three edits would flatter

    @property
    def points(self) -> float:
        """Return the sum of which the score is the mean."""
        return round(self.score * self.applicable, 1) if self.applicable else 0.0

    @property
    def shown(self) -> tuple[str, ...]:
        """Give as text both scores, how many edits apply and were not tried, and where the anchor is."""
        shares = ("-" if math.isnan(share) else f"{share:.2f}" for share in (self.score, self.strict_score))
        return *shares, str(self.applicable), str(self.not_tried), self.head


def scores_of(row: SubjectResults, without: str = "") -> Scores:
    """Score a subject, perhaps without one of the variants.

    A variant counts by its weakest repeat. Where some repeats have no verdict, only a miss is certain.
    """
    cells = [cell for cell in row.cells.values() if cell.edit in EDITS and cell.variant != without]
    standard = [cell for cell in cells if cell.variant == "standard"]
    credits = {
        cell.edit: min(_list_credits(cell)) for cell in standard if cell.scored or 0 in _list_credits(cell)
    }
    untried = {cell.edit for cell in cells if cell.lacking}
    points = sum(
        min(credit for cell in cells if cell.edit == edit for credit in _list_credits(cell, strict=True))
        for edit in credits.keys() - untried
    )
    counted = {*credits, *untried, *(cell.edit for cell in cells if cell.weakest == 0)}
    # A subject that did not run at all has no score: a fault of ours is no verdict.
    ran = any(cell.weakest is not None for cell in cells) or not all(cell.lacking for cell in standard)
    score = fmean(credits.values()) if credits else math.nan
    strict = points / len(counted) if counted and ran else math.nan
    return Scores(row.label, score, strict, len(credits), row.head, len(untried), float(points))


def _list_credits(cell: CaseResult, strict: bool = False) -> list[float]:
    """List the points that each ending earns. With `strict`, an accident or an action earns none."""
    return [
        0 if strict and (ending.by_accident or ending.acted) else _CREDIT[ending.strength]
        for ending in cell.endings
        if ending.verdict
    ]
