"""`amibench sweep`: measure the subjects of a plan, and write the report."""

import sys
from pathlib import Path

import click

from amibench.analysis.gate import gate
from amibench.cli import DONE, STATUS, status_after
from amibench.model import Result, Subject
from amibench.model.catalog import is_path
from amibench.model.errors import choose, refuse_idle_tamper
from amibench.model.text import printable
from amibench.report.gate import headline
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.folder import RunFolder
from amibench.sweep.params.plan import Plan


def run(
    plan: Plan, out: Path, *, jobs: int | None, fail_on: str | None, only: tuple[str, ...], fresh: bool
) -> int:
    """Run the sweep, print its results, and return the exit status."""
    subjects = _choose_subjects(with_ranges_expanded(plan.subjects), only)
    with RunFolder.claimed(out, plan.settings) as folder:
        # jsonschema, under papermill, spends over a second on this optional grammar; no notebook needs it.
        sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
        from amibench.cli.sweep_progress import show_progress
        from amibench.sweep.notes import notes_on
        from amibench.sweep.run import sweep
        from amibench.sweep.subject import SubjectRun

        runs = [SubjectRun(subject, folder, fresh=fresh) for subject in subjects]
        with show_progress() as show:
            sweep(runs, folder, jobs, lambda: show(runs))
        for note in notes_on(folder, subjects):
            click.echo(note, err=True)

        from amibench.cli.report import report

        results = {row.label: row.results for row in report(out, ()).rows}
    refuse_idle_tamper(result for found in results.values() for result in found)
    status = status_after({str(result.status) for found in results.values() for result in found})
    return _judge(subjects, results) if fail_on and status == DONE else status


def _judge(subjects: list[Subject], results: dict[str, list[Result]]) -> int:
    """Return the exit status that the gate gives these results, and say why if it is not 0."""
    gates = [gate(subject, results[subject.label]) for subject in subjects]
    for judged in gates:
        if judged.answer != "passed":
            click.echo(printable(f"--fail-on: {headline(judged)}"), err=True)
    return max(STATUS[judged.answer] for judged in gates)


def _choose_subjects(subjects: list[Subject], only: tuple[str, ...]) -> list[Subject]:
    """Return the subjects that `--subject` names, or all of them if it names none."""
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
