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
    """The learnt editor, with a declared order and a declared change for T8."""

    def open(self, reach: Reach) -> OpenFolder:
        """Open the folder, with the database's table under its own name."""
        return OpenFolder(reach.folder, {"memory.db": Sqlite()})

    def learn(self, lab: Any) -> None:
        """Learn the layout, given that `timestamp` orders messages and that `archived` is a valid status."""
        lab.layout = {"order": "timestamp", "relabel": {"status": "archived"}}
        super().learn(lab)

    def retimed(self, record: Record) -> Cells:
        """Move the time back by a day. No read returns the time, so only a changed order can show it."""
        return {**record.metadata, "timestamp": record.metadata["timestamp"] - DAY}
