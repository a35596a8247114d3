"""Progress on stderr: bars in a terminal, and a line for each finished subject everywhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from amibench.sweep.subject import SubjectRun


@contextmanager
def progress() -> Iterator[Callable[[list[SubjectRun]], None]]:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    tasks: dict[SubjectRun, TaskID] = {}
    told: set[SubjectRun] = set()

    def show(runs: list[SubjectRun]) -> None:
        for run in runs:
            if run.stage == "waiting" or run in told:
                continue
            if run not in tasks:
                tasks[run] = bars.add_task("", total=run.trials)
            bars.update(tasks[run], description=f"{run.stage} {run.subject.label}", completed=run.trials_done)
            if run.record:
                told.add(run)
                bars.remove_task(tasks.pop(run))
                console.print(
                    f"[{len(told)}/{len(runs)}] {'reused' if run.reused else 'done'}: {run.subject.label}"
                )
        bars.refresh()

    with Progress(
        *columns, console=console, transient=True, auto_refresh=False, disable=not console.is_terminal
    ) as bars:
        yield show
