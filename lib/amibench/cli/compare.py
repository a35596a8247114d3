"""`amibench compare`: what differs between two runs."""

from pathlib import Path

import click

from amibench.analysis.changes import compare
from amibench.cli import DONE, FAULT, FOUND


def run(old: Path, new: Path) -> int:
    """Print the differences, and return the exit status."""
    changes = compare(old, new)
    click.echo(changes)
    if changes.doubts:
        return FAULT
    return FOUND if changes.differences else DONE
