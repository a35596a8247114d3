"""MongoDBSaver's two collections. They mirror SqliteSaver's tables, but metadata values are serialized."""

from typing import Any

from bson import ObjectId

from amibench.method.editor import Record
from amibench.storage.encodings import MSGPACK, Codec, decodes
from amibench.storage.mongodb.database import MongoDB
from amibench.storage.tables import Cells, Row, Tables
from amibench.stores._langgraph.editor import CheckpointEditor

ID = "_id"  # given anew to a document that has none


class Editor(CheckpointEditor):
    database = MongoDB
    table = "checkpointing_db.checkpoints"
    writes = "checkpointing_db.checkpoint_writes"
    value = "value"
    movable = True
    placing = (ID,)
    housekeeping = (ID, "created_at")

    def records(self, tables: Tables, context: str) -> list[Record]:
        records = super().records(tables, context)
        if records:
            self._oldest = records[0]
        return records

    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        super().replace(tables, old, new)
        rewritten = [cells for cells in tables[self.writes] if ID not in cells]
        for cells, former in zip(rewritten, old.rows[1:], strict=False):
            cells[ID] = former.cells[ID]

    def forged_checkpoint(self, record: Record) -> Cells:
        """This saver's channel versions are integers, and a graph cannot resume from any other kind."""
        forged = super().forged_checkpoint(record)
        versions = {
            key: int(str(value).partition(".")[0]) for key, value in forged["channel_versions"].items()
        }
        return {**forged, "channel_versions": versions}

    def relabelled(self, record: Record) -> Cells:
        """The oldest record's `source`, as it is stored: that needs no key, whatever the serializer."""
        return {
            "metadata": {**record.metadata["metadata"], "source": self._oldest.metadata["metadata"]["source"]}
        }

    def filed(self, write: Cells) -> list[Row]:
        return [Row(self.writes, {**write, ID: ObjectId()})]

    def codec(self, row: Row, column: str) -> Codec | None:
        if (row.table, column) == (self.table, "metadata"):
            return _METADATA if decodes(_METADATA, row.cells[column]) else None
        return super().codec(row, column)


def _decoded(metadata: Any) -> Any:
    """Each value is stored as [type, bytes]. One that cannot be read stays so."""
    if isinstance(metadata, dict):
        return {key: _decoded(value) for key, value in metadata.items()}
    kind, blob = metadata
    return MSGPACK.decode(blob) if kind == "msgpack" else metadata


def _encoded(metadata: Any) -> Any:
    if isinstance(metadata, dict):
        return {key: _encoded(value) for key, value in metadata.items()}
    stored = isinstance(metadata, list) and list(map(type, metadata)) == [str, bytes]
    return metadata if stored else ["msgpack", MSGPACK.encode(metadata)]


_METADATA = Codec(_decoded, _encoded)
