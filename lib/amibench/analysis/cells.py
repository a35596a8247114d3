"""A run as a matrix of results. Every chart, sheet and note is drawn from it, so they cannot disagree."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from amibench.analysis.claims import NO_CLAIM, NO_VERDICT, Claim
from amibench.analysis.limits import makers_note
from amibench.analysis.pairing import MeasuredSubject, release, series
from amibench.analysis.repeats import MARKED, MARKS, Repeats, merged
from amibench.model import ACCEPTED, REPORTED, TAMPER, VARIANTS, VERDICTS, Case, Status, Verdict
from amibench.model.catalog import bundled_stores
from amibench.model.text import count as count

ROLES = {
    "framework": "Agent frameworks",
    "product": "Tamper-evidence products",
    "custom": "Your own and other stores",
    "ours": "Ours: made by this project, and not counted among frameworks or products",
    "control": "Reference savers: built to calibrate the method, not products",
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
    first: str  # the first of the edits, for a link to its evidence


class SubjectResults(MeasuredSubject):
    """One subject, with its result for each edit and variant in the method's order."""

    def __init__(self, found: dict[Case, Repeats], published: Sequence[Claim] = ()) -> None:
        """Gather one subject's repeats, and compare them with the `published` claims about it."""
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
        self.head = one.head or (known and known.head_of(one.options)) or "unknown"  # where its anchor is
        self.series, self.release = series(self.label, packages)
        about = [claim for claim in published if claim.is_about(one)]
        self.cells = {case: CaseResult(self, case, found[case], about) for case in in_order(found)}

    def ends_like(self, other: "SubjectResults") -> bool:
        """Return True if each of this subject's variants ends in the same way for `other`."""
        return all(
            case in other.cells and cell.endings.keys() == other.cells[case].endings.keys()
            for case, cell in self.cells.items()
        )

    def variants(self, edit: str) -> list["CaseResult"]:
        """Return the results of an edit's variants. The standard one comes first, if it is there."""
        return [cell for cell in self.cells.values() if cell.edit == edit]

    @property
    def ways_through(self) -> list[Way]:
        """List the variants of MARKED that get a detected edit through, with alike edits together."""
        edits: dict[tuple[str, str, str], list[str]] = {}
        for cell in self.cells.values():
            if cell.variant in MARKED and cell.is_a_way_through:
                note = makers_note(self.store, self.options, cell.case)
                edits.setdefault((cell.variant, cell.how, note), []).append(cell.edit)
        return [
            Way(self.label, variant, ", ".join(alike), how, note, alike[0])
            for (variant, how, note), alike in edits.items()
        ]


