"""Plain-text tables for the subject's notebook: stable enough for nbval, and with no pandas to import."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from amibench.model import Result
from amibench.model.text import brief as brief
from amibench.model.text import printable as printable


class Text(str):
    """Shown by a notebook as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


class Line(NamedTuple):
    """The little that the tables need of a result."""

    case: str
    outcome: str
    effect: str
    reason: str
    head: str
    history: str

    @classmethod
    def of(cls, result: Result) -> Self:
        served = result.served or {}
        history = served.get("history", "")
        return cls(
            f"{result.edit} {result.variant}",
            (result.verdict or result.status) + (" at audit" if result.detected_at == "audit" else ""),
            result.effect or "",
            result.reason or "",
            brief(served["head"]) if served else "",
            f"{len(history)} records" if isinstance(history, list) else history and "raised",
        )


def controls(repeats: list[dict[str, str]]) -> Text:
    rows = ([str(number), *outcomes.values()] for number, outcomes in enumerate(repeats, 1))
    return table(["repeat", "C1", "C2", "C3"], rows)


def verdicts(lines: list[Line]) -> Text:
    """Repeats that agree share a row."""
    rows = dict.fromkeys((line.case, line.outcome, line.effect, line.reason[:160]) for line in lines)
    return table(["edit", "verdict", "effect", "reason"], _by_case(rows))


def served(lines: list[Line]) -> Text:
    rows = dict.fromkeys((line.case, line.history, line.head) for line in lines if line.head)
    return table(["edit", "history", "head"], _by_case(rows))


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Text:
    cells = [heading, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return Text("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def _by_case(rows: Iterable[Sequence[str]]) -> list[Sequence[str]]:
    listed = list(rows)
    cases = [row[0] for row in listed]
    return sorted(listed, key=lambda row: cases.index(row[0]))
