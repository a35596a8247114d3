"""Plain-text tables for the subject's notebook: stable enough for nbval, and with no pandas to import."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from amibench.model import Result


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


def brief(value: Any, width: int = 110) -> str:
    """A served value on one line; a LangGraph state without its metadata."""
    if isinstance(value, dict) and value.keys() == {"error"}:
        line = f"raised {value['error']}"
    elif isinstance(value, dict) and {"values", "next"} <= value.keys():
        upcoming = ", ".join(map(str, value["next"])) or "-"
        line = f"{json.dumps(value['values'], ensure_ascii=False)} next: {upcoming}"
    else:
        line = json.dumps(value, ensure_ascii=False)
    return printable(line if len(line) <= width else line[: width - 1] + "…")


def printable(text: str) -> str:
    """Control characters as escapes, so that a store's text cannot drive a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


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
