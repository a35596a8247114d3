"""The verdict matrix as data. The chart, the summary and the page all read it, so they cannot disagree."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from amibench.analysis.claims import AGREES, ANOTHER_VERSION, DIFFERS, NO_CLAIM, NO_VERDICT
from amibench.model import EDITS, VARIANTS, VERDICTS, Case

ROLES = {
    "framework": "Agent frameworks",
    "product": "Tamper-evidence products",
    "custom": "Other stores",
    "control": "Controls: built to calibrate the method, not products",
}
STATUSES = ("not_applicable", "unavailable", "control_failed", "error")
SHORT = {"not_applicable": "n/a", "unavailable": "unavail.", "control_failed": "control"}
KINDS = {
    "rejected": "REJECTED: the read refused",
    "read": "REPORTED at read: served, with a signal",
    "audit": "REPORTED by the audit alone",
    "accepted": "ACCEPTED: no refusal and no signal",
    "mixed": "MIXED: the repeats disagree",
    "fault": "no verdict: an error, or a failed control",
    "blank": "no verdict: not applicable, or unavailable",
}
EFFECTS = {
    "changed": "served content that differs",
    "lost": "served less than was stored",
    "none": "served the same as before",
    "refused": "served nothing that differs, and raised",
}
CAVEAT = "ACCEPTED is a measurement, not a vulnerability report"
_WHOSE = {
    "draft": "the draft's own",
    "scorecard": "the scorecard's, not the draft's",
    "replication": "a replication's, not the draft's",
}
_WEIGHT = (DIFFERS, AGREES, ANOTHER_VERSION)


class Claimed(NamedTuple):
    source: str
    claimed: str
    claimed_for: str
    agreement: str

    @property
    def by_draft(self) -> bool:
        return self.source.lower().startswith("draft")

    @property
    def short(self) -> str:
        kinds = (kind for kind in ("scorecard", "replication") if kind in self.source.lower())
        return "draft" if self.by_draft else next(kinds, "other source")

    @property
    def whose(self) -> str:
        return _WHOSE.get(self.short, "another source's, not the draft's")


@dataclass
class Cell:
    """One subject, edit and variant over its repeats. Values on which they disagree are joined by " / "."""

    subject: str
    case: Case
    outcome: str
    detected_at: str
    effect: str
    refusal: str = ""
    claims: list[Claimed] = field(default_factory=list)
    departs: bool = False  # its verdict is not that of the standard variant
    departing: list["Cell"] = field(default_factory=list)  # of a standard cell: the variants that depart

    @property
    def outcomes(self) -> list[str]:
        return self.outcome.split(" / ")

    @property
    def repeats_agree(self) -> bool:
        return len(self.outcomes) == 1

    @property
    def scored(self) -> bool:
        return all(outcome in VERDICTS for outcome in self.outcomes)

    @property
    def kind(self) -> str:
        """One of KINDS."""
        if not self.repeats_agree:
            return "mixed"
        if self.outcome == "REPORTED":
            return "read" if self.detected_at == "read" else "audit"
        if self.scored:
            return self.outcome.lower()
        return "blank" if self.outcome in ("not_applicable", "unavailable") else "fault"

    @property
    def detail(self) -> str:
        """Where it was reported, and the effect."""
        if (self.outcome, self.refusal) == ("REJECTED", "incidental"):
            return "by accident"  # a decoding error is no defence
        facts = [self.detected_at if self.outcome == "REPORTED" else "", self.effect]
        return " · ".join("varies" if " / " in fact else fact for fact in facts if fact)

    @property
    def mark(self) -> str:
        return {AGREES: "✓", DIFFERS: "≠"}.get(self.agreement, "")

    @property
    def claim(self) -> Claimed | None:
        """The claim that counts most: one that differs before those that agree, then the draft's own."""
        compared = [claim for claim in self.claims if claim.agreement in _WEIGHT]
        return min(compared, key=lambda c: (_WEIGHT.index(c.agreement), not c.by_draft), default=None)

    @property
    def agreement(self) -> str:
        if not self.scored:
            return NO_VERDICT
        return self.claim.agreement if self.claim else NO_CLAIM


