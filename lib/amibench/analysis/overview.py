"""The cell table's companions: what a run ran on, what its controls gave, and where it has no verdict."""

import shlex
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from amibench.analysis.cells import Cell, by_subject, cases, rows, standard
from amibench.analysis.claims import AGREES, DIFFERS, read_claims
from amibench.analysis.scores import score_of
from amibench.model import EDITS, Case, Result, Status
from amibench.model.results import read_manifest

CONTROLS = ("C1", "C2", "C3")


class Setup(NamedTuple):
    """What one subject ran on, as text."""

    subject: str
    options: str
    packages: str
    python: str
    server: str
    isolation: str
    left_alone: str
    in_reach: str
    out_of_reach: str


class Gap(NamedTuple):
    """Trials that have no verdict for one reason."""

    status: Status
    reason: str
    cases: str
    subjects: list[str]


class Overview:
    def __init__(self, folder: Path, table: pd.DataFrame) -> None:
        self.folder, self.table, self.manifest = folder, table, read_manifest(folder)
        self.complete = bool(self.manifest.get("complete", True))
        self.repeatable = self.complete and (folder / "repeat.yaml").is_file()
        self.subjects = by_subject(table)
        self.edits = list(dict.fromkeys(case.edit for case in cases(table)))
        self.agreements = Counter(standard(table)["agreement"])
        self.statuses = Counter(result.status for cell in rows(table) for result in cell.results)
        self.edits_left_out = [edit for edit in EDITS if edit not in self.edits]
        claims = read_claims()
        self.cannot_run = {claim.store: claim.not_run for claim in claims if claim.not_run}
        self.stores_left_out = sorted({claim.store for claim in claims} - {*table["store"], *self.cannot_run})
        self.scores = {score.subject: score for score in map(score_of, self.subjects.values())}
        self._entries = {entry["subject"]: entry for entry in self.manifest.get("subjects", [])}

    @property
    def program(self) -> str:
        """As it is typed in the run's folder."""
        return str(self.manifest.get("program", "amibench"))

    def command(self, *flags: str) -> str:
        params = "repeat.yaml" if self.repeatable else "PARAMS"
        return shlex.join([self.program, "sweep", params, *flags, "--out", "again"])

    @cached_property
    def tallies(self) -> list[tuple[str, str, int, int, int]]:
        """Each source, whose claims they are, and how many agree, differ and are not compared."""
        found: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for claim in self.table["claims"].explode().dropna():
            found[claim.source, claim.whose][claim.agreement] += 1
        return [
            (*source, seen.pop(AGREES, 0), seen.pop(DIFFERS, 0), seen.total())
            for source, seen in found.items()
        ]

    @cached_property
    def gaps(self) -> list[Gap]:
        """Faults first."""
        subjects = defaultdict(list)
        for subject, found in self.subjects.items():
            missed: dict[tuple[Status, str], dict[str, None]] = defaultdict(dict)
            for result in _results(found):
                if not result.verdict:
                    missed[result.status, result.reason or ""][result.case.label] = None
            for why, labels in missed.items():
                subjects[*why, "all" if len(labels) == len(found) > 1 else ", ".join(labels)].append(subject)
        gaps = (Gap(*key, labels) for key, labels in subjects.items())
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
    def setups(self) -> list[Setup]:
        return [self._setup(subject, _results(found)) for subject, found in self.subjects.items()]

    def _setup(self, subject: str, results: list[Result]) -> Setup:
        ran = next((result for result in results if result.packages), results[0])
        reach = self._entries.get(subject, {}).get("reach", {})
        return Setup(
            subject,
            options=_pairs(ran.options, "="),
            packages=_pairs(ran.packages, " "),
            python=ran.python or "",
            server=" ".join(map(str, (ran.server or {}).values())),
            isolation=_pairs(ran.isolation or {}, ": "),
            left_alone=", ".join(sorted({name for result in results for name in result.left_alone or ()})),
            in_reach=", ".join(reach.get("in reach", [])),
            out_of_reach=", ".join(reach.get("out of reach", [])),
        )


def _results(found: dict[Case, Cell]) -> list[Result]:
    return [result for cell in found.values() for result in cell.results]


def _pairs(values: dict[str, Any], between: str) -> str:
    return ", ".join(f"{key}{between}{'no limit' if at is None else at}" for key, at in values.items())
