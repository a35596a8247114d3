"""A trial, and a notebook's answer in words, as a notebook shows them."""

from amibench.model import Result
from amibench.report.evidence import macros
from amibench.report.marking import coded


class Trial(Result):
    """A result, with the keys of results.jsonl as attributes."""

    def __repr__(self) -> str:
        """Give the verdict, and what was served, as plain text."""
        return str(macros("notebook.html").in_words(self))

    def _repr_html_(self) -> str:
        return str(macros("notebook.html").trial(vars(self)))


class Paragraph(str):
    """Text that a notebook shows as a paragraph, which wraps."""

    def __repr__(self) -> str:
        """Return the text without quotes."""
        return str(self)

    def _repr_html_(self) -> str:
        return f'<p class="mathjax_ignore tex2jax_ignore"><b>{coded(self)}</b></p>'


def say(*sentences: str) -> Paragraph:
    """Join sentences, less the empty ones, for a notebook to show. What stands in `backticks` is code."""
    return Paragraph(" ".join(filter(None, sentences)))