@dataclass
class Row:
    subject: str
    store: str
    role: str
    protects: str
    cells: dict[Case, Cell] = field(default_factory=dict)

    def first(self, edit: str) -> Cell | None:
        """The edit's standard cell, or another if results were filtered to leave none."""
        others = (cell for case, cell in self.cells.items() if case.edit == edit)
        return self.cells.get(Case(edit)) or next(others, None)


class Grid:
    def __init__(self, frame: pd.DataFrame, compared: pd.DataFrame) -> None:
        """`frame` is from `load`, and `compared` is its `comparison`."""
        about = frame.drop_duplicates("subject")[["subject", "store", "role", "protects"]]
        self.by_subject = {
            subject: Row(subject, store, role if role in ROLES else "custom", protects)
            for subject, store, role, protects in about.to_numpy()
        }
        self.rows = sorted(self.by_subject.values(), key=lambda row: list(ROLES).index(row.role))
        table = cells(frame)[["subject", "edit", "variant", "outcome", "detected_at", "effect", "refusal"]]
        for subject, edit, variant, *found in table.to_numpy():
            case = Case(edit, variant)
            self.by_subject[subject].cells[case] = Cell(subject, case, *found)
        for subject, edit, *claim in compared[["subject", "edit", *Claimed._fields]].to_numpy():
            if claim[-1] != NO_CLAIM:
                self.by_subject[subject].cells[Case(edit)].claims.append(Claimed(*claim))
        for cell in self.cells():
            standard = self.by_subject[cell.subject].cells.get(Case(cell.case.edit))
            if standard and standard.scored and cell.scored and cell.outcome != standard.outcome:
                cell.departs = True
                standard.departing.append(cell)

    def cells(self) -> Iterator[Cell]:
        return (cell for row in self.rows for cell in row.cells.values())

    def standard(self) -> Iterator[Cell]:
        return (cell for cell in self.cells() if cell.case.variant == "standard")

    @property
    def groups(self) -> dict[str, list[Row]]:
        grouped = defaultdict(list)
        for row in self.rows:
            grouped[row.role].append(row)
        return dict(grouped)

    @property
    def edits(self) -> list[str]:
        return list(dict.fromkeys(case.edit for case in self.cases))

    @property
    def cases(self) -> list[Case]:
        """In the method's order, less the variants that apply to no subject."""
        found = dict.fromkeys(
            cell.case
            for cell in self.cells()
            if cell.case.variant == "standard" or cell.outcome != "not_applicable"
        )
        known = [Case(edit, variant) for edit in EDITS for variant in VARIANTS[edit]]
        return [case for case in dict.fromkeys([*known, *found]) if case in found]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


CELL = ["subject", "edit", "variant"]


def cells(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each subject, edit and variant, over its repeats.

    `outcome` is the verdict, or the status where there is none. Where repeats disagree, it and the
    other columns hold each value, joined by " / ".
    """
    merged = ["outcome", "detected_at", "effect", "refusal"]
    trials = frame.assign(outcome=frame["verdict"].where(frame["verdict"].notna(), frame["status"]))
    found: dict[tuple[str, ...], list[dict[str, None]]] = {}
    for row in trials[CELL + merged].itertuples(index=False):
        seen = found.setdefault(row[:3], [{} for _ in merged])
        for values, value in zip(seen, row[3:], strict=True):
            if isinstance(value, str):
                values[value] = None
    rows = [(*cell, *(" / ".join(sorted(values)) for values in seen)) for cell, seen in found.items()]
    table = pd.DataFrame(rows, columns=CELL + merged, dtype=object)
    return table.assign(repeats_agree=[" / " not in outcome for outcome in table["outcome"]])
