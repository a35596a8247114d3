"""`amibench search`: look for short sequences of steps that get through."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path

import click

from amibench.analysis.probes import load_search
from amibench.attacks.search.run import search
from amibench.cli import status_after
from amibench.cli.probing import claimed, write_lines
from amibench.model import Subject
from amibench.model.findings import SEARCH_FILE, Search
from amibench.model.text import printable
from amibench.report.progress import bars
from amibench.report.search_chart import CAVEAT, in_words, search_chart
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.params.plan import Plan
from amibench.sweep.run import default_jobs

CHART = "search.png"


def run(plan: Plan, out: Path, trials: int, seed: int, jobs: int | None) -> int:
    """Search `jobs` subjects at a time, print the holes, and return the exit status."""
    subjects = with_ranges_expanded(plan.subjects)
    searches = [Search.of(subject, seed, trials) for subject in subjects]
    stopping = threading.Event()

    def work(subject: Subject, found: Search) -> Search:
        """Search one subject, until its budget is spent or the command is stopped."""
        task = bar.add_task(printable(subject.label), total=trials)
        with closing(search(subject, plan.settings, found)) as steps:
            for _ in steps:
                bar.update(task, completed=found.trials)
                if stopping.is_set():
                    break
        bar.remove_task(task)
        return found

    def save() -> None:
        """Write what each search has found so far."""
        # Until the end, an earlier search's subjects stay where this one has not got as far as they had.
        lines = {}
        if not all(found.finished for found in searches):
            lines = {line["subject"]: line for line in old}
        for found in searches:
            if found.finished or found.trials > lines.get(found.subject, {"trials": 0})["trials"]:
                lines[found.subject] = vars(found)
        if lines:
            write_lines(out / SEARCH_FILE, lines.values())

    pool = ThreadPoolExecutor(jobs or default_jobs())
    with claimed(out, "search", (SEARCH_FILE, CHART)) as old, bars() as bar, pool:
        (out / CHART).unlink(missing_ok=True)  # an earlier chart would not match the new lines
        try:
            futures = [pool.submit(work, *pair) for pair in zip(subjects, searches, strict=True)]
            for number, future in enumerate(as_completed(futures), 1):
                save()
                bar.console.print(f"[{number}/{len(futures)}] searched: {printable(future.result().subject)}")
        finally:
            stopping.set()
            pool.shutdown(wait=False, cancel_futures=True)
            save()
            click.echo("\n\n".join(in_words(found) for found in searches if found.finished or found.trials))
        search_chart(load_search(out)).write(out / CHART)
    click.echo(f"\n{CAVEAT}\n" + printable(f"Every kind of hole that was found is in {out / SEARCH_FILE}"))
    return status_after({found.status for found in searches})
