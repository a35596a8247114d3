"""PostgresSaver's three tables. A record is a row of `checkpoints` with the blobs that it names.

Strings and numbers lie in the row's JSON, which no serializer sees. Any other value is a row of
`checkpoint_blobs`, found by its channel's version. `checkpoint_writes` is the side table.
"""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from amibench.method.editor import Record
from amibench.storage.postgres.database import Postgres
from amibench.storage.tables import Cells, Row, Tables, remove
from amibench.stores._langgraph.checkpoints import Payload
from amibench.stores._langgraph.editor import CheckpointEditor
from amibench.stores._langgraph.records import BLOBS

_PLACE = ("thread_id", "checkpoint_ns")
_Key = tuple[Any, ...]


class Editor(CheckpointEditor):
    """The editor of PostgresSaver's checkpoints and blobs."""

    database = Postgres
    writes = "checkpoint_writes"
    value = "blob"

    def records(self, tables: Tables, context: str) -> list[Record]:
        """List the thread's checkpoints, each with the blobs that its channel versions name."""
        stored = {_get_key(blob): blob for blob in tables.get(BLOBS, [])}
        return [
            _attach_blobs(
                record, [stored[key] for key in _list_blob_keys(record.rows[0].cells) if key in stored]
            )
            for record in super().records(tables, context)
        ]

    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        """Overwrite the checkpoint and its blobs, and drop the old blobs that nothing names any more."""
        super().replace(tables, old, new)
        self._put_blobs(tables, new)
        self._drop_unused_blobs(tables, old)

    def delete(self, tables: Tables, record: Record) -> None:
        """Delete the checkpoint, and the blobs that no other checkpoint names."""
        super().delete(tables, record)
        self._drop_unused_blobs(tables, record)

    def insert(self, tables: Tables, record: Record) -> None:
        """Add the checkpoint and its blobs."""
        super().insert(tables, record)
        self._put_blobs(tables, record)

    def successor(self, tables: Tables, newest: Record) -> Record:
        """Return a copy of `newest` with its blobs under the next version, so that `newest` keeps its own."""
        new = super().successor(tables, newest)
        content = deepcopy(new.content)
        for blob in content[BLOBS]:
            number, dot, salt = blob["version"].partition(".")
            version = f"{int(number) + 1:032}.{salt}" if dot else int(number) + 1
            blob["version"] = str(version)
            content["checkpoint"]["channel_versions"][blob["channel"]] = version
        return replace(new, content=content)

    def payloads(self, content: Cells) -> list[Payload]:
        """List the checkpoint's JSON and each of its blobs."""
        return [*super().payloads(content), *(Payload(blob, "blob") for blob in content[BLOBS])]

    def forge(self, record: Record, content: Cells) -> None:
        """Replace each blob by its unencrypted, changed value. The JSON is never encrypted, and stays."""
        values = self.forged_values(record)
        for blob in content[BLOBS]:
            if blob["channel"] in values:
                blob.update(self.serialized(values[blob["channel"]], "blob"))

    def _put_blobs(self, tables: Tables, record: Record) -> None:
        """Store the record's blobs, overwriting any that have the same key."""
        for blob in record.content[BLOBS]:
            new = {"thread_id": self.owner_of(record.context), "checkpoint_ns": record.id[0], **blob}
            if stored := next((old for old in tables[BLOBS] if _get_key(old) == _get_key(new)), None):
                stored.update(new)
            else:
                tables[BLOBS].append(new)

    def _drop_unused_blobs(self, tables: Tables, record: Record) -> None:
        for row in (row for row in record.rows if row.table == BLOBS):
            if not any(_get_key(row.cells) in _list_blob_keys(cells) for cells in tables[self.table]):
                remove(tables, row)


def _get_key(blob: Cells) -> _Key:
    """Return a blob's primary key."""
    return blob["thread_id"], blob["checkpoint_ns"], blob["channel"], blob["version"]


def _list_blob_keys(row: Cells) -> list[_Key]:
    """List the primary keys of the blobs that a checkpoint's row names."""
    versions = sorted(row["checkpoint"]["channel_versions"].items())
    return [(row["thread_id"], row["checkpoint_ns"], channel, str(version)) for channel, version in versions]


def _attach_blobs(record: Record, blobs: list[Cells]) -> Record:
    """Return the record with these blobs as part of its content."""
    content = [{column: value for column, value in blob.items() if column not in _PLACE} for blob in blobs]
    rows = (*record.rows, *(Row(BLOBS, blob) for blob in blobs))
    return replace(record, content={**record.content, BLOBS: content}, rows=rows)
