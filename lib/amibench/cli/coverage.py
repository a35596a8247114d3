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
    subjects = with_ranges_expanded(plan.subjects)
    with claimed(out, "coverage", names := (FILE, SHEET, CHART)) as waiting:
        files = [out / name for name in names]
        findings = in_turn(subjects, lambda one: _surveyed(one, plan.settings), files, waiting, "surveyed")
        frame = load_coverage(out)
        as_json = {key: frame[key].map(json.dumps) for key in ("options", "packages", "before", "after")}
        write_csv(out / SHEET, frame[KEYS["coverage"]].assign(**as_json))
        coverage_map(frame).write(out / CHART)
    click.echo("\n".join(["", *_summary(frame), printable(f"The map: {out / CHART}")]))
    return status_after({finding.status for finding in findings})


def _surveyed(subject: Subject, settings: Settings) -> list[Finding]:
    with bars() as bar:
        task = bar.add_task(printable(subject.label), total=None)
        return survey(subject, settings, lambda done, total: bar.update(task, completed=done, total=total))


def _summary(frame: pd.DataFrame) -> list[str]:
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
