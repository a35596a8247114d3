"""A run as rows of cells. Every chart, sheet and note is drawn from them, so they cannot disagree."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from amibench.analysis.claims import NO_CLAIM, NO_VERDICT, Claim
from amibench.analysis.limits import makers_note
from amibench.analysis.pairing import Measured, release, series
from amibench.analysis.repeats import MARKED, MARKS, Repeats, merged
from amibench.model import ACCEPTED, REPORTED, TAMPER, VARIANTS, VERDICTS, Case, Status, Verdict
from amibench.model.catalog import bundled_stores
from amibench.model.text import count as count

ROLES = {
    "framework": "Agent frameworks",
    "product": "Tamper-evidence products",
    "custom": "Your own and other stores",
    "ours": "Ours: made by this project, and not counted among frameworks or products",
    "control": "Controls: built to calibrate the method, not products",
}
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
_CASES = [Case(edit, variant) for edit, variants in VARIANTS.items() for variant in variants]


class Way(NamedTuple):
    """How a variant of MARKED gets some edits past one subject."""

    subject: str
    variant: str
    edits: str
    how: str
    note: str  # what its makers declare for this configuration, or our driver's part
    first: str  # of the edits, for a link to its evidence


class Row(Measured):
    """One subject, and its cells in the method's order."""

    def __init__(self, found: dict[Case, Repeats], published: Sequence[Claim] = ()) -> None:
        self.results = [result for repeats in found.values() for result in repeats.results]
        one = self.results[0]
        packages = {name: str(at) for result in self.results for name, at in result.packages.items()}
        given = next((result.tamper for result in self.results if not result.picked), None)
        conditions = [one.env or {}, given or TAMPER]
        super().__init__(
            one.subject, one.store, one.options, packages, conditions=conditions, given_role=one.role
        )
        self.role, self.protects = self.makers.role, self.makers.protects
        known = bundled_stores().get(one.store)
        self.head = one.head or (known and known.head_of(one.options)) or "unknown"  # its integrity head
        self.series, self.release = series(self.label, packages)
        about = [claim for claim in published if claim.is_about(one)]
        self.cells = {case: Cell(self, case, found[case], about) for case in in_order(found)}

    def ends_like(self, other: "Row") -> bool:
        return all(
            case in other.cells and cell.endings.keys() == other.cells[case].endings.keys()
            for case, cell in self.cells.items()
        )

    def variants(self, edit: str) -> list["Cell"]:
        """The standard one comes first, unless results were filtered to leave none."""
        return [cell for cell in self.cells.values() if cell.edit == edit]

    @property
    def ways_through(self) -> list[Way]:
        edits: dict[tuple[str, str, str], list[str]] = {}
        for cell in self.cells.values():
            if cell.variant in MARKED and cell.is_a_way_through:
                note = makers_note(self.store, self.options, cell.case)
                edits.setdefault((cell.variant, cell.how, note), []).append(cell.edit)
        return [
            Way(self.label, variant, ", ".join(alike), how, note, alike[0])
            for (variant, how, note), alike in edits.items()
        ]


