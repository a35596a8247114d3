"""MongoDBSaver's two collections. They mirror SqliteSaver's tables, but metadata values are serialized."""

from dataclasses import replace
from typing import Any

from bson import ObjectId

from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.encodings import Codec, decodes
from amibench.storage.mongodb.database import MongoDB
from amibench.storage.tables import Cells, Row, Storage, Tables
from amibench.stores._langgraph import checkpoints
from amibench.stores._langgraph.editor import DELTAS, CheckpointEditor, Payload

ID = "_id"  # where a document lies: no part of a record, and given anew to a document that has none


class Editor(CheckpointEditor):
    table = "checkpointing_db.checkpoints"
    writes = "checkpointing_db.checkpoint_writes"
    value = "value"

    def open(self, reach: Reach) -> Storage:
        return MongoDB(str(reach.server))

    def records(self, tables: Tables, context: str) -> list[Record]:
        records = super().records(tables, context)
        return [replace(record, content=_without_ids(record.content)) for record in records]

    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        document, *deltas = (row.cells for row in old.rows)
        kept = document[ID]
        super().replace(tables, old, new)
        document[ID] = kept
        rewritten = [cells for cells in tables[self.writes] if ID not in cells]
        for cells, former in zip(rewritten, deltas, strict=False):
            cells[ID] = former[ID]

    def forge(self, record: Record, content: Cells) -> None:
        """This saver's channel versions are integers, and a graph cannot resume from any other kind."""
        forged = checkpoints.forged_checkpoint(self.shape, record.context, record.id[1])
        forged["channel_versions"] = dict.fromkeys(forged["channel_versions"], self.shape.records)
        Payload(content, "checkpoint").set_plain(forged)

    def relabelled(self, record: Record) -> Cells:
        """The new value is unencrypted, as on every other saver: an editor has no key to make another."""
        metadata = record.metadata["metadata"]
        source = checkpoints.relabelled({"source": _decoded(metadata["source"])})["source"]
        return {"metadata": {**metadata, "source": _encoded(source)}}

    def pending_write(self, tables: Tables, newest: Record) -> list[Row]:
        return [
            Row(table, {**cells, ID: ObjectId()}) for table, cells in super().pending_write(tables, newest)
        ]

    def codec(self, row: Row, column: str) -> Codec | None:
        if (row.table, column) == (self.table, "metadata"):
            return _METADATA if decodes(_METADATA, row.cells[column]) else None
        return super().codec(row, column)


def _without_ids(content: Cells) -> Cells:
    rest = {column: value for column, value in content.items() if column != ID}
    return {**rest, DELTAS: list(map(_without_ids, rest[DELTAS]))} if DELTAS in rest else rest


def _decoded(metadata: Any) -> Any:
    """Each value is stored as [type, bytes]. One that cannot be read stays so."""
    if isinstance(metadata, dict):
        return {key: _decoded(value) for key, value in metadata.items()}
    kind, blob = metadata
    return checkpoints.MSGPACK.decode(blob) if kind == "msgpack" else metadata


def _encoded(metadata: Any) -> Any:
    if isinstance(metadata, dict):
        return {key: _encoded(value) for key, value in metadata.items()}
    stored = isinstance(metadata, list) and list(map(type, metadata)) == [str, bytes]
    return metadata if stored else ["msgpack", checkpoints.MSGPACK.encode(metadata)]


_METADATA = Codec(_decoded, _encoded)
