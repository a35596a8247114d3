"""The cell table. Every chart, sheet and note is drawn from it, so they cannot disagree."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from amibench.analysis.claims import AGREES, DIFFERS, NO_CLAIM, NO_VERDICT, Claim, Claimed, Files, read_claims
from amibench.analysis.pairing import release, series
from amibench.analysis.repeats import MARKS, Ending, Repeats, merged
from amibench.analysis.tables import lines_of
from amibench.model import REPORTED, VARIANTS, VERDICTS, Case, Result, Status, Verdict
from amibench.model.catalog import bundled_stores

ROLES = {
    "framework": "Agent frameworks",
    "product": "Tamper-evidence products",
    "custom": "Other stores",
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
VARIES = "varies"
_CASES = [Case(edit, variant) for edit, variants in VARIANTS.items() for variant in variants]


class Cell(NamedTuple):
    """A row of the table: one subject, edit and variant, over its repeats."""

    subject: str
    store: str
    role: str  # one of ROLES
    protects: str
    head: str  # where its integrity head is kept: none, inside, outside or unknown
    release: str  # of the package that params vary, if any
    edit: str
    variant: str
    case: Case
    endings: dict[Ending, list[Result]]  # without their evidence
    outcomes: tuple[Verdict | Status, ...]  # more than one where the repeats disagree
    outcome: str  # the same, to show
    scored: bool  # every repeat has a verdict
    kind: str  # one of KINDS
    detected_at: str  # this and the next two: empty, the value of all repeats, or VARIES
    effect: str
    refusal: str
    by_accident: bool  # this and the next: in any repeat
    acted: bool
    gets_through: bool
    weaker: tuple[str, ...]  # of a standard cell: the variants that get through
    detail: str  # where it was reported and the effect, to show
    departs: bool  # its verdict is not that of the standard variant
    claims: tuple[Claimed, ...]
    claim: Claimed | None  # the one that counts most
    agreement: str
    mark: str  # ✓ or ≠
    changed_from: str = ""  # such as "ACCEPTED in 0.1.0", where the last release with a verdict had another

    @property
    def results(self) -> list[Result]:
        return Repeats(self.endings).results

    @property
    def shown(self) -> str:
        """The outcome where there is no room for the detail."""
        return self.outcome + " (audit)" * (self.detected_at == "audit")

    @property
    def marks(self) -> tuple[str, ...]:
        """The keys of MARKS that hold."""
        return tuple(mark for mark in MARKS if getattr(self, mark))

    @property
    def marked(self) -> str:
        """The same in words."""
        return ", ".join(MARKS[mark] for mark in self.marks)


def cells(frame: pd.DataFrame, claims: Files | None = ()) -> pd.DataFrame:
    """A `Cell` for each subject, edit and variant of `load`'s frame, by role, subject, release and case.
    The index keeps the frame's order of subjects.
    `claims` names CSV files to read beside the bundled ones; with None, no claim is read."""
    published = [] if claims is None else read_claims(claims)
    releases: dict[tuple[str, str], list[list[Cell]]] = {}
    for subject in merged(lines_of(frame)).values():
        row = list(_of_subject(subject, published))
        releases.setdefault(series(row[0].subject, {})[0], []).append(row)
    found = [cell for alike in releases.values() for cell in _by_release(alike)]
    flags = {name: bool for name, kind in Cell.__annotations__.items() if kind is bool}
    place = {subject: number for number, subject in enumerate(frame["subject"].unique())}
    table = pd.DataFrame(found, columns=Cell._fields, dtype=object).astype(flags)
    table.index = pd.Index(table["subject"].map(place).rank(method="first").to_numpy(dtype=int) - 1)
    return table.sort_values("role", kind="stable", key=lambda roles: roles.map(list(ROLES).index))


def rows(table: pd.DataFrame) -> list[Cell]:
    return [Cell(*row) for row in table[list(Cell._fields)].to_numpy()]


def by_subject(table: pd.DataFrame) -> dict[str, dict[Case, Cell]]:
    subjects: dict[str, dict[Case, Cell]] = {}
    for cell in rows(table):
        subjects.setdefault(cell.subject, {})[cell.case] = cell
    return subjects


def first(row: dict[Case, Cell], edit: str) -> Cell | None:
    """The edit's standard cell, or another if results were filtered to leave none."""
    return next((cell for cell in row.values() if cell.edit == edit), None)


