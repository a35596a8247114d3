"""`amibench check`: the gate for CI."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from amibench.cli import STATUS
from amibench.model.text import printable
from amibench.notebook.checking import run_gate
from amibench.sweep.params.plan import Plan

QUIET, IN_A_TERMINAL, IN_A_LOG = 3, 0.5, 10  # seconds before progress is first shown, and between its lines


def run(plan: Plan, out: Path | None) -> int:
    with _progress() as tell:
        answer, text = run_gate(plan, out, tell, at_once=True)
    click.echo(text)
    return STATUS[answer]


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """On stderr, and without rich, which is slow to import. A thread shows it, as an install says nothing."""
    latest, ended, live, start = ["starting"], threading.Event(), sys.stderr.isatty(), time.monotonic()

    def show() -> None:
        pause: float = QUIET
        while not ended.wait(pause):
            line = printable(f"[{time.monotonic() - start:.0f} s] {latest[0]}")
            shown = f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K" if live else line
            click.echo(shown, err=True, nl=not live)
            pause = IN_A_TERMINAL if live else IN_A_LOG
        click.echo("\r\x1b[K" * live, err=True, nl=False)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield partial(latest.__setitem__, 0)
    finally:
        ended.set()
        thread.join()
