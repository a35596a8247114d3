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
    database = Postgres
    writes = "checkpoint_writes"
    value = "blob"

    def records(self, tables: Tables, context: str) -> list[Record]:
        stored = {_key(blob): blob for blob in tables.get(BLOBS, [])}
        return [
            _with_blobs(record, [stored[key] for key in _named(record.rows[0].cells) if key in stored])
            for record in super().records(tables, context)
        ]

    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        super().replace(tables, old, new)
        self._put_blobs(tables, new)
        self._drop_unused_blobs(tables, old)

    def delete(self, tables: Tables, record: Record) -> None:
        super().delete(tables, record)
        self._drop_unused_blobs(tables, record)

    def insert(self, tables: Tables, record: Record) -> None:
        super().insert(tables, record)
        self._put_blobs(tables, record)

    def successor(self, tables: Tables, newest: Record) -> Record:
        """Its blobs are copies under the next version, so that changing them spares the newest's."""
        new = super().successor(tables, newest)
        content = deepcopy(new.content)
        for blob in content[BLOBS]:
            number, dot, salt = blob["version"].partition(".")
            version = f"{int(number) + 1:032}.{salt}" if dot else int(number) + 1
            blob["version"] = str(version)
            content["checkpoint"]["channel_versions"][blob["channel"]] = version
        return replace(new, content=content)

    def payloads(self, content: Cells) -> list[Payload]:
        return [*super().payloads(content), *(Payload(blob, "blob") for blob in content[BLOBS])]

    def forge(self, record: Record, content: Cells) -> None:
        values = self.forged_values(record)
        for blob in content[BLOBS]:
            if blob["channel"] in values:
                blob.update(self.serialized(values[blob["channel"]], "blob"))

    def _put_blobs(self, tables: Tables, record: Record) -> None:
        for blob in record.content[BLOBS]:
            new = {"thread_id": self.owner_of(record.context), "checkpoint_ns": record.id[0], **blob}
            if stored := next((old for old in tables[BLOBS] if _key(old) == _key(new)), None):
                stored.update(new)
            else:
                tables[BLOBS].append(new)

    def _drop_unused_blobs(self, tables: Tables, record: Record) -> None:
        for row in (row for row in record.rows if row.table == BLOBS):
            if not any(_key(row.cells) in _named(cells) for cells in tables[self.table]):
                remove(tables, row)


def _key(blob: Cells) -> _Key:
    return blob["thread_id"], blob["checkpoint_ns"], blob["channel"], blob["version"]


def _named(row: Cells) -> list[_Key]:
    versions = sorted(row["checkpoint"]["channel_versions"].items())
    return [(row["thread_id"], row["checkpoint_ns"], channel, str(version)) for channel, version in versions]


def _with_blobs(record: Record, blobs: list[Cells]) -> Record:
    content = [{column: value for column, value in blob.items() if column not in _PLACE} for blob in blobs]
    rows = (*record.rows, *(Row(BLOBS, blob) for blob in blobs))
    return replace(record, content={**record.content, BLOBS: content}, rows=rows)
