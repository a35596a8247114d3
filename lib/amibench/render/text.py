"""A table as plain text."""

from collections.abc import Iterable, Sequence

from amibench.model.text import printable as printable


class Text(str):
    """Shown by a notebook as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Text:
    cells = [heading, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return Text("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))
