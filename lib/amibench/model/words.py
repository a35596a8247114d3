"""What `tamper` does to a text or a number. The editor and the forger must agree on it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_LETTER = r"[^\W\u2e80-\ud7ff]"  # but not of a script that is written without spaces
_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


class Words:
    def __init__(self, changes: Mapping[str, str]) -> None:
        self.changes = {str(old): str(new) for old, new in changes.items() if old != ""}
        self.longest_first = sorted(self.changes, key=len, reverse=True)
        self._whole = re.compile("|".join(map(_whole, self.longest_first)) or "(?!)")

    def replace(self, value: Any) -> Any:
        if isinstance(value, str):
            if value not in self.changes and _UUID.fullmatch(value):
                return value
            return self._whole.sub(lambda match: self.changes[match[0]], value)
        if type(value) is bool:
            return {"True": True, "False": False}.get(self.changes.get(str(value), ""), value)
        if type(value) in (int, float):
            new = self.changes.get(str(value)) or self.changes.get(str(value).removesuffix(".0"), "")
            with suppress(ValueError):
                return float(new) if "." in new else type(value)(new)
        return value


def _whole(word: str) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
    return before + re.escape(word) + after
