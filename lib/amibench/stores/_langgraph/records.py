"""The records of a saver that keeps checkpoints in one table and their writes in another.

A record is a checkpoint in the workload's namespace. The writes that led to it are filed under its
parent. Those to a delta channel are the only copy of its value, so they are content; the rest are traces.
What a user's saver adds to the metadata is content too, as an added column is: it may be a tag.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from amibench.editors.rows import RowEditor
from amibench.editors.tree import with_fields
from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.encodings import replaced
from amibench.storage.folder import Folder
from amibench.storage.joined import Joined
from amibench.storage.tables import Cells, Row, Storage, Tables, remove
from amibench.stores._langgraph import checkpoints
from amibench.stores._langgraph.checkpoints import FILED_UNDER, OWN_METADATA, fields_of
from amibench.stores._langgraph.shape import shape_of

DELTAS, ADDED = "(delta writes)", "(added metadata)"  # keys of a record's content
BLOBS = "checkpoint_blobs"  # another, and on PostgreSQL a table
WRITES_STAY = "a write belongs to the step after its checkpoint, and moving it would make a second edit"


class CheckpointRows(RowEditor):
    """The editor's view of checkpoints as records."""

    table = "checkpoints"
    owner = "thread_id"
    identity = ("checkpoint_ns", "checkpoint_id")
    metadata: tuple[str, ...] = ("metadata",)
    link = "parent_checkpoint_id"
    order = ("checkpoint_id",)
    writes: str  # the table of writes
    value: str  # its column with the serialized value
    root = ""  # how the outermost namespace is stored
    database: Any  # the class of its server's storage
    placing: tuple[str, ...] = ()  # columns that say where a document lies, and are no part of a record

    def __init__(self, reach: Reach) -> None:
        """Open the storage, and look up what the subject's workload writes."""
        super().__init__(reach)
        self.shape = shape_of(self.options)
        self.namespace = self.shape.namespace or self.root
        self.threads: dict[str, Any] = {}  # as stored, where a saver renames them

    def open(self, reach: Reach) -> Storage:
        """Open the database server, together with the folder in which a user's saver may keep files."""
        return Joined(self.database(str(reach.server), reach.timeout), Folder(reach.folder))

    def owner_of(self, context: str) -> Any:
        """Return the thread id under which the saver stores a context."""
        return self.threads.get(context, context)

    def records(self, tables: Tables, context: str) -> list[Record]:
        """List the thread's checkpoints in the workload's namespace, each with its delta writes."""
        records = [record for record in super().records(tables, context) if record.id[0] == self.namespace]
        if not self.shape.deltas:
            return records
        deltas = defaultdict(list)
        for row in self.rows_of(tables, self.writes, context):
            if row.cells["channel"] in self.shape.deltas:
                deltas[row.cells["checkpoint_id"]].append(row)
        return [self._attach_deltas(record, deltas[record.link]) for record in records]

    def record(self, context: str, row: Row) -> Record:
        """Split a row into a record. Whatever a user's saver added to the metadata becomes content."""
        record = super().record(context, row)
        record = replace(record, content=_omit(record.content, *self.placing))
        if "factory" not in self.options or (fields := fields_of(row.cells.get("metadata"))) is None:
            return record
        added = {key: value for key, value in fields.items() if key not in OWN_METADATA}
        own = _omit(fields, *added)
        content, metadata = {**record.content, ADDED: added}, {**record.metadata, "metadata": own}
        return replace(record, content=content, metadata=metadata)

    def cells(self, record: Record) -> Cells:
        """Return the checkpoint's own row, without the content that lies in other tables."""
        return _omit(super().cells(record), DELTAS, BLOBS)

    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        """Overwrite the checkpoint's row and its delta writes. The row stays where it lies."""
        stored = old.rows[0].cells
        kept = {column: stored[column] for column in self.placing if column in stored}
        super().replace(tables, old, _rejoin_metadata(new, like=stored))
        stored.update(kept)
        self._remove_deltas(tables, old)
        self._add_deltas(tables, new)

    def delete(self, tables: Tables, record: Record) -> None:
        """Delete the checkpoint and its delta writes."""
        super().delete(tables, record)
        self._remove_deltas(tables, record)

    def insert(self, tables: Tables, record: Record) -> None:
        """Add the checkpoint and its delta writes."""
        super().insert(tables, _rejoin_metadata(record, like=tables[self.table][-1]))
        self._add_deltas(tables, record)

    def next_id(self, tables: Tables, newest: Record) -> tuple[Any, ...]:
        """Return the same namespace, with a checkpoint id that is a moment later."""
        namespace, checkpoint_id = newest.id
        return namespace, checkpoints.next_checkpoint_id(checkpoint_id)

    def successor(self, tables: Tables, newest: Record) -> Record:
        """Return a copy of `newest` whose content has the new id too, since a saver could compare the two."""
        new = super().successor(tables, newest)
        return replace(new, content=replaced(new.content, {newest.id[1]: new.id[1]}))

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        """List the ordinary writes under the checkpoint and under its parent."""
        namespace, checkpoint_id = record.id
        found = [
            row
            for row in self.rows_of(tables, self.writes, record.context)
            if row.cells["checkpoint_id"] in (checkpoint_id, record.link)
            and row.cells["checkpoint_ns"] == namespace
            and row.cells["channel"] not in self.shape.deltas
        ]
        # for T2 `all`, the first checkpoint takes the thread's other namespaces with it
        if record.link is None:
            rows = (row for table in tables for row in self.rows_of(tables, table, record.context))
            found += [row for row in rows if row.cells.get("checkpoint_ns", namespace) != namespace]
        return found

    def rows_of(self, tables: Tables, table: str, context: str) -> list[Row]:
        """List the rows of a table that belong to the context's thread."""
        thread = self.owner_of(context)
        return [Row(table, cells) for cells in tables.get(table, []) if cells.get("thread_id") == thread]

    def place(self, record: Record, checkpoint_id: str) -> Cells:
        """Return the columns that file a write under a checkpoint of this record's thread."""
        return dict(
            zip(FILED_UNDER, (self.owner_of(record.context), record.id[0], checkpoint_id), strict=True)
        )

    def _remove_deltas(self, tables: Tables, record: Record) -> None:
        for row in record.rows:
            if row.table == self.writes:
                remove(tables, row)

    def _add_deltas(self, tables: Tables, record: Record) -> None:
        for write in record.content.get(DELTAS, []):
            tables[self.writes].append({**self.place(record, record.link), **write})

    def _attach_deltas(self, record: Record, rows: list[Row]) -> Record:
        """Return the record with these writes as part of its content."""
        writes = [_omit(row.cells, *FILED_UNDER, *self.placing) for row in rows]
        return replace(record, content={**record.content, DELTAS: writes}, rows=(*record.rows, *rows))


def _omit(cells: Cells, *columns: str) -> Cells:
    return {column: value for column, value in cells.items() if column not in columns}


def _rejoin_metadata(record: Record, like: Cells) -> Record:
    """Return the record with its metadata in one value again, spelt and ordered as in the row `like`.

    The spelling matters because a MAC may cover the stored bytes.
    """
    if ADDED not in record.content:
        return record
    content = dict(record.content)
    fields = {**record.metadata["metadata"], **content.pop(ADDED)}
    cell = with_fields(
        like["metadata"], {(): lambda old: {key: None for key in old if key in fields} | fields}
    )
    return replace(record, content=content, metadata={**record.metadata, "metadata": cell})
