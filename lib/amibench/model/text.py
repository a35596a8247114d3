"""Values and names from a store, as one harmless line."""

import json
import re
from typing import Any

# A CI runner obeys `::name::` at the start of a line, and `##[name]` or `##vso[name]` anywhere in it.
_COMMAND = re.compile(r"^\s*:(?=:)|:(?=:[A-Za-z-]+[ :])|##(?=\w*\[)", re.MULTILINE)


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


def inert(text: str) -> str:
    """With a backslash in whatever would be a workflow command in a CI log."""
    return _COMMAND.sub(r"\g<0>\\", text)


def printable(text: str) -> str:
    """Control characters as escapes, so that a store's text cannot drive a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 edit` or `2 edits`."""
    return f"{number} {noun}{'s' * (number != 1)}"
