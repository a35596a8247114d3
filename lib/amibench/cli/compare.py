from pathlib import Path

import click

from amibench.analysis.changes import compare
from amibench.cli import DONE, FAULT, FOUND


def run(old: Path, new: Path) -> int:
    changes = compare(old, new)
    click.echo(changes)
    return FAULT if changes.doubts else FOUND if changes.differences else DONE
