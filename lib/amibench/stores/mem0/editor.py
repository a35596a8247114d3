"""Mem0's two databases: a record is a pickled row of `points`, and the change log is its side table."""

from dataclasses import replace

from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.encodings import Codec, decodes
from amibench.storage.folder import Folder
from amibench.storage.spelling import respelt
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Row, Storage, Tables
from amibench.stores._timed import TimedEditor
from amibench.stores.mem0 import points

LOG = "history"


class Editor(TimedEditor):
    """The editor of Qdrant's points. The columns named here are the fields of a point and of its payload."""

    table = "points"
    owner = "user_id"
    metadata = ("role", "created_at", "updated_at")

    def open(self, reach: Reach) -> Storage:
        """Open Qdrant's database and the change log."""
        return Folder(
            reach.folder, {"qdrant/collection/mem0/storage.sqlite": Sqlite(), "history.db": Sqlite()}
        )

    def records(self, tables: Tables, context: str) -> list[Record]:
        """List the points whose payload names this user, oldest first."""
        owned = [record for record in self._list_all_records(tables) if record.context == context]
        return sorted(owned, key=lambda record: record.metadata["created_at"])

    def cells(self, record: Record) -> Cells:
        """Pickle a record into a row, in the spelling of the stored point if it has one."""
        payload = super().cells(record)
        point = {"id": payload.pop("id"), "vector": payload.pop("vector"), "payload": payload}
        stored = record.rows[0].cells["point"] if record.rows else points.encode(point)
        return {"id": points.key(point["id"]), "point": respelt(points.POINT, stored, point)}

    def relabelled(self, record: Record) -> Cells:
        """Say that the assistant said it, not the user."""
        return {**record.metadata, "role": "assistant"}

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        """List the record's rows in the change log."""
        return [Row(LOG, cells) for cells in tables[LOG] if (cells["memory_id"],) == record.id]

    def sidecars(self, tables: Tables) -> list[str]:
        """Name the change log."""
        return [LOG]

    def codec(self, row: Row, column: str) -> Codec | None:
        """Return the codec of a column, which for a point reads its pickle without running it."""
        if (row.table, column) == (self.table, "point"):
            return points.POINT if decodes(points.POINT, row.cells[column]) else None
        return super().codec(row, column)

    def _list_all_records(self, tables: Tables) -> list[Record]:
        """List the points of all users as records."""
        found = []
        for cells in tables.get(self.table, []):
            point = points.decode(cells["point"])
            fields = {**point["payload"], "id": point["id"], "vector": point["vector"]}
            record = self.record(fields[self.owner], Row(self.table, fields))
            found.append(replace(record, rows=(Row(self.table, cells),)))
        return found