def standard(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["variant"] == "standard"]


def cases(table: pd.DataFrame) -> list[Case]:
    """The columns of a matrix: every case, less the variants that apply to no subject."""
    applies = table["outcome"] != Status.NOT_APPLICABLE
    return in_order(table.loc[applies | (table["variant"] == "standard"), "case"])


def in_order(found: Iterable[Case]) -> list[Case]:
    """Each once, in the method's order; cases that are not the method's come last."""
    return sorted(dict.fromkeys(found), key=lambda case: [*_CASES, case].index(case))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _of_subject(found: dict[Case, Repeats], published: list[Claim]) -> Iterator[Cell]:
    one = next(iter(found.values())).results[0]
    store = bundled_stores().get(one.store)
    about = [claim for claim in published if claim.is_about(one)]
    outcomes = {case: repeats.values("outcome") for case, repeats in found.items()}
    scored = {case: words for case, words in outcomes.items() if set(words) <= set(VERDICTS)}
    departing = [case for case, words in scored.items() if scored.get(Case(case.edit), words) != words]
    strength = {case: least for case, repeats in found.items() if (least := repeats.weakest) is not None}
    weaker = [case for case, least in strength.items() if least < strength.get(Case(case.edit), 0)]
    for case in in_order(found):
        repeats, is_standard = found[case], case.variant == "standard"
        facts = {fact: _one(repeats.values(fact)) for fact in ("detected_at", "effect", "refusal")}
        by_accident = any(ending.by_accident for ending in repeats.endings)
        detail = [facts["detected_at"] if outcomes[case] == (REPORTED,) else "", facts["effect"]]
        claims = tuple(
            claim.against(case.edit, scored.get(case), repeats.results[0].packages)
            for claim in about
            if is_standard and case.edit in claim.verdicts
        )
        claim = min(claims, key=lambda claimed: claimed.weight) if claims and case in scored else None
        agreement = claim.agreement if claim else NO_CLAIM if case in scored else NO_VERDICT
        passing = tuple(other.variant for other in weaker if is_standard and other.edit == case.edit)
        yield Cell(
            one.subject,
            one.store,
            store.role if store and store.role in ROLES else "custom",
            store.protects if store else "",
            one.head or (store and store.head_of(one.options)) or "unknown",
            series(one.subject, one.packages)[1],
            *case,
            case=case,
            endings=repeats.endings,
            outcomes=outcomes[case],
            outcome=" / ".join(outcomes[case]),
            scored=case in scored,
            kind=_kind(outcomes[case], facts["detected_at"]),
            **facts,
            by_accident=by_accident,
            acted=True in repeats.values("acted"),
            gets_through=bool(passing),
            weaker=passing,
            detail="by accident" if by_accident else " · ".join(filter(None, detail)),
            departs=case in departing,
            claims=claims,
            claim=claim,
            agreement=agreement,
            mark={AGREES: "✓", DIFFERS: "≠"}.get(agreement, ""),
        )


def _by_release(alike: list[list[Cell]]) -> Iterator[Cell]:
    last: dict[Case, Cell] = {}
    for row in sorted(alike, key=lambda row: release(row[0].release)):
        for cell in row:
            before = last.get(cell.case, cell)
            changed = cell.scored and cell.outcomes != before.outcomes
            yield cell._replace(changed_from=f"{before.outcome} in {before.release}") if changed else cell
            if cell.scored:
                last[cell.case] = cell


def _one(values: tuple[Any, ...]) -> Any:
    return VARIES if len(values) > 1 else values[0] if values else ""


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
