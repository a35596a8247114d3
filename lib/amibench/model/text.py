"""Showing values and names from a store as short lines that cannot drive a terminal or a CI runner."""

import json
import re
from typing import Any

# A CI runner obeys `::name::` at the start of a line, and `##[name]` or `##vso[name]` anywhere in it.
_COMMAND = re.compile(r"^\s*:(?=:)|:(?=:[A-Za-z-]+[ :])|##(?=\w*\[)", re.MULTILINE)


def brief(value: Any, width: int = 110) -> str:
    """Return a served value as one short line. A LangGraph state is shown without its metadata."""
    if isinstance(value, dict) and value.keys() == {"error"}:
        line = f"raised {value['error']}"
    elif isinstance(value, dict) and {"values", "next"} <= value.keys():
        upcoming = ", ".join(map(str, value["next"])) or "-"
        line = f"{json.dumps(value['values'], ensure_ascii=False)} next: {upcoming}"
    else:
        line = json.dumps(value, ensure_ascii=False)
    return printable(line if len(line) <= width else line[: width - 1] + "…")


def inert(text: str) -> str:
    """Put a backslash into anything that a CI runner would take for a command in its log."""
    return _COMMAND.sub(r"\g<0>\\", text)


def printable(text: str) -> str:
    """Escape control characters, so that a store's text cannot drive a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 edit` or `2 edits`."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
