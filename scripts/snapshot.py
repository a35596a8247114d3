"""Freeze what each trial of the reference runs gave, or list where other runs differ from that.

Usage: snapshot.py freeze | snapshot.py RUN FOLDER      RUN is draft, calibration, langgraph or versions
"""

import csv
import gzip
import sys
from pathlib import Path

from amibench.model.results import read_results

ROOT = Path(__file__).resolve().parent.parent
SNAPSHOT, REFERENCE = ROOT / "tests/snapshot/trials.csv.gz", ROOT / "outputs/reference"
RUNS = {"draft": REFERENCE, **{name: REFERENCE / name for name in ("calibration", "langgraph", "versions")}}
TRIAL, OUTCOME = ("subject", "edit", "variant"), ("status", "verdict", "effect", "detected_at")

Outcomes = set[tuple[str, ...]]  # repeats that agree are one row


def outcomes(folder: Path) -> Outcomes:
    """Return the distinct outcomes of the trials in a run's folder."""
    return {tuple(line[key] or "" for key in (*TRIAL, *OUTCOME)) for line in read_results(folder)}


def frozen(run: str) -> Outcomes:
    """Return the outcomes that the snapshot holds for one reference run."""
    with gzip.open(SNAPSHOT, "rt") as file:
        return {tuple(row[1:]) for row in csv.reader(file) if row[0] == run}


def changes(run: str, folder: Path) -> list[str]:
    """Return a line for each trial that is in both the snapshot and the folder, and differs between them."""
    old, new = frozen(run), outcomes(folder)

    def describe(rows: Outcomes, trial: tuple[str, ...]) -> str:
        return " or ".join(sorted(" ".join(filter(None, row[3:])) for row in rows if row[:3] == trial))

    trials = {row[:3] for row in old ^ new} & {row[:3] for row in old} & {row[:3] for row in new}
    return [
        f"{' '.join(trial)}: {describe(old, trial)} -> {describe(new, trial)}" for trial in sorted(trials)
    ]


def freeze() -> None:
    """Write the snapshot from the committed reference runs."""
    rows = [(run, *row) for run, folder in RUNS.items() for row in sorted(outcomes(folder))]
    with gzip.open(SNAPSHOT, "wt", newline="") as file:
        csv.writer(file).writerows([("run", *TRIAL, *OUTCOME), *rows])


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["freeze"]:
            freeze()
        case [run, folder] if run in RUNS:
            found = changes(run, Path(folder))
            print(*found, f"{len(found)} trials differ", sep="\n")
            sys.exit(bool(found))
        case _:
            sys.exit(__doc__)
