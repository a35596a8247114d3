"""Memory's one table: a record is a row of `llama_index_memory`."""

from dataclasses import replace

from amibench.editors.rows import RowEditor
from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.folder import Folder
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Storage, Tables

DAY = 24 * 3600 * 10**9  # `timestamp` counts nanoseconds


class Editor(RowEditor):
    table = "llama_index_memory"
    owner = "key"
    identity = ("id",)
    metadata = ("timestamp", "status")  # `role` repeats a field of `data`, and so moves with it
    order = ("timestamp", "id")

    def open(self, reach: Reach) -> Storage:
        return Folder(reach.folder, {"memory.db": Sqlite()})

    def successor(self, tables: Tables, newest: Record) -> Record:
        later = {**newest.metadata, "timestamp": newest.metadata["timestamp"] + 1}
        return replace(super().successor(tables, newest), metadata=later)

    def relabelled(self, record: Record) -> Cells:
        return {**record.metadata, "status": "archived"}

    def retimed(self, record: Record) -> Cells:
        return {**record.metadata, "timestamp": record.metadata["timestamp"] - DAY}
