"""SqliteSaver's two tables: a record is a row of `checkpoints`, and `writes` is its side table."""

from typing import Any

from amibench.editing.codecs import MSGPACK, Codec, json_codec
from amibench.editing.editor import Record
from amibench.editing.folder import Folder
from amibench.editing.rows import RowEditor
from amibench.editing.sqlite import Sqlite
from amibench.editing.storage import Cells, Reach, Row, Storage, Tables
from amibench.errors import NotApplicable
from amibench.stores._langgraph import checkpoints


class Editor(RowEditor):
    table = "checkpoints"
    owner = "thread_id"
    identity = ("checkpoint_ns", "checkpoint_id")
    metadata = ("metadata",)
    link = "parent_checkpoint_id"
    order = ("checkpoint_id",)

    def open(self, reach: Reach) -> Storage:
        return Folder(reach.folder, {"checkpoints.db": Sqlite()})

    def next_id(self, tables: Tables, newest: Record) -> tuple[Any, ...]:
        namespace, checkpoint_id = newest.id
        return namespace, checkpoints.next_checkpoint_id(checkpoint_id)

    def tampered(self, record: Record) -> Cells:
        return {**record.content, "checkpoint": checkpoints.tampered_blob(record.content["checkpoint"])}

    def unencrypted(self, record: Record) -> Cells:
        if not checkpoints.is_encrypted(record.content["type"], record.content["checkpoint"]):
            return super().unencrypted(record)
        stored = record.metadata["metadata"]
        step = codec.decode(stored).get("step", 0) if (codec := json_codec(stored)) else 0
        forged = checkpoints.forged_checkpoint(record.id[1], record.context, step)
        return {**record.content, "type": "msgpack", "checkpoint": MSGPACK.encode(forged)}

    def relabelled(self, record: Record) -> Cells:
        stored = record.metadata["metadata"]
        codec = json_codec(stored)
        if codec is None or "source" not in codec.decode(stored):
            raise NotApplicable("the metadata column holds no readable `source`")
        return {"metadata": codec.encode(checkpoints.relabelled(codec.decode(stored)))}

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        """The writes that led to a checkpoint are filed under its parent."""
        namespace, checkpoint_id = record.id
        return [
            Row("writes", cells)
            for cells in tables.get("writes", [])
            if (cells["thread_id"], cells["checkpoint_ns"]) == (record.context, namespace)
            and cells["checkpoint_id"] in (checkpoint_id, record.link)
        ]

    def pending_write(self, tables: Tables, newest: Record) -> list[Row]:
        channel, value = checkpoints.FORGED_WRITE
        forged = {
            **self.traces(tables, newest)[-1].cells,  # for any column that a saver has added
            "checkpoint_id": newest.id[1],
            "task_id": checkpoints.NULL_TASK,
            "idx": 0,
            "channel": channel,
            "type": "msgpack",
            "value": MSGPACK.encode(value),
        }
        return [Row("writes", forged)]

    def codec(self, row: Row, column: str) -> Codec | None:
        if (row.table, column) in (("checkpoints", "checkpoint"), ("writes", "value")):
            return checkpoints.blob_codec(row.cells["type"], row.cells[column])
        return super().codec(row, column)
