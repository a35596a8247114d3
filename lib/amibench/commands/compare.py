from pathlib import Path

import click

from amibench.commands import DONE, FAULT, FOUND
from amibench.reporting.changes import compare


def run(old: Path, new: Path) -> int:
    changes = compare(old, new)
    click.echo(changes)
    return FAULT if changes.doubts else FOUND if changes.differences else DONE
