"""Replacing whole words in a value that is in no encoding."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from amibench.model.errors import Unavailable
from amibench.storage.encodings.layers import UUID, as_text

DIGEST_SIZES = (16, 20, 32, 64)
_LETTER = r"[^\W\u2e80-\ud7ff]"  # but not of a script that is written without spaces
_BEFORE_A_LENGTH = (b"\xd9", b"\xc4", b"\x8c", b"\0")  # in msgpack and in pickles


class Words:
    def __init__(self, changes: Mapping[str, str]) -> None:
        self.changes = {str(old): str(new) for old, new in changes.items() if old != ""}
        longest_first = sorted(self.changes, key=len, reverse=True)
        self._whole = re.compile("|".join(map(_whole, longest_first)) or "(?!)")
        self._anywhere = re.compile(b"|".join(re.escape(old.encode()) for old in longest_first) or b"(?!)")

    def replace(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._in_text(value)
        if isinstance(value, bytes):
            text = as_text(value)
            return (
                self._anywhere.sub(self._in_binary, value) if text is None else self._in_text(text).encode()
            )
        if type(value) in (int, float):
            new = self.changes.get(str(value)) or self.changes.get(str(value).removesuffix(".0"), "")
            with suppress(ValueError):
                return float(new) if "." in new else type(value)(new)
        return value

    def _in_text(self, text: str) -> str:
        if text not in self.changes and len(text) == 36 and UUID.fullmatch(text.encode(errors="replace")):
            return text
        return self._whole.sub(lambda match: self.changes[match[0]], text)

    def _in_binary(self, match: re.Match[bytes]) -> bytes:
        """Here a letter beside the word may be no letter at all, but a length or a byte of a tag."""
        data, (start, end) = match.string, match.span()
        framed = start in DIGEST_SIZES or data[max(start - 2, 0) : start][:1] in _BEFORE_A_LENGTH
        starts = framed or not re.match(rb"\w", data[max(start - 1, 0) : start])
        ends = len(data) - end in DIGEST_SIZES or not re.match(rb"(?!q[^a-z])\w", data[end : end + 2])
        if not (starts and ends):
            return match[0]
        old = match[0].decode()
        if len(new := self.changes[old].encode()) != len(match[0]):
            raise Unavailable(
                f"{old!r} lies in an unknown binary format: change it to text of the same length"
            )
        return new


def _whole(word: str) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
    return before + re.escape(word) + after
