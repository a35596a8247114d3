"""A sweep's progress on stderr: bars in a terminal, and a line for each finished subject everywhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import TaskID

from amibench.report.progress import bars
from amibench.sweep.subject import SubjectRun


@contextmanager
def show_progress() -> Iterator[Callable[[list[SubjectRun]], None]]:
    """Yield a function that brings the display up to date with the subjects' runs."""
    tasks: dict[SubjectRun, TaskID] = {}
    finished: set[SubjectRun] = set()

    def show(runs: list[SubjectRun]) -> None:
        for run in runs:
            if run.stage == "waiting" or run in finished:
                continue
            if run not in tasks:
                tasks[run] = bar.add_task("", total=run.trials)
            bar.update(tasks[run], description=f"{run.stage} {run.subject.label}", completed=run.trials_done)
            if run.record:
                finished.add(run)
                bar.remove_task(tasks.pop(run))
                how = "reused" if run.reused else "done"
                bar.console.print(f"[{len(finished)}/{len(runs)}] {how}: {run.subject.label}")

    with bars() as bar:
        yield show
