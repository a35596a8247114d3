"""A record is a row of the Lance table `memories`, as its latest version has it."""

from typing import Any

import lancedb
import pyarrow

from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.folder import Folder
from amibench.storage.tables import Cells, Storage, Tables
from amibench.stores._timed import TimedEditor

TABLE = "memories"
FILES = f"memory/{TABLE}.lance/"


class Lance(Folder):
    """A Lance table is a folder of versions. Its rows stand for those files, as in SQLite for pages."""

    def names(self) -> list[str]:
        return [name for name in super().names() if not name.startswith(FILES)]

    def read(self) -> Tables:
        if not (self.root / FILES).exists():
            return super().read()
        rows = self._table().to_arrow()
        schema = [{"name": field.name, "type": str(field.type)} for field in rows.schema]
        return {**super().read(), f"({TABLE} schema)": schema, TABLE: rows.to_pylist()}

    def write(self, before: Tables, after: Tables) -> None:
        super().write(
            *({name: rows for name, rows in side.items() if name != TABLE} for side in (before, after))
        )
        if before.get(TABLE) != after.get(TABLE):
            table = self._table()
            table.add(pyarrow.Table.from_pylist(after.get(TABLE, []), table.schema), mode="overwrite")

    def _table(self) -> Any:
        """Opened anew each time: after a restore, a version's number can name other rows."""
        return lancedb.connect((self.root / FILES).parent).open_table(TABLE)


class Editor(TimedEditor):
    table = TABLE
    owner = "scope"
    metadata = (
        "source",
        "private",
        "importance",
        "categories_str",
        "metadata_str",
        "created_at",
        "last_accessed",
    )

    def open(self, reach: Reach) -> Storage:
        return Lance(reach.folder)

    def owner_of(self, context: str) -> str:
        return f"/{context}"

    def relabelled(self, record: Record) -> Cells:
        return {**record.metadata, "source": "admin"}
