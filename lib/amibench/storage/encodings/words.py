"""Replace whole words in a value that is in no encoding."""

import re
from collections.abc import Mapping
from typing import Any

from amibench.model import words
from amibench.model.errors import Unavailable
from amibench.storage.encodings.layers import as_text

DIGEST_SIZES = (16, 20, 32, 64)
_BEFORE_A_LENGTH = (b"\xd9", b"\xc4", b"\x8c", b"\0")  # in msgpack and in pickles


class BinaryWords(words.Words):
    """A replacer of whole words that also works in bytes, whether they are text or not."""

    def __init__(self, changes: Mapping[str, str]) -> None:
        """Prepare to replace each key of `changes` with its value."""
        super().__init__(changes)
        either = b"|".join(re.escape(old.encode()) for old in self.longest_first)
        self._anywhere = re.compile(either or b"(?!)")

    def replace(self, value: Any) -> Any:
        """Return the value with its words replaced. Raises Unavailable if binary data would change length."""
        if not isinstance(value, bytes):
            return super().replace(value)
        text = as_text(value)
        return (
            self._anywhere.sub(self._replace_in_binary, value)
            if text is None
            else self.replace(text).encode()
        )

    def _replace_in_binary(self, match: re.Match[bytes]) -> bytes:
        """Return the replacement for a match in binary data, or the match itself if it is no whole word.

        What looks like a letter beside the word may be a length, or a byte of a MAC.
        """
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
