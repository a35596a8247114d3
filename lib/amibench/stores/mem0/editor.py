"""Mem0's two databases: a record is a pickled row of `points`, and the change log is its side table."""

import hashlib
import uuid
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from amibench.editing.rows import RowEditor
from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.encodings import Codec, decodes
from amibench.storage.folder import Folder
from amibench.storage.spelling import respelt
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Row, Storage, Tables
from amibench.stores.mem0 import points

LOG = "history"
LAST_ID = "ffffffff-ffff-4fff-bfff-ffffffffffff"


class Editor(RowEditor):
    """The columns named here are the fields of a point and of its payload."""

    table = "points"
    owner = "user_id"
    identity = ("id",)
    metadata = ("role", "created_at", "updated_at")
    hashes = ("hash",)

    def open(self, reach: Reach) -> Storage:
        return Folder(
            reach.folder, {"qdrant/collection/mem0/storage.sqlite": Sqlite(), "history.db": Sqlite()}
        )

    def records(self, tables: Tables, context: str) -> list[Record]:
        owned = [record for record in self._everyones(tables) if record.context == context]
        return sorted(owned, key=lambda record: record.metadata["created_at"])

    def cells(self, record: Record) -> Cells:
        payload = super().cells(record)
        point = {"id": payload.pop("id"), "vector": payload.pop("vector"), "payload": payload}
        stored = record.rows[0].cells["point"] if record.rows else points.encode(point)
        return {"id": points.key(point["id"]), "point": respelt(points.POINT, stored, point)}

    def next_id(self, tables: Tables, newest: Record) -> tuple[Any, ...]:
        return (LAST_ID,)

    def successor(self, tables: Tables, newest: Record) -> Record:
        later = _shifted(newest, timedelta(microseconds=1))
        return replace(super().successor(tables, newest), metadata=later)

    def relabelled(self, record: Record) -> Cells:
        return {**record.metadata, "role": "assistant"}

    def retimed(self, record: Record) -> Cells:
        return _shifted(record, timedelta(days=-1))

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        return [Row(LOG, cells) for cells in tables[LOG] if (cells["memory_id"],) == record.id]

    def sidecars(self, tables: Tables) -> list[str]:
        return [LOG]

    def rehash(self, tables: Tables) -> None:
        """Each point gets the MD5 of its text, and the log says that it was added with that text."""
        logged = {cells["memory_id"]: cells for cells in tables[LOG]}
        entries = {}
        for record in self._everyones(tables):
            (memory_id,), text = record.id, record.content["data"]
            md5 = hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
            if md5 != record.content["hash"]:
                self.replace(tables, record, replace(record, content={**record.content, "hash": md5}))
            entries[memory_id] = {**(logged.get(memory_id) or _added(tables, record)), "new_memory": text}
        tables[LOG] = list(entries.values())

    def codec(self, row: Row, column: str) -> Codec | None:
        if (row.table, column) == (self.table, "point"):
            return points.POINT if decodes(points.POINT, row.cells[column]) else None
        return super().codec(row, column)

    def _everyones(self, tables: Tables) -> list[Record]:
        found = []
        for cells in tables.get(self.table, []):
            point = points.decode(cells["point"])
            fields = {**point["payload"], "id": point["id"], "vector": point["vector"]}
            record = self.record(fields[self.owner], Row(self.table, fields))
            found.append(replace(record, rows=(Row(self.table, cells),)))
        return found


def _shifted(record: Record, by: timedelta) -> Cells:
    time = (datetime.fromisoformat(record.metadata["created_at"]) + by).isoformat()
    return {**record.metadata, "created_at": time, "updated_at": time}


def _added(tables: Tables, record: Record) -> Cells:
    """A log entry for a point that has none, after the pattern of the first."""
    entry_id = uuid.UUID(int=uuid.UUID(record.id[0]).int ^ 1)
    return {**tables[LOG][0], **record.metadata, "id": str(entry_id), "memory_id": record.id[0]}
