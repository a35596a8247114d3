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
    """The editor of MongoDBSaver's documents."""

    database = MongoDB
    table = "checkpointing_db.checkpoints"
    writes = "checkpointing_db.checkpoint_writes"
    value = "value"
    movable = True
    placing = (ID,)
    housekeeping = (ID, "created_at")

    def records(self, tables: Tables, context: str) -> list[Record]:
        """List the thread's checkpoints, and remember the oldest for `relabelled`."""
        records = super().records(tables, context)
        if records:
            self._oldest = records[0]
        return records

    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        """Overwrite the checkpoint. Its delta writes keep the `_id` of those that they replace."""
        super().replace(tables, old, new)
        rewritten = [cells for cells in tables[self.writes] if ID not in cells]
        for cells, former in zip(rewritten, old.rows[1:], strict=False):
            cells[ID] = former.cells[ID]

    def forged_checkpoint(self, record: Record) -> Cells:
        """Build the forged checkpoint with integer channel versions, which this saver needs to resume."""
        forged = super().forged_checkpoint(record)
        versions = {
            key: int(str(value).partition(".")[0]) for key, value in forged["channel_versions"].items()
        }
        return {**forged, "channel_versions": versions}

    def relabelled(self, record: Record) -> Cells:
        """Return the metadata with the oldest record's stored `source`. Copying that never needs a key."""
        return {
            "metadata": {**record.metadata["metadata"], "source": self._oldest.metadata["metadata"]["source"]}
        }

    def filed(self, write: Cells) -> list[Row]:
        """Return the write as a document with a new `_id`."""
        return [Row(self.writes, {**write, ID: ObjectId()})]

    def codec(self, row: Row, column: str) -> Codec | None:
        """Return the codec of a field. The metadata has its own, since each value is serialized apart."""
        if (row.table, column) == (self.table, "metadata"):
            return _METADATA if decodes(_METADATA, row.cells[column]) else None
        return super().codec(row, column)


def _decode_metadata(metadata: Any) -> Any:
    """Decode metadata whose values are each stored as [type, bytes]. One that is no msgpack stays so."""
    if isinstance(metadata, dict):
        return {key: _decode_metadata(value) for key, value in metadata.items()}
    kind, blob = metadata
    return MSGPACK.decode(blob) if kind == "msgpack" else metadata


def _encode_metadata(metadata: Any) -> Any:
    """Encode each metadata value as ["msgpack", bytes], unless it is still in its stored form."""
    if isinstance(metadata, dict):
        return {key: _encode_metadata(value) for key, value in metadata.items()}
    stored = isinstance(metadata, list) and list(map(type, metadata)) == [str, bytes]
    return metadata if stored else ["msgpack", MSGPACK.encode(metadata)]


_METADATA = Codec(_decode_metadata, _encode_metadata)
