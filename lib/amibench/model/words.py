"""What `tamper` does to a text or a number. The editor and the forger must agree on it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_LETTER = r"[^\W\u2e80-\ud7ff]"  # a letter, except in scripts that are written without spaces
_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


class Words:
    """The replacements that `tamper` asks for. They apply to whole words only."""

    def __init__(self, changes: Mapping[str, str]) -> None:
        """Take a mapping from each old text to its new one."""
        self.changes = {str(old): str(new) for old, new in changes.items() if old != ""}
        self.longest_first = sorted(self.changes, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_build_pattern, self.longest_first)) or "(?!)")

    def replace(self, value: Any) -> Any:
        """Return a text, flag or number with the replacements made. A part of a UUID is never replaced."""
        if isinstance(value, str):
            if value not in self.changes and _UUID.fullmatch(value):
                return value
            return self._pattern.sub(lambda match: self.changes[match[0]], value)
        if type(value) is bool:
            return {"True": True, "False": False}.get(self.changes.get(str(value), ""), value)
        if type(value) in (int, float):
            new = self.changes.get(str(value)) or self.changes.get(str(value).removesuffix(".0"), "")
            with suppress(ValueError):
                return float(new) if "." in new else type(value)(new)
        return value


def _build_pattern(word: str) -> str:
    """Return a regular expression that matches this text, but not inside a longer word."""
    before = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
    return before + re.escape(word) + after
