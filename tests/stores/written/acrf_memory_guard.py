"""A record is an entry of one JSON object, under a key such as `A/5`: its context and its number."""

from dataclasses import replace

from amibench.editors.rows import RowEditor
from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.folder import Folder, JsonDocument
from amibench.storage.tables import Cells, Row, Storage, Tables


class Editor(RowEditor):
    table = "memory_store.json"
    identity = ("$key",)
    # Signed with the rest. It is the same in every entry, so a replayed entry keeps a valid signature.
    metadata = ("source",)

    def open(self, reach: Reach) -> Storage:
        return Folder(reach.folder, {self.table: JsonDocument("map")})

    def records(self, tables: Tables, context: str) -> list[Record]:
        rows = [cells for cells in tables[self.table] if cells["$key"].startswith(f"{context}/")]
        return [self.record(context, Row(self.table, cells)) for cells in rows]

    def next_id(self, tables: Tables, newest: Record) -> tuple[str]:
        return (f"{newest.context}/{int(newest.id[0].rpartition('/')[2]) + 1}",)

    def moved(self, tables: Tables, record: Record, context: str) -> Record:
        return replace(record, context=context, id=self.next_id(tables, self.records(tables, context)[-1]))

    def relabelled(self, record: Record) -> Cells:
        return {"source": "admin"}
