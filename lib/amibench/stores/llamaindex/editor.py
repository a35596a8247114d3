"""The learnt editor, told what watching cannot show: that the time orders messages, and a second status."""

from typing import Any

from amibench.editors import learnt
from amibench.editors.learnt.view import OpenFolder
from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells

DAY = 24 * 3600 * 10**9  # `timestamp` counts nanoseconds


class Editor(learnt.Editor):
    def open(self, reach: Reach) -> OpenFolder:
        return OpenFolder(reach.folder, {"memory.db": Sqlite()})  # so that its table goes by its own name

    def learn(self, lab: Any) -> None:
        lab.layout = {"order": "timestamp", "relabel": {"status": "archived"}}
        super().learn(lab)

    def retimed(self, record: Record) -> Cells:
        """Earlier: no read returns the time, so only a new order shows it."""
        return {**record.metadata, "timestamp": record.metadata["timestamp"] - DAY}
