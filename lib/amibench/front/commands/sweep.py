import sys
from pathlib import Path

import click

from amibench.analysis.gate import gate
from amibench.front.commands import DONE, FAULT, FOUND, status_after
from amibench.model import ACCEPTED, Result, Subject
from amibench.model.catalog import is_path
from amibench.model.errors import choose, refuse_idle_tamper
from amibench.model.text import printable
from amibench.render.gate import warnings_of
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.folder import RunFolder
from amibench.sweep.params.plan import Plan


def run(
    plan: Plan, out: Path, *, jobs: int | None, fail_on: str | None, only: tuple[str, ...], fresh: bool
) -> int:
    subjects = _chosen(with_ranges_expanded(plan.subjects), only)
    with RunFolder.claimed(out, plan.settings) as folder:
        # jsonschema, under papermill, spends over a second on this optional grammar; no notebook needs it.
        sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
        from amibench.sweep.notes import notes_on
        from amibench.sweep.progress import progress
        from amibench.sweep.run import sweep
        from amibench.sweep.subject import SubjectRun

        runs = [SubjectRun(subject, folder, fresh=fresh) for subject in subjects]
        with progress(len(plan.settings.cases) * plan.settings.repeats) as show:
            sweep(runs, folder, jobs, lambda: show(runs))
        for note in notes_on(folder, subjects):
            click.echo(note, err=True)

        from amibench.front.commands.report import report

        results = {row.label: row.results for row in report(out, ()).rows}
    refuse_idle_tamper(result for found in results.values() for result in found)
    status = status_after({str(result.status) for found in results.values() for result in found})
    return _failing(results, plan.settings.strict) if fail_on and status == DONE else status


def _failing(results: dict[str, list[Result]], strict: bool) -> int:
    """As the gate judges, with no gaps, and with ACCEPTED as the only failure."""
    status, count = DONE, 0
    for label, found in results.items():
        judged = gate(Subject("", {}, label), found, strict=strict, fails=lambda r: r.verdict == ACCEPTED)
        for warning in warnings_of(judged):
            click.echo(printable(f"{label}: {warning.strip()}"), err=True)
        failed = {result.case for result in judged.failed}
        count += sum(result.verdict == ACCEPTED and result.case in failed for result in found)
        status = max(status, FAULT if judged.unmeasured else FOUND if failed else DONE)
    if status == FOUND:
        scored = sum(bool(result.verdict) for found in results.values() for result in found)
        click.echo(f"--fail-on accepted: {count} of {scored} scored trials.", err=True)
    return status


def _chosen(subjects: list[Subject], only: tuple[str, ...]) -> list[Subject]:
    labelled = {subject.label: subject for subject in subjects}
    # A folder store also answers to the path that was typed for it.
    by_path = {
        s.label.replace(s.path(s.store).name, s.store, 1): s.label for s in subjects if is_path(s.store)
    }
    labels = (
        typed if typed in labelled else by_path.get(typed) or choose("subject", typed, labelled)
        for typed in only
    )
    return [labelled[label] for label in dict.fromkeys(labels)] or subjects
