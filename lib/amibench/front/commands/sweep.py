import sys
from pathlib import Path

import click

from amibench.front.commands import DONE, FAULT, FOUND, status_after
from amibench.model import ACCEPTED, Subject
from amibench.model.catalog import is_path
from amibench.model.errors import choose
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
        from amibench.sweep.run import default_jobs, sweep

        with progress(len(plan.settings.cases) * plan.settings.repeats) as show:
            sweep(subjects, folder, jobs or default_jobs(), show, fresh=fresh)
        for note in notes_on(folder, subjects):
            click.echo(note, err=True)

        from amibench.front.commands.report import report

        results = [result for row in report(out, ()).rows for result in row.results]
    statuses = {str(result.status) for result in results}
    if status_after(statuses) == FAULT or (fail_on and "unavailable" in statuses):
        return FAULT
    verdicts = [result.verdict for result in results if result.verdict]
    if fail_on and (count := verdicts.count(ACCEPTED)):
        click.echo(f"--fail-on {fail_on}: {count} of {len(verdicts)} scored trials.", err=True)
        return FOUND
    return DONE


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
