"""Answers many searches in the same large texts, without scanning them for each."""

from collections.abc import Iterable


class TextIndex:
    """Some texts, with the set of all their pieces of one length. A missing piece rules out a search."""

    def __init__(self, texts: Iterable[str], piece_length: int) -> None:
        """Index each different text once: a store repeats most of its values."""
        different = dict.fromkeys(texts)
        self._joined, self._length = "\0".join(different), piece_length
        self._pieces = {
            self._joined[start : start + piece_length]
            for start in range(len(self._joined) - piece_length + 1)
        }

    def __contains__(self, part: str) -> bool:
        """Tell whether `part` occurs in the texts."""
        ends = {part[: self._length], part[-self._length :]}
        if len(part) >= self._length and not ends <= self._pieces:
            return False
        return part in self._joined
