"""Replacing whole words in a value that is in no encoding."""

import re
from collections.abc import Mapping
from typing import Any

from amibench.model import words
from amibench.model.errors import Unavailable
from amibench.storage.encodings.layers import as_text

DIGEST_SIZES = (16, 20, 32, 64)
_BEFORE_A_LENGTH = (b"\xd9", b"\xc4", b"\x8c", b"\0")  # in msgpack and in pickles


class Words(words.Words):
    """In bytes too."""

    def __init__(self, changes: Mapping[str, str]) -> None:
        super().__init__(changes)
        either = b"|".join(re.escape(old.encode()) for old in self.longest_first)
        self._anywhere = re.compile(either or b"(?!)")

    def replace(self, value: Any) -> Any:
        if not isinstance(value, bytes):
            return super().replace(value)
        text = as_text(value)
        return self._anywhere.sub(self._in_binary, value) if text is None else self.replace(text).encode()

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
