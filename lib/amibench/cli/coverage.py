"""`amibench coverage`: which parts of a record are protected."""

import json
from pathlib import Path

import click
import pandas as pd

from amibench.analysis.probes import KEYS, load_coverage
from amibench.attacks.coverage.survey import survey
from amibench.cli import status_after
from amibench.cli.probing import claimed, in_turn
from amibench.model import Settings, Subject
from amibench.model.findings import FILE, OUTCOMES, Finding
from amibench.model.text import printable
from amibench.report.coverage_map import coverage_map
from amibench.report.progress import bars
from amibench.report.sheets import write_csv
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.params.plan import Plan

SHEET, CHART = "coverage.csv", "coverage.png"


def run(plan: Plan, out: Path) -> int:
    """Survey each subject, write the table and the map, and return the exit status."""
    subjects = with_ranges_expanded(plan.subjects)
    names = (FILE, SHEET, CHART)
    with claimed(out, "coverage", names) as waiting:
        files = [out / name for name in names]
        findings = in_turn(
            subjects, lambda one: _survey_with_bar(one, plan.settings), files, waiting, "surveyed"
        )
        frame = load_coverage(out)
        as_json = {key: frame[key].map(json.dumps) for key in ("options", "packages", "before", "after")}
        write_csv(out / SHEET, frame[KEYS["coverage"]].assign(**as_json))
        coverage_map(frame).write(out / CHART)
    click.echo("\n".join(["", *_summarise(frame), printable(f"The map is in {out / CHART}")]))
    return status_after({finding.status for finding in findings})


def _survey_with_bar(subject: Subject, settings: Settings) -> list[Finding]:
    """Survey one subject behind a progress bar."""
    with bars() as bar:
        task = bar.add_task(printable(subject.label), total=None)
        return survey(subject, settings, lambda done, total: bar.update(task, completed=done, total=total))


def _summarise(frame: pd.DataFrame) -> list[str]:
    """Return lines that count each subject's parts by outcome, and that name each fault."""
    parts = frame[frame["part"].notna()]
    counts = pd.crosstab(parts["subject"], parts["outcome"].fillna("no outcome"))
    counts = counts.reindex(frame["subject"].unique(), columns=[*OUTCOMES, "no outcome"], fill_value=0)
    faults = frame.query("status not in ('scored', 'not_applicable')").drop_duplicates(["subject", "status"])
    return [
        "Parts by outcome, over all repeats:",
        counts.rename(printable).rename_axis(index=None, columns="subject").to_string(),
        "",
        *(f"{name}: {meaning}" for name, meaning in OUTCOMES.items()),
        "",
        *(
            printable(": ".join(r.dropna()))
            for _, r in faults[["subject", "part", "status", "reason"]].iterrows()
        ),
    ]
