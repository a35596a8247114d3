"""Progress bars for the sweep, the coverage map, the search and the cost."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn


def bars() -> Progress:
    """Return bars on stderr or in a notebook, which are gone at the end. They show nothing in a log."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    shown = console.is_terminal or console.is_jupyter
    return Progress(*columns, console=console, transient=True, disable=not shown, refresh_per_second=4)