class CaseResult(Repeats):
    """The result of one subject on one variant of one edit, over all its repeats."""

    def __init__(self, row: SubjectResults, case: Case, repeats: Repeats, about: list[Claim]) -> None:
        """Sum up the repeats, and compare a standard variant with the claims `about` its subject."""
        super().__init__(repeats.endings)
        self.row, self.subject, self.case, (self.edit, self.variant) = row, row.label, case, case
        self.outcomes = self.values("outcome")  # more than one where the repeats disagree
        self.outcome = " / ".join(self.outcomes)
        self.scored = set(self.outcomes) <= set(VERDICTS)  # every repeat has a verdict
        self.lacking = not set(self.outcomes) <= {*VERDICTS, Status.NOT_APPLICABLE}  # in any repeat
        self.detected_at, self.effect = self._find_agreed("detected_at"), self._find_agreed("effect")
        self.kind = _classify_outcomes(self.outcomes, self.detected_at)  # one of KINDS
        # For places that have no room for `detail`.
        self.shown = f"{self.outcome} (audit)" if self.detected_at == "audit" else self.outcome
        self.by_accident, self.acted = True in self.values("by_accident"), True in self.values("acted")
        detail = [self.detected_at if self.outcomes == (REPORTED,) else "", self.effect]
        self.detail = "by accident" if self.by_accident else " · ".join(filter(None, detail))
        self.claims = [
            claim.against(self.edit, self.outcomes if self.scored else None, row.packages)
            for claim in about
            if self.variant == "standard" and self.edit in claim.verdicts
        ]
        # Where several sources make a claim, reports show the one that counts most.
        self.claim = min(self.claims, key=lambda claim: claim.weight, default=None) if self.scored else None
        self.agreement = NO_CLAIM if self.scored else NO_VERDICT
        if self.claim:
            self.agreement = self.claim.agreement
        self.changed_from = ""  # such as "ACCEPTED in 0.1.0", if the last release with a verdict had another

    @property
    def departs(self) -> bool:
        """Return True if this variant's verdict differs from the standard variant's."""
        standard = self.row.cells.get(Case(self.edit), self)
        return self.scored and standard.scored and self.outcomes != standard.outcomes

    @property
    def gets_through(self) -> list["CaseResult"]:
        """List the other variants that are accepted, if this standard variant is detected."""
        return [cell for cell in self.others if self.weakest and cell.weakest == 0]

    @property
    def weaker(self) -> list["CaseResult"]:
        """List the other variants that are detected too, but later or with no refusal."""
        return [cell for cell in self.others if cell.weakest and cell.weakest < (self.weakest or 0)]

    @property
    def stand_in(self) -> "CaseResult | None":
        """Return the weakest variant that has a verdict, if this standard variant has none."""
        scored = [cell for cell in self.others if cell.scored and not self.scored]
        return min(scored, key=lambda cell: cell.weakest or 0, default=None)

    @property
    def is_a_way_through(self) -> bool:
        """Return True if this variant is accepted although the standard variant is not."""
        standard = self.row.cells.get(Case(self.edit))
        return ACCEPTED in self.outcomes and not (standard and ACCEPTED in standard.outcomes)

    @property
    def others(self) -> list["CaseResult"]:
        """List the other variants of the edit, if this is its standard variant."""
        return self.row.variants(self.edit)[1:] if self.variant == "standard" else []

    @property
    def untried(self) -> list["CaseResult"]:
        """List the other variants that apply and have no verdict, if this standard variant has one."""
        return [cell for cell in self.others if cell.lacking and self.scored]

    @property
    def marks(self) -> tuple[str, ...]:
        """Return the keys of MARKS that hold for this result."""
        through = [cell.variant for cell in self.others if cell.is_a_way_through]
        return tuple(mark for mark in MARKS if (mark in through if mark in MARKED else getattr(self, mark)))

    @property
    def marked(self) -> str:
        """Give this result's marks in words."""
        return ", ".join(MARKS[mark] for mark in self.marks)

    def _find_agreed(self, fact: str) -> str:
        """Return the value of a fact on which the repeats agree, or else "varies"."""
        values = self.values(fact)
        return "varies" if len(values) > 1 else "".join(values)


def rows_of(lines: Iterable[Mapping[Any, Any]], published: Sequence[Claim] = ()) -> list[SubjectResults]:
    """Group saved lines by subject, in the order in which the subjects first come."""
    return [SubjectResults(found, published) for found in merged(lines).values()]


def arranged(rows: list[SubjectResults]) -> list[SubjectResults]:
    """Sort subjects by role and release, as a report shows them, and mark each verdict that changed."""
    order = list(dict.fromkeys(row.series for row in rows))
    rows = sorted(rows, key=lambda r: (list(ROLES).index(r.role), order.index(r.series), release(r.release)))
    last: dict[tuple[object, Case], CaseResult] = {}
    for cell in cells_of(rows):
        if cell.scored:
            before = last.get((cell.row.series, cell.case), cell)
            last[cell.row.series, cell.case] = cell
            if before.outcomes != cell.outcomes:
                cell.changed_from = f"{before.outcome} in {before.row.release}"
    return rows


def cells_of(rows: Iterable[SubjectResults], variant: str | None = None) -> list[CaseResult]:
    """List the results of these subjects, for one variant or for all."""
    return [cell for row in rows for cell in row.cells.values() if variant in (None, cell.variant)]


def cases(rows: Iterable[SubjectResults]) -> list[Case]:
    """List the columns of a matrix: every edit and variant, less those that apply to no subject."""
    return in_order(
        cell.case for cell in cells_of(rows) if cell.variant == "standard" or cell.outcome != "not_applicable"
    )


def left_out(rows: Iterable[SubjectResults]) -> list[str]:
    """Return the variants of MARKED that belong to an edit of the run, and that it did not plan."""
    found = {cell.case for cell in cells_of(rows)}
    belong = {variant for case in found for variant in VARIANTS.get(case.edit, ())}
    return [variant for variant in MARKED if variant in belong - {case.variant for case in found}]


def in_order(found: Iterable[Case]) -> list[Case]:
    """Sort cases into the method's order, without duplicates. The user's own edits come last."""
    return sorted(dict.fromkeys(found), key=lambda case: [*_CASES, case].index(case))


def _classify_outcomes(outcomes: tuple[Verdict | Status, ...], detected_at: str) -> str:
    """Return the key of KINDS that describes these outcomes."""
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
