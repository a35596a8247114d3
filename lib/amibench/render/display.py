"""A trial as a notebook shows it."""

from amibench.model import Result
from amibench.render.evidence import macros


class Trial(Result):
    """A result, with the keys of results.jsonl as attributes."""

    def __repr__(self) -> str:
        return str(macros("notebook.html").in_words(self))

    def _repr_html_(self) -> str:
        return str(macros("notebook.html").trial(vars(self)))
