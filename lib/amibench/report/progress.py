"""Progress bars for the coverage map, the search and the cost."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn


def bars() -> Progress:
    """Return bars on stderr or in a notebook, which are gone at the end. They show nothing in a log."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    shown = console.is_terminal or console.is_jupyter
    return Progress(*columns, console=console, transient=True, disable=not shown, refresh_per_second=4)
