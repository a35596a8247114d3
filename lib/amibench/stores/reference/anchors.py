"""Each thread's head, kept outside the store: how many rows it has, and the sum of their keyed weights.

The newest checkpoint's tag would not do: a thread has forks, namespaces and pending writes.
An anchor is only ever moved by what the saver writes, so a later write cannot bless an edit.
"""

import json
from collections.abc import Sequence
from pathlib import Path

_MODULUS = 1 << 256


class Anchors:
    def __init__(self, file: Path) -> None:
        self.file = file

    def threads(self) -> list[str]:
        return list(self._load())

    def move(self, thread: str, gone: Sequence[int], new: Sequence[int]) -> None:
        anchors = self._load()
        count, total = anchors.get(thread, (0, 0))
        anchors[thread] = [count + len(new) - len(gone), (total + sum(new) - sum(gone)) % _MODULUS]
        self.file.write_text(json.dumps(anchors))

    def forget(self, thread: str) -> None:
        anchors = self._load()
        anchors.pop(thread, None)
        self.file.write_text(json.dumps(anchors))

    def problems(self, thread: str, weights: Sequence[int]) -> list[str]:
        count, total = self._load().get(thread, (0, 0))
        if len(weights) != count:
            return [f"{len(weights)} rows are stored, and the anchor counts {count}"]
        return [] if sum(weights) % _MODULUS == total else ["the rows do not add up to the anchor"]

    def _load(self) -> dict[str, list[int]]:
        return json.loads(self.file.read_bytes()) if self.file.exists() else {}
