"""Each thread's anchor, kept outside the store: its number of rows, and the sum of their keyed weights.

The newest checkpoint's MAC would not do, since a thread has forks, namespaces and pending writes. An anchor
moves only by what the saver writes, so a later write cannot make an edit look genuine.
"""

import json
from collections.abc import Sequence
from pathlib import Path

_MODULUS = 1 << 256


class Anchors:
    """The anchors of all threads, in one JSON file."""

    def __init__(self, file: Path) -> None:
        """Use this file, which need not exist yet."""
        self.file = file

    def threads(self) -> list[str]:
        """List the threads that have an anchor."""
        return list(self._load())

    def move(self, thread: str, gone: Sequence[int], new: Sequence[int]) -> None:
        """Take the weights of removed rows out of a thread's anchor, and add those of new rows."""
        anchors = self._load()
        count, total = anchors.get(thread, (0, 0))
        anchors[thread] = [count + len(new) - len(gone), (total + sum(new) - sum(gone)) % _MODULUS]
        self.file.write_text(json.dumps(anchors))

    def forget(self, thread: str) -> None:
        """Remove a thread's anchor."""
        anchors = self._load()
        anchors.pop(thread, None)
        self.file.write_text(json.dumps(anchors))

    def problems(self, thread: str, weights: Sequence[int]) -> list[str]:
        """Compare the weights of a thread's stored rows with its anchor, and list any mismatch."""
        count, total = self._load().get(thread, (0, 0))
        if len(weights) != count:
            return [f"{len(weights)} rows are stored, and the anchor counts {count}"]
        return [] if sum(weights) % _MODULUS == total else ["the rows do not add up to the anchor"]

    def _load(self) -> dict[str, list[int]]:
        return json.loads(self.file.read_bytes()) if self.file.exists() else {}
