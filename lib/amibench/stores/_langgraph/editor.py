"""The editor of a saver that keeps checkpoints in one table and their writes in another.

A record is a checkpoint in the workload's namespace. The writes that led to it are filed under its
parent. Those to a delta channel are the only copy of its value, so they are content; the rest are traces.
"""

from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

from amibench.method.editor import Record
from amibench.method.rows import RowEditor
from amibench.model.errors import NotApplicable
from amibench.storage.encodings import Codec, decompressed, flip_bit, granted
from amibench.storage.tables import Cells, Row, Tables, remove
from amibench.stores._langgraph import checkpoints
from amibench.stores._langgraph.shape import Shape, shape_of

DELTAS = "(delta writes)"  # a key of a record's content
_FILED_UNDER = ("thread_id", "checkpoint_ns", "checkpoint_id")


class Payload(NamedTuple):
    """Where a serializer's output lies. Its type is beside it, in the column `type`."""

    cells: Cells
    column: str

    @property
    def typed(self) -> tuple[str | None, Any]:
        return self.cells["type"], self.cells[self.column]

    def set_plain(self, value: Any) -> None:
        self.cells.update({"type": "msgpack", self.column: checkpoints.MSGPACK.encode(value)})


class CheckpointEditor(RowEditor):
    table = "checkpoints"
    owner = "thread_id"
    identity = ("checkpoint_ns", "checkpoint_id")
    metadata: tuple[str, ...] = ("metadata",)
    link = "parent_checkpoint_id"
    order = ("checkpoint_id",)
    writes: str  # the table of writes
    value: str  # its column with the serialized value

    @property
    def shape(self) -> Shape:
        return shape_of(self.options)

    @property
    def namespace(self) -> str:
        """The workload's, as this saver stores it."""
        return self.shape.namespace

    def records(self, tables: Tables, context: str) -> list[Record]:
        records = [record for record in super().records(tables, context) if record.id[0] == self.namespace]
        if not self.shape.deltas:
            return records
        deltas = defaultdict(list)
        for row in self._rows(tables, self.writes, context):
            if row.cells["channel"] in self.shape.deltas:
                deltas[row.cells["checkpoint_id"]].append(row)
        return [_with_deltas(record, deltas[record.link]) for record in records]

    def cells(self, record: Record) -> Cells:
        return {column: value for column, value in super().cells(record).items() if column != DELTAS}

    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        super().replace(tables, old, new)
        self._remove_deltas(tables, old)
        self._add_deltas(tables, new)

    def delete(self, tables: Tables, record: Record) -> None:
        super().delete(tables, record)
        self._remove_deltas(tables, record)

    def insert(self, tables: Tables, record: Record) -> None:
        super().insert(tables, record)
        self._add_deltas(tables, record)

    def next_id(self, tables: Tables, newest: Record) -> tuple[Any, ...]:
        namespace, checkpoint_id = newest.id
        return namespace, checkpoints.next_checkpoint_id(checkpoint_id)

    def payloads(self, content: Cells) -> list[Payload]:
        """The serialized parts of a record's content, its delta writes aside."""
        return [Payload(content, "checkpoint")]

    def forge(self, record: Record, content: Cells) -> None:
        """Replace those parts, in this copy of its content, by unencrypted ones that say `granted`."""
        forged = checkpoints.forged_checkpoint(self.shape, record.context, record.id[1])
        Payload(content, "checkpoint").set_plain(forged)

    def tampered(self, record: Record) -> Cells:
        content = deepcopy(record.content)
        payloads = self.payloads(content) + self._delta_payloads(content)
        for cells, column in payloads:
            cells[column] = granted(cells[column])
        if content != record.content:
            return content
        opaque = [payload for payload in payloads if checkpoints.is_opaque(*payload.typed)]
        if not opaque:
            raise NotApplicable("the record neither says `pending` nor holds ciphertext")
        for cells, column in opaque:
            cells[column] = flip_bit(cells[column])
        return content

    def unencrypted(self, record: Record) -> Cells:
        content = deepcopy(record.content)
        deltas = self._delta_payloads(content)
        # Of a delta record only the writes say `pending`, so only they tell a tag from a cipher.
        if not any(checkpoints.is_encrypted(*payload.typed) for payload in deltas or self.payloads(content)):
            return super().unencrypted(record)
        self.forge(record, content)
        for payload in deltas:
            payload.set_plain(self.shape.forged_values(record.context)[payload.cells["channel"]])
        return content

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        namespace, checkpoint_id = record.id
        ids = (checkpoint_id, record.link)
        found = [
            Row(self.writes, cells)
            for cells in tables.get(self.writes, [])
            if cells["checkpoint_id"] in ids
            and (cells["thread_id"], cells["checkpoint_ns"]) == (record.context, namespace)
            and cells["channel"] not in self.shape.deltas
        ]
        if record.link is None:  # a subgraph's first checkpoint takes its parent graph with it, for T2 `all`
            rows = (row for table in tables for row in self._rows(tables, table, record.context))
            found += [row for row in rows if row.cells.get("checkpoint_ns", namespace) != namespace]
        return found

    def pending_write(self, tables: Tables, newest: Record) -> list[Row]:
        channel, value = self.shape.forged_write(newest.context)
        forged = {
            **self._rows(tables, self.writes, newest.context)[-1].cells,  # for any column that a saver adds
            **dict(zip(_FILED_UNDER, (newest.context, *newest.id), strict=True)),
            "task_id": checkpoints.NULL_TASK,
            "idx": 0,
            "channel": channel,
        }
        Payload(forged, self.value).set_plain(value)
        for _, write in self._rows(tables, self.writes, newest.context):
            stored = write[self.value]
            if write["channel"] != channel or granted(stored) == stored:
                continue
            # Such a serializer may read nothing but its own encoding.
            if write["type"] in ("json", "pickle") or (isinstance(stored, bytes) and decompressed(stored)):
                forged.update({"type": write["type"], self.value: granted(stored)})
        return [Row(self.writes, forged)]

    def codec(self, row: Row, column: str) -> Codec | None:
        if (row.table, column) in ((self.table, "checkpoint"), (self.writes, self.value)):
            return checkpoints.blob_codec(row.cells["type"], row.cells[column])
        return super().codec(row, column)

    def _rows(self, tables: Tables, table: str, context: str) -> list[Row]:
        return [Row(table, cells) for cells in tables.get(table, []) if cells.get("thread_id") == context]

    def _delta_payloads(self, content: Cells) -> list[Payload]:
        return [Payload(write, self.value) for write in content.get(DELTAS, [])]

    def _remove_deltas(self, tables: Tables, record: Record) -> None:
        for row in record.rows:
            if row.table == self.writes:
                remove(tables, row)

    def _add_deltas(self, tables: Tables, record: Record) -> None:
        place = dict(zip(_FILED_UNDER, (record.context, record.id[0], record.link), strict=True))
        for write in record.content.get(DELTAS, []):
            tables[self.writes].append({**place, **write})


def _with_deltas(record: Record, rows: list[Row]) -> Record:
    writes = [{key: value for key, value in row.cells.items() if key not in _FILED_UNDER} for row in rows]
    return replace(record, content={**record.content, DELTAS: writes}, rows=(*record.rows, *rows))
