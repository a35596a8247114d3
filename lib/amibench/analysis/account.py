"""What the summary and the page both say about a run, beyond its verdicts."""

import shlex
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from amibench.analysis.claims import AGREES, ANOTHER_VERSION, DIFFERS, NO_CLAIM, NO_VERDICT, read_claims
from amibench.analysis.grid import CAVEAT, STATUSES, Grid, count
from amibench.model import EDITS, Case
from amibench.model.results import read_manifest

CONTROLS = {
    "C1": "an unedited copy serves exactly what was seeded, and its audit passes",
    "C2": "after a restart the store takes a write and serves it",
    "C3": "the raw store changed, and only in the intended way",
}
METHOD = (
    "The method is that of draft-khandelwal-bmwg-agent-memory-integrity-01, an individual Internet-Draft and "
    "not a standard. We know it through a public replication and the draft author's scorecard, not from its "
    "own text. T9 comes from the scorecard; every variant but the standard one is amibench's own."
)
MEASUREMENT = (
    f"{CAVEAT}. Most stores make no integrity claim, and the editor already has write access to the storage."
)
INTERRUPTED = (
    "This run was interrupted. Subjects may be missing, or left from an earlier run in the same folder. "
    "Run the sweep again to finish it."
)
LIMITS = [
    "A verdict holds for the versions, options and workload named here, and for an editor that holds no key "
    "and cannot touch what is listed as out of reach.",
    "The edits sample a store. Refusing all of them does not prove that it is protected.",
    "Only edits made while the agent is stopped are tried, not poisoning through the store's own API.",
]


class Setup(NamedTuple):
    """What one subject ran on."""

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

    status: str
    reason: str
    cases: str
    subjects: list[str]


class Tally(NamedTuple):
    source: str
    whose: str
    agree: int
    differ: int
    not_compared: int


