"""What the coverage map, the search and the cost share: a folder with a file of JSON lines."""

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
    """Lock the folder, and yield the lines that the same command left there before."""
    _read_earlier(out, command, names)  # refuse a wrong folder before the lock leaves a file in it
    with locked(out):
        yield _read_earlier(out, command, names)


def _read_earlier(out: Path, command: str, names: Sequence[str]) -> list[Line]:
    """Return the lines of an earlier run of the command.

    Without such lines, files of these names are someone else's, so the folder is refused.
    """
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
    """Probe each subject in turn, and save the lines to the first of `files` after each.

    `waiting` has an earlier run's lines. Until the end, they stay where this run has not replaced them.
    """
    found: list[T] = []
    for number, subject in enumerate(subjects, 1):
        found += probe(subject)
        waiting = [line for line in waiting if line["subject"] != subject.label and number < len(subjects)]
        for drawn in files[1:]:  # an earlier chart or table would not match the new lines
            drawn.unlink(missing_ok=True)
        write_lines(files[0], [*map(vars, found), *waiting])
        click.echo(f"[{number}/{len(subjects)}] {done}: {printable(subject.label)}", err=True)
    return found


def write_lines(file: Path, lines: Iterable[Line]) -> None:
    """Write a file with one line of JSON for each of these."""
    write_text(file, "".join(json.dumps(line, allow_nan=False) + "\n" for line in lines))
