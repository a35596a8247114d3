import json
from collections import Counter
from pathlib import Path

import click

from amibench.analysis.coverage import COLUMNS, load_coverage, read_findings
from amibench.front.commands import status_after
from amibench.front.commands.probing import Line, bars, earlier, write_lines
from amibench.model import Settings, Subject
from amibench.model.findings import FILE, OUTCOMES, Finding
from amibench.model.text import printable
from amibench.probes.coverage.survey import survey
from amibench.render.coverage_map import coverage_map
from amibench.render.sheets import write_csv
from amibench.render.text import table
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.folder import locked
from amibench.sweep.params.plan import Plan

SHEET, CHART = "coverage.csv", "coverage.png"


def run(plan: Plan, out: Path) -> int:
    subjects = with_ranges_expanded(plan.subjects)
    _earlier(out)  # before the lock leaves its file there
    with locked(out):
        waiting = _earlier(out)
        findings: list[Finding] = []
        for number, subject in enumerate(subjects, 1):
            findings += _surveyed(subject, plan.settings)
            # Until the end, an earlier survey's subjects stay where this one has not replaced them.
            waiting = [
                line for line in waiting if line["subject"] != subject.label and number < len(subjects)
            ]
            write_lines(out / FILE, [*map(vars, findings), *waiting])
            click.echo(f"[{number}/{len(subjects)}] surveyed: {printable(subject.label)}", err=True)
        frame = load_coverage(out)
        as_json = {key: frame[key].map(json.dumps) for key in ("options", "packages", "before", "after")}
        write_csv(out / SHEET, frame[COLUMNS].assign(**as_json))
        coverage_map(frame).write(out / CHART)
    click.echo("\n".join(["", *_summary(findings), printable(f"The map: {out / CHART}")]))
    return status_after({finding.status for finding in findings})


def _earlier(out: Path) -> list[Line]:
    return earlier(out, (FILE, SHEET, CHART), read_findings, "survey")


def _surveyed(subject: Subject, settings: Settings) -> list[Finding]:
    with bars() as bar:
        task = bar.add_task(printable(subject.label), total=None)
        return survey(subject, settings, lambda done, total: bar.update(task, completed=done, total=total))


def _summary(findings: list[Finding]) -> list[str]:
    counts: dict[str, Counter[str | None]] = {finding.subject: Counter() for finding in findings}
    faults: dict[tuple[str, str], str] = {}
    for finding in findings:
        counts[finding.subject][finding.outcome] += finding.part is not None
        if finding.status not in ("scored", "not_applicable"):
            words = finding.subject, finding.part, finding.status, finding.reason
            faults.setdefault((finding.subject, finding.status), printable(": ".join(filter(None, words))))
    rows = ([subject, *(str(found[key]) for key in (*OUTCOMES, None))] for subject, found in counts.items())
    return [
        "Parts by outcome, over all repeats:",
        table(["subject", *OUTCOMES, "no outcome"], rows),
        "",
        *(f"{name}: {meaning}" for name, meaning in OUTCOMES.items()),
        "",
        *faults.values(),
    ]