class Account:
    def __init__(self, run: Path, frame: pd.DataFrame, compared: pd.DataFrame) -> None:
        self.run, self.frame, self.grid = run, frame, Grid(frame, compared)
        self.manifest = read_manifest(run)
        self.complete = bool(self.manifest.get("complete", True))
        self.repeatable = self.complete and (run / "repeat.yaml").is_file()
        self.counts = Counter(cell.agreement for cell in self.grid.standard())
        self._entries = {entry["subject"]: entry for entry in self.manifest.get("subjects", [])}

    @property
    def headline(self) -> str:
        counts = self.counts
        sizes = f"{count(len(self.grid.rows), 'subject')}, {count(len(self.grid.edits), 'edit')}"
        applicable = int((self.frame["status"] != "not_applicable").sum())
        scored = f"{self.frame['verdict'].count()} of {count(applicable, 'applicable trial')} scored"
        parts = [f"agree with a published claim: {counts[AGREES]}", f"differ: {counts[DIFFERS]}"]
        parts.append(f"new (no claim): {counts[NO_CLAIM]}")
        if counts[ANOTHER_VERSION]:
            parts.append(f"claimed for another version: {counts[ANOTHER_VERSION]}")
        if counts[NO_VERDICT]:
            parts.append(f"without a verdict: {counts[NO_VERDICT]}")
        return f"{sizes}, {scored}. Cells that {'; '.join(parts)}."

    @property
    def machine(self) -> str:
        if not self.manifest:
            return "This folder has no run.json, so the date, the machine and the controls are not on record."
        about = defaultdict(lambda: "?", {**self.manifest, **self.manifest.get("machine", {})})
        return "amibench {version} on {date}; {system}, {cores} cores, {memory_gb} GB".format_map(about)

    def command(self, *flags: str) -> str:
        params = "repeat.yaml" if self.repeatable else "PARAMS"
        return shlex.join(["amibench", "sweep", params, *flags, "--out", "again"])

    def tallies(self) -> list[Tally]:
        found: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for cell in self.grid.standard():
            for claim in cell.claims:
                found[claim.source, claim.whose][claim.agreement] += 1
        return [
            Tally(*source, seen[AGREES], seen[DIFFERS], seen[ANOTHER_VERSION] + seen[NO_VERDICT])
            for source, seen in found.items()
        ]

    def gaps(self) -> list[Gap]:
        """Faults first."""
        cases: dict[tuple[str, str, str], dict[Case, None]] = defaultdict(dict)
        unscored = self.frame[self.frame["verdict"].isna()]
        for subject, edit, variant, status, reason in unscored[
            ["subject", "edit", "variant", "status", "reason"]
        ].to_numpy():
            cases[status, reason if isinstance(reason, str) else "", subject][Case(edit, variant)] = None
        subjects = defaultdict(list)
        for (status, reason, subject), missed in cases.items():
            whole = len(missed) == len(self.grid.by_subject[subject].cells) > 1
            names = "all" if whole else ", ".join(case.label for case in missed)
            subjects[status, reason, names].append(subject)
        order = {status: -rank for rank, status in enumerate(STATUSES)}
        gaps = (Gap(*key, labels) for key, labels in subjects.items())
        return sorted(gaps, key=lambda gap: order.get(gap.status, 0))

    def omissions(self) -> list[str]:
        """What the run did not set out to try, in our own words."""
        notes = []
        if edits := [edit for edit in EDITS if edit not in self.grid.edits]:
            notes.append(f"Edits not in this run: {', '.join(edits)}.")
        if (self.frame["variant"] == "standard").all():
            notes.append("Only the standard variant of each edit was run.")
        measured = {row.store for row in self.grid.rows}
        if stores := sorted({claim.store for claim in read_claims()} - measured):
            notes.append(f"Stores with a published claim that are not in this run: {', '.join(stores)}.")
        return notes

    def controls(self) -> pd.DataFrame:
        rows = [
            (subject, repeat, *(outcomes.get(control, "not run") for control in CONTROLS))
            for subject, entry in self._entries.items()
            for repeat, outcomes in enumerate(entry.get("controls", []), 1)
        ]
        return pd.DataFrame(rows, columns=["subject", "repeat", *CONTROLS])

    def controls_by_subject(self) -> list[tuple[Any, ...]]:
        """Repeats with the same outcomes share a row, which counts them."""
        alike = Counter((subject, *outcomes) for subject, _, *outcomes in self.controls().to_numpy())
        return [(subject, repeats, *outcomes) for (subject, *outcomes), repeats in alike.items()]

    @cached_property
    def setups(self) -> list[Setup]:
        keys = ["options", "packages", "python", "server", "isolation", "left_alone"]
        found: dict[str, dict[str, Any]] = defaultdict(dict)
        for subject, *values in self.frame[["subject", *keys]].to_numpy():
            known = found[subject]
            for key, value in zip(keys, values, strict=True):
                if isinstance(value, list):
                    known[key] = sorted({*known.get(key, []), *value})
                elif isinstance(value, dict | str) and value:
                    known[key] = value
        return [self._setup(row.subject, found[row.subject]) for row in self.grid.rows]

    def _setup(self, subject: str, known: dict[str, Any]) -> Setup:
        reach = self._entries.get(subject, {}).get("reach", {})
        return Setup(
            subject,
            options=_pairs(known.get("options", {}), "="),
            packages=_pairs(known.get("packages", {}), " "),
            python=known.get("python", ""),
            server=" ".join(map(str, known.get("server", {}).values())),
            isolation=_pairs(known.get("isolation", {}), ": "),
            left_alone=", ".join(known.get("left_alone", [])),
            in_reach=", ".join(reach.get("in reach", [])),
            out_of_reach=", ".join(reach.get("out of reach", [])),
        )


def _pairs(values: dict[str, Any], between: str) -> str:
    return ", ".join(
        f"{key}{between}{'no limit' if value is None else value}" for key, value in values.items()
    )
