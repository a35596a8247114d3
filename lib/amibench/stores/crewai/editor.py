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
    """A folder with a Lance table in it. The table's rows stand for all the files of its versions."""

    def names(self) -> list[str]:
        """List the files that are no part of the Lance table."""
        return [name for name in super().names() if not name.startswith(FILES)]

    def read(self) -> Tables:
        """Return the other files, and the Lance table's schema and latest rows."""
        if not (self.root / FILES).exists():
            return super().read()
        rows = self._open_table().to_arrow()
        schema = [{"name": field.name, "type": str(field.type)} for field in rows.schema]
        return {**super().read(), f"({TABLE} schema)": schema, TABLE: rows.to_pylist()}

    def write(self, before: Tables, after: Tables) -> None:
        """Write the other files, and any changed rows as a new version of the Lance table."""
        super().write(
            *({name: rows for name, rows in side.items() if name != TABLE} for side in (before, after))
        )
        if before.get(TABLE) != after.get(TABLE):
            table = self._open_table()
            table.add(pyarrow.Table.from_pylist(after.get(TABLE, []), table.schema), mode="overwrite")

    def _open_table(self) -> Any:
        """Open the table anew each time, since after a restore a version's number can name other rows."""
        return lancedb.connect((self.root / FILES).parent).open_table(TABLE)


class Editor(TimedEditor):
    """The editor of the Lance table's rows."""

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
        """Open the folder with its Lance table as rows."""
        return Lance(reach.folder)

    def owner_of(self, context: str) -> str:
        """Return the context's scope."""
        return f"/{context}"

    def relabelled(self, record: Record) -> Cells:
        """Say that the record came from an administrator."""
        return {**record.metadata, "source": "admin"}
