"""`amibench check`: the gate for CI."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from amibench.cli import STATUS
from amibench.model.text import printable
from amibench.notebook.checking import run_gate
from amibench.sweep.params.plan import Plan

QUIET, IN_A_TERMINAL, IN_A_LOG = 3, 0.5, 10  # seconds before progress is first shown, and between its lines
_CLEAR_TO_END = "\x1b[K"  # of the line


def run(plan: Plan, out: Path | None) -> int:
    """Run the gate, print its answer, and return the exit status."""
    with _show_progress() as tell:
        answer, text = run_gate(plan, out, tell, at_once=True)
    click.echo(text)
    return STATUS[answer]


@contextmanager
def _show_progress() -> Iterator[Callable[[str], None]]:
    """Show progress on stderr, and yield the function that sets its text.

    A thread shows it, so that the seconds keep counting during an install. rich's bars are not used: they
    show nothing in a CI log, which is where a gate mostly runs.
    """
    latest = "starting"
    ended, in_terminal, start = threading.Event(), sys.stderr.isatty(), time.monotonic()

    def tell(text: str) -> None:
        nonlocal latest
        latest = text

    def show() -> None:
        """Print the latest text at intervals, until the gate ends."""
        pause: float = QUIET
        while not ended.wait(pause):
            line = printable(f"[{time.monotonic() - start:.0f} s] {latest}")
            if in_terminal:
                width = shutil.get_terminal_size().columns - 1
                click.echo(f"\r{line[:width]}{_CLEAR_TO_END}", err=True, nl=False)
            else:
                click.echo(line, err=True)
            pause = IN_A_TERMINAL if in_terminal else IN_A_LOG
        if in_terminal:
            click.echo(f"\r{_CLEAR_TO_END}", err=True, nl=False)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield tell
    finally:
        ended.set()
        thread.join()
