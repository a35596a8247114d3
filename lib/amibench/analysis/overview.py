"""A run as its report tells it: its cells, what it ran on, its controls, and what has no verdict."""

import shlex
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from amibench.analysis.cells import Row, arranged, cases, cells_of, left_out, rows_of
from amibench.analysis.claims import AGREES, DIFFERS, Files, read_claims
from amibench.analysis.scores import scores_of
from amibench.analysis.tables import lines_of, load
from amibench.model import EDITS, Status
from amibench.model.results import read_manifest

CONTROLS = ("C1", "C2", "C3")


class Unscored(NamedTuple):
    """Trials that have no verdict for one reason."""

    status: Status
    reason: str
    cases: str
    subjects: list[str]


class Overview:
    def __init__(self, folder: Path, claims: Files = ()) -> None:
        lines, published = lines_of(load(folder, evidence=False)), read_claims(claims)
        self.as_saved = rows_of(lines, published)
        self.rows = arranged(self.as_saved)
        self.cells = cells_of(self.rows)
        self.folder, self.manifest = folder, read_manifest(folder)
        self.complete = bool(self.manifest.get("complete", True))
        self.repeatable = self.complete and (folder / "repeat.yaml").is_file()
        self.program = str(self.manifest.get("program", "amibench"))  # as it is typed in the run's folder
        self.edits = list(dict.fromkeys(case.edit for case in cases(self.rows)))
        self.agreements = Counter(cell.agreement for cell in self.cells if cell.variant == "standard")
        self.statuses = Counter(result.status for row in self.rows for result in row.results)
        self.edits_left_out = [edit for edit in EDITS if edit not in self.edits]
        self.variants_left_out = left_out(self.rows)
        self.ways_through = [way for row in self.rows for way in row.ways_through]
        bundled = read_claims()
        self.cannot_run = {claim.store: claim.not_run for claim in bundled if claim.not_run}
        ran = {row.store for row in self.rows}
        self.stores_left_out = sorted({claim.store for claim in bundled} - {*ran, *self.cannot_run})
        self.scores = {row.label: scores_of(row) for row in self.rows}
        self._entries = {entry["subject"]: entry for entry in self.manifest.get("subjects", [])}

    def command(self, *flags: str) -> str:
        params = "repeat.yaml" if self.repeatable else "PARAMS"
        return shlex.join([self.program, "sweep", params, *flags, "--out", "again"])

    @cached_property
    def tallies(self) -> list[tuple[str, str, int, int, int]]:
        """Each source, whose claims they are, and how many agree, differ and are not compared."""
        found: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for claim in (claim for cell in self.cells for claim in cell.claims):
            found[claim.source, claim.whose][claim.agreement] += 1
        return [
            (*source, seen.pop(AGREES, 0), seen.pop(DIFFERS, 0), seen.total())
            for source, seen in found.items()
        ]

    @cached_property
    def unscored(self) -> list[Unscored]:
        """Faults first."""
        subjects = defaultdict(list)
        for row in self.rows:
            missed: dict[tuple[Status, str], dict[str, None]] = defaultdict(dict)
            for result in row.results:
                if not result.verdict:
                    missed[result.status, result.reason or ""][result.case.label] = None
            for why, labels in missed.items():
                which = "all" if len(labels) == len(row.cells) > 1 else ", ".join(labels)
                subjects[*why, which].append(row.label)
        gaps = (Unscored(*key, labels) for key, labels in subjects.items())
        return sorted(gaps, key=lambda gap: -list(Status).index(gap.status))

    @cached_property
    def controls(self) -> pd.DataFrame:
        found = [
            (subject, repeat, *(outcomes.get(control, "not run") for control in CONTROLS))
            for subject, entry in self._entries.items()
            for repeat, outcomes in enumerate(entry.get("controls", []), 1)
        ]
        return pd.DataFrame(found, columns=["subject", "repeat", *CONTROLS])

    @cached_property
    def setups(self) -> list[dict[str, str]]:
        """What each subject ran on, as text."""
        return list(map(self._setup, self.rows))

    def _setup(self, row: Row) -> dict[str, str]:
        ran = next((result for result in row.results if result.packages), row.results[0])
        reach = self._entries.get(row.label, {}).get("reach", {})
        return {
            "subject": row.label,
            "options": _pairs(ran.options, "="),
            "packages": _pairs(ran.packages, " "),
            "python": ran.python or "",
            "server": " ".join(map(str, (ran.server or {}).values())),
            "isolation": _pairs(ran.isolation or {}, ": "),
            "left_alone": ", ".join(sorted({name for one in row.results for name in one.left_alone or ()})),
            "in_reach": ", ".join(reach.get("in reach", [])),
            "out_of_reach": ", ".join(reach.get("out of reach", [])),
        }


def _pairs(values: dict[str, Any], between: str) -> str:
    return ", ".join(f"{key}{between}{'no limit' if at is None else at}" for key, at in values.items())
