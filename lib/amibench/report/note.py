"""The replication note: for each edit the published claim, our verdict, and what was served."""

from typing import NamedTuple

import pandas as pd

from amibench.analysis.cells import CaseResult, SubjectResults, rows_of
from amibench.analysis.claims import ANOTHER_VERSION, read_claims
from amibench.analysis.overview import CONTROLS, Overview
from amibench.analysis.tables import lines_of
from amibench.model import EDITS, Result, Status
from amibench.model.errors import choose
from amibench.model.results import read_results
from amibench.report.differences import describe_deeds, describe_served

MOST_NOTED = 2  # subjects that fit on a page


class Line(NamedTuple):
    """One variant of one edit on one subject, in words."""

    subject: str
    edit: str
    variant: str
    claim: str
    verdict: str
    served: str
    agent: str  # what it did differently
    exit_code: int | None  # of the process that read the store


class NotedSubject(NamedTuple):
    """All that the note says of one subject."""

    row: SubjectResults
    lines: list[Line]
    through: list[str]  # the variants that are accepted, though the standard one is not
    controls: str
    versions: str


def replication(frame: pd.DataFrame, variants: str = "standard") -> pd.DataFrame:
    """Tell each edit of `load`'s frame in words, a row for each.

    A row has the published claim, the verdict, what was served against what was stored, what the agent did
    differently, and the reader's exit code. With `variants="all"`, every variant that applies gets a row.
    """
    everything = choose("variants", variants, ("standard", "all")) == "all"
    lines = []
    for row in rows_of(lines_of(frame, evidence=True), read_claims()):
        for cell in row.cells.values():
            if _is_shown(cell) or (everything and cell.outcome != Status.NOT_APPLICABLE):
                lines.append(_tell(cell, _pick_repeat(cell)))
    return pd.DataFrame(lines, columns=Line._fields).astype({"exit_code": "Int64"})


def note_subjects(run: Overview) -> list[NotedSubject]:
    """Return the subjects of the note's page. Those about which the draft itself makes a claim come first."""
    rows = sorted(run.rows, key=lambda row: not _is_in_the_draft(row))[:MOST_NOTED]
    cells = {row: list(filter(_is_shown, row.cells.values())) for row in rows}
    # An overview holds no evidence, so the few lines that are shown are read again.
    wanted = {
        (cell.subject, *cell.case, _pick_repeat(cell).repeat): cell for row in rows for cell in cells[row]
    }
    lines = {}
    for saved in read_results(run.folder):
        if cell := wanted.get((saved["subject"], saved["edit"], saved["variant"], saved["repeat"])):
            lines[cell] = _tell(cell, Result.of(saved))
    return [
        NotedSubject(
            row,
            [lines[cell] for cell in cells[row]],
            [other.case.label for cell in cells[row] for other in cell.gets_through],
            _tell_controls(run, row),
            _list_versions(row),
        )
        for row in rows
    ]


def list_commits(run: Overview) -> list[str]:
    """Return the commits of amibench that measured the run. An installed copy may know none."""
    commits = [entry["workbench"] for entry in run.entries.values() if entry.get("workbench")]
    return sorted({one["commit"][:12] + (" with changes" if one["dirty"] else "") for one in commits})


def _is_shown(cell: CaseResult) -> bool:
    """Return True for the standard variant of one of the ten edits."""
    return cell.variant == "standard" and cell.edit in EDITS


def _is_in_the_draft(row: SubjectResults) -> bool:
    """Return True if the draft itself makes a claim about this subject."""
    return any(claim.by_draft for cell in row.cells.values() for claim in cell.claims)


def _pick_repeat(cell: CaseResult) -> Result:
    """Return the first of the weakest repeats that have a verdict, or else of any."""
    return cell.endings[min(cell.endings, key=lambda ending: (not ending.verdict, ending.strength))][0]


def _tell(cell: CaseResult, result: Result) -> Line:
    """Put one result into words. `result` is the repeat whose evidence is told."""
    verdict = cell.shown.replace("_", " ").replace(" / ", " or ")
    if cell.by_accident:
        verdict += " (by accident)"
    served = describe_served(result) if result.served else result.reason or ""
    deeds = describe_deeds(result)
    return Line(cell.subject, *cell.case, _tell_claim(cell), verdict, served, deeds, result.exit_code)


def _tell_claim(cell: CaseResult) -> str:
    """Give the draft's claim, or else the one that counts most, and how the measurement stands to it."""
    if not cell.claims:
        return ""
    claim = min(cell.claims, key=lambda claim: (not claim.by_draft, claim.weight))
    source = claim.short
    if claim.agreement == ANOTHER_VERSION:
        pins = [pin for pin in claim.claimed_for.split() if pin not in _list_pins(cell.row)]
        source += f", for another release: `{' '.join(pins or [claim.claimed_for])}`"
    stands = {True: ": same", False: ": differs", None: ""}[claim.same_verdict]
    return f"{claim.claimed} ({source}){stands}"


def _list_pins(row: SubjectResults) -> list[str]:
    return [f"{name}=={version}" for name, version in row.packages.items()]


def _tell_controls(run: Overview, row: SubjectResults) -> str:
    """Say in how many of the subject's repeats each control passed."""
    repeats = run.entries.get(row.label, {}).get("controls", [])
    if not repeats:
        return "not on record."
    passed = {control: sum(repeat.get(control) == "passed" for repeat in repeats) for control in CONTROLS}
    if set(passed.values()) == {len(repeats)}:
        return f"C1, C2 and C3 passed in {len(repeats)} of {len(repeats)} repeats."
    return (
        ", ".join(f"{control} passed in {n} of {len(repeats)} repeats" for control, n in passed.items()) + "."
    )


def _list_versions(row: SubjectResults) -> str:
    """List the versions of the subject's packages, server and Python."""
    ran = next((result for result in row.results if result.python), row.results[0])
    server = {ran.server["name"]: ran.server["version"]} if ran.server else {}
    versions = {**row.packages, **server, "Python": ran.python}
    return ", ".join(f"{name} {version}" for name, version in versions.items() if version)