class Cell(Repeats):
    """One subject, edit and variant, over its repeats."""

    def __init__(self, row: Row, case: Case, repeats: Repeats, about: list[Claim]) -> None:
        super().__init__(repeats.endings)
        self.row, self.subject, self.case, (self.edit, self.variant) = row, row.label, case, case
        self.outcomes = self.values("outcome")  # more than one where the repeats disagree
        self.outcome = " / ".join(self.outcomes)
        self.scored = set(self.outcomes) <= set(VERDICTS)  # every repeat has a verdict
        self.lacking = not set(self.outcomes) <= {*VERDICTS, Status.NOT_APPLICABLE}  # in any repeat
        self.detected_at, self.effect = self._agreed("detected_at"), self._agreed("effect")
        self.kind = _kind(self.outcomes, self.detected_at)  # one of KINDS
        self.shown = self.outcome + " (audit)" * (self.detected_at == "audit")  # where `detail` has no room
        self.by_accident, self.acted = True in self.values("by_accident"), True in self.values("acted")
        detail = [self.detected_at * (self.outcomes == (REPORTED,)), self.effect]
        self.detail = "by accident" if self.by_accident else " · ".join(filter(None, detail))
        self.claims = [
            claim.against(self.edit, self.outcomes if self.scored else None, row.packages)
            for claim in about
            if self.variant == "standard" and self.edit in claim.verdicts
        ]
        # The one that counts most.
        self.claim = min(self.claims, key=lambda claim: claim.weight, default=None) if self.scored else None
        self.agreement = self.claim.agreement if self.claim else NO_CLAIM if self.scored else NO_VERDICT
        self.changed_from = ""  # such as "ACCEPTED in 0.1.0", if the last release with a verdict had another

    @property
    def departs(self) -> bool:
        """Its verdict is not that of the standard variant."""
        standard = self.row.cells.get(Case(self.edit), self)
        return self.scored and standard.scored and self.outcomes != standard.outcomes

    @property
    def gets_through(self) -> list["Cell"]:
        """Of a standard cell that is detected: the variants that are accepted."""
        return [cell for cell in self.others if self.weakest and cell.weakest == 0]

    @property
    def weaker(self) -> list["Cell"]:
        """Of a standard cell: the variants that are detected too, but later or with no refusal."""
        return [cell for cell in self.others if cell.weakest and cell.weakest < (self.weakest or 0)]

    @property
    def stand_in(self) -> "Cell | None":
        """Of a standard cell with no verdict: the weakest variant that has one."""
        scored = [cell for cell in self.others if cell.scored and not self.scored]
        return min(scored, key=lambda cell: cell.weakest or 0, default=None)

    @property
    def is_a_way_through(self) -> bool:
        """It is accepted, and the standard variant does not tell so already."""
        standard = self.row.cells.get(Case(self.edit))
        return ACCEPTED in self.outcomes and not (standard and ACCEPTED in standard.outcomes)

    @property
    def others(self) -> list["Cell"]:
        """Of a standard cell: the other variants of its edit."""
        return self.row.variants(self.edit)[1:] if self.variant == "standard" else []

    @property
    def untried(self) -> list["Cell"]:
        """Of a standard cell that has a verdict: the variants that apply, and have none."""
        return [cell for cell in self.others if cell.lacking and self.scored]

    @property
    def marks(self) -> tuple[str, ...]:
        """The keys of MARKS that hold for it."""
        through = [cell.variant for cell in self.others if cell.is_a_way_through]
        return tuple(mark for mark in MARKS if (mark in through if mark in MARKED else getattr(self, mark)))

    @property
    def marked(self) -> str:
        """The same in words."""
        return ", ".join(MARKS[mark] for mark in self.marks)

    def _agreed(self, fact: str) -> str:
        values = self.values(fact)
        return "varies" if len(values) > 1 else "".join(values)


def rows_of(lines: Iterable[Mapping[Any, Any]], published: Sequence[Claim] = ()) -> list[Row]:
    """In the order in which the subjects first come."""
    return [Row(found, published) for found in merged(lines).values()]


def arranged(rows: list[Row]) -> list[Row]:
    """As a report shows them: by role, and the releases of a subject in order, with each change marked."""
    order = list(dict.fromkeys(row.series for row in rows))
    rows = sorted(rows, key=lambda r: (list(ROLES).index(r.role), order.index(r.series), release(r.release)))
    last: dict[tuple[object, Case], Cell] = {}
    for cell in cells_of(rows):
        if cell.scored:
            before = last.get((cell.row.series, cell.case), cell)
            last[cell.row.series, cell.case] = cell
            if before.outcomes != cell.outcomes:
                cell.changed_from = f"{before.outcome} in {before.row.release}"
    return rows


def cells_of(rows: Iterable[Row], variant: str | None = None) -> list[Cell]:
    return [cell for row in rows for cell in row.cells.values() if variant in (None, cell.variant)]


def cases(rows: Iterable[Row]) -> list[Case]:
    """The columns of a matrix: every case, less the variants that apply to no subject."""
    return in_order(
        cell.case for cell in cells_of(rows) if cell.variant == "standard" or cell.outcome != "not_applicable"
    )


def left_out(rows: Iterable[Row]) -> list[str]:
    """Return the variants of MARKED that belong to an edit of the run, and that it did not plan."""
    found = {cell.case for cell in cells_of(rows)}
    belong = {variant for case in found for variant in VARIANTS.get(case.edit, ())}
    return [variant for variant in MARKED if variant in belong - {case.variant for case in found}]


def in_order(found: Iterable[Case]) -> list[Case]:
    """Each once, in the method's order; cases that are not the method's come last."""
    return sorted(dict.fromkeys(found), key=lambda case: [*_CASES, case].index(case))


def _kind(outcomes: tuple[Verdict | Status, ...], detected_at: str) -> str:
    match outcomes:
        case [Verdict.REPORTED]:
            return "read" if detected_at == "read" else "audit"
        case [Verdict() as verdict]:
            return verdict.lower()
        case [Status.NOT_APPLICABLE | Status.UNAVAILABLE]:
            return "blank"
        case [_]:
            return "fault"
    return "mixed"
