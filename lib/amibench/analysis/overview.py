"""A run as its report tells it: its results, what it ran on, its controls, and what has no verdict."""

import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from amibench.analysis.answers import Probed, SubjectAnswer
from amibench.analysis.cells import SubjectResults, arranged, cases, cells_of, left_out, rows_of
from amibench.analysis.claims import AGREES, ANOTHER_VERSION, DIFFERS, NO_VERDICT, Claimed, Files, read_claims
from amibench.analysis.repeats import left_alone_in
from amibench.analysis.scores import scores_of
from amibench.analysis.tables import frame_of, lines_of
from amibench.model import EDITS, Status
from amibench.model.results import RESULTS, holds, read_manifest, read_results

CONTROLS = ("C1", "C2", "C3")
IN_A_CHECKOUT = ".venv/bin/amibench"


class Unscored(NamedTuple):
    """Trials that have no verdict for one reason."""

    status: Status
    reason: str
    cases: str
    subjects: list[str]


class Overview:
    """All that the page, the summary and the terminal say about one run."""

    def __init__(self, folder: Path, claims: Files = (), probes: Sequence[Path] = ()) -> None:
        """Read the folder of a sweep, search or cost. `probes` are more folders of the last two."""
        self.search, self.cost = (Probed(command, folder, probes) for command in ("search", "cost"))
        self.swept = holds(folder, RESULTS) or folder not in (self.search.folder, self.cost.folder)
        saved = read_results(folder) if self.swept else ()
        frame = frame_of((line | {"left_alone": left_alone_in(line)} for line in saved), evidence=False)
        self.as_saved = rows_of(lines_of(frame), read_claims(claims))
        self.rows = arranged(self.as_saved)
        self.cells = cells_of(self.rows)
        self.folder, self.manifest = folder, read_manifest(folder)
        self.complete = bool(self.manifest.get("complete", True))
        self.repeatable = self.complete and (folder / "repeat.yaml").is_file()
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
        self.entries = {entry["subject"]: entry for entry in self.manifest.get("subjects", [])}

    @cached_property
    def answers(self) -> list[SubjectAnswer]:
        """Return the answer for each subject, those with the most strict points first."""
        probed = {
            label: one for probe in (self.cost, self.search) for label, (one, _) in probe.subjects.items()
        }
        found = [
            SubjectAnswer(one, self.search.of(one), self.cost.of(one)) for one in self.rows or probed.values()
        ]
        return sorted(found, key=lambda answer: answer.points, reverse=True)

    @cached_property
    def place(self) -> Path | None:
        """Return the run's path from the top of the checkout that made it, if that is still there."""
        program = Path(os.path.normpath(self.folder.resolve() / str(self.manifest.get("program", ""))))
        near = program.parts[-3:] == Path(IN_A_CHECKOUT).parts and program.is_file()
        return Path(os.path.relpath(self.folder.resolve(), program.parents[2])) if near else None

    @cached_property
    def manual(self) -> str | None:
        """Return the path from the run's folder to docs/, or None if there is no manual near it."""
        ways = ("../" * up + "docs" for up in range(1, 4))
        return next((way for way in ways if (self.folder / way / "calibration.md").is_file()), None)

    def command(self, name: str, *flags: str) -> str:
        """Spell a command for the top of the checkout, or for the run's folder if `place` is None."""
        here = self.place or Path()
        params = here / "repeat.yaml" if self.repeatable else "PARAMS"
        given = here if name in ("compare", "report") else params
        return shlex.join([IN_A_CHECKOUT if self.place else "amibench", name, str(given), *flags])

    @cached_property
    def tallies(self) -> list[tuple[str, str, int, int, str, int]]:
        """Compare the run with each source of claims.

        A tally gives the source, whose claims they are, how many agree, how many differ, how many of those
        for another release have our verdict, and how many have no verdict to compare with.
        """
        found: dict[tuple[str, str], list[Claimed]] = defaultdict(list)
        for claim in (claim for cell in self.cells for claim in cell.claims):
            found[claim.source, claim.whose].append(claim)
        tallies = []
        for source, claims in found.items():
            seen = Counter(claim.agreement for claim in claims)
            same = sum(claim.agreement == ANOTHER_VERSION and bool(claim.same_verdict) for claim in claims)
            elsewhere = f"{same} of {seen[ANOTHER_VERSION]}" if seen[ANOTHER_VERSION] else ""
            tallies.append((*source, seen[AGREES], seen[DIFFERS], elsewhere, seen[NO_VERDICT]))
        return tallies

    @cached_property
    def same_elsewhere(self) -> int:
        """Count the verdicts that are claimed only for another release, and are the claimed ones."""
        claims = (cell.claim for cell in self.cells if cell.agreement == ANOTHER_VERSION)
        return sum(bool(claim and claim.same_verdict) for claim in claims)

    @cached_property
    def unscored(self) -> list[Unscored]:
        """List all trials that have no verdict, grouped by the reason."""
        return self.unscored_of(standard=None)

    def unscored_of(self, standard: bool | None) -> list[Unscored]:
        """List the trials without a verdict, faults first.

        `standard` is True for the standard variants, False for the others, and None for all.
        """
        subjects = defaultdict(list)
        for row in self.rows:
            missed: dict[tuple[Status, str], dict[str, None]] = defaultdict(dict)
            for result in row.results:
                if not result.verdict and standard in (None, result.variant == "standard"):
                    missed[result.status, result.reason or ""][result.case.label] = None
            for why, labels in missed.items():
                which = "all" if len(labels) == len(row.cells) > 1 else ", ".join(labels)
                subjects[*why, which].append(row.label)
        gaps = (Unscored(*key, labels) for key, labels in subjects.items())
        return sorted(gaps, key=lambda gap: -list(Status).index(gap.status))

    @cached_property
    def controls(self) -> pd.DataFrame:
        """Return the outcomes of the controls, with a row for each subject and repeat."""
        found = [
            (subject, repeat, *(outcomes.get(control, "not run") for control in CONTROLS))
            for subject, entry in self.entries.items()
            for repeat, outcomes in enumerate(entry.get("controls", []), 1)
        ]
        return pd.DataFrame(found, columns=["subject", "repeat", *CONTROLS])

    @cached_property
    def setups(self) -> list[dict[str, str]]:
        """Describe what each subject ran on."""
        return list(map(self._describe_setup, self.rows))

    def _describe_setup(self, row: SubjectResults) -> dict[str, str]:
        """Describe one subject's options, versions and isolation, and what the attacker could reach."""
        ran = next((result for result in row.results if result.packages), row.results[0])
        reach = self.entries.get(row.label, {}).get("reach", {})
        alone = [set(one.left_alone or ()) for one in row.results if one.verdict] or [set()]
        return {
            "subject": row.label,
            "options": _spell_pairs(ran.options, "="),
            "packages": _spell_pairs(ran.packages, " "),
            "python": ran.python or "",
            "server": " ".join(map(str, (ran.server or {}).values())),
            "isolation": _spell_pairs(ran.isolation or {}, ": "),
            "left_alone": ", ".join(sorted(set.intersection(*alone))),
            "in_reach": ", ".join(reach.get("in reach", [])),
            "out_of_reach": ", ".join(reach.get("out of reach", [])),
        }


def _spell_pairs(values: dict[str, Any], between: str) -> str:
    """Spell a mapping as a list, with `between` after each key."""
    return ", ".join(f"{key}{between}{'no limit' if at is None else at}" for key, at in values.items())
