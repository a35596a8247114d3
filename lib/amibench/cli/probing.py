"""What the coverage map, the search and the cost share: a folder with a file of lines."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from amibench.analysis.probes import written_by
from amibench.model import Subject
from amibench.model.errors import BadInput
from amibench.model.files import write_text
from amibench.model.text import printable
from amibench.sweep.folder import locked

Line = dict[str, Any]
T = TypeVar("T")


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


def in_turn(
    subjects: list[Subject],
    probe: Callable[[Subject], list[T]],
    files: list[Path],
    waiting: list[Line],
    done: str,
) -> list[T]:
    """Saves after each subject. Until the end, an earlier run's stay where this one has not replaced them."""
    found: list[T] = []
    for number, subject in enumerate(subjects, 1):
        found += probe(subject)
        waiting = [line for line in waiting if line["subject"] != subject.label and number < len(subjects)]
        for drawn in files[1:]:  # it would be of other lines than those beside it
            drawn.unlink(missing_ok=True)
        write_lines(files[0], [*map(vars, found), *waiting])
        click.echo(f"[{number}/{len(subjects)}] {done}: {printable(subject.label)}", err=True)
    return found


def write_lines(file: Path, lines: Iterable[Line]) -> None:
    write_text(file, "".join(json.dumps(line, allow_nan=False) + "\n" for line in lines))
