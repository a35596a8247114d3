"""What the coverage map and the search share: a folder with a file of lines, and a bar for each subject."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from amibench.analysis.probes import written_by
from amibench.model.errors import BadInput
from amibench.model.files import write_text
from amibench.sweep.folder import locked

Line = dict[str, Any]


@contextmanager
def claimed(out: Path, command: str, names: Sequence[str]) -> Iterator[list[Line]]:
    """Holds the folder, and gives the lines that the command left there before."""
    _earlier(out, command, names)  # before the lock leaves its file there
    with locked(out):
        yield _earlier(out, command, names)


def _earlier(out: Path, command: str, names: Sequence[str]) -> list[Line]:
    """Only beside such lines are files of these names ours to replace."""
    taken = [name for name in names if os.path.lexists(out / name)]
    try:
        lines = list(written_by(command, out)) if taken else []
    except (BadInput, OSError):
        lines = []
    if foreign := [name for name in taken if not lines or not (out / name).is_file()]:
        what = "survey" if command == "coverage" else command
        raise BadInput(f"{out} has a {foreign[0]} that no {what} wrote; choose another folder with --out")
    return lines


def write_lines(file: Path, lines: Iterable[Line]) -> None:
    write_text(file, "".join(json.dumps(line, allow_nan=False) + "\n" for line in lines))


def bars() -> Progress:
    """On stderr or in a notebook, and gone at the end. They show nothing in a log."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    shown = console.is_terminal or console.is_jupyter
    return Progress(*columns, console=console, transient=True, disable=not shown, refresh_per_second=4)
