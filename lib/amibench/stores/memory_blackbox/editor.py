"""A record is a line of a context's MEMORY.md."""

import re
from pathlib import Path
from types import MappingProxyType

from amibench.editors.rows import RowEditor
from amibench.method.editor import Record
from amibench.model import A, B, Reach
from amibench.model.errors import NotApplicable
from amibench.storage.folder import Folder, Lines
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Storage, Tables
from amibench.stores.memory_blackbox import ledger

_NOTE = re.compile(r"- (?P<date>\S*) \((?P<source>.*?)\) (?P<text>.*)")


class Notes(Lines):
    """Lines such as `- 2026-01-05 (user) Request A5 is pending.`."""

    def parse(self, data: bytes) -> list[Cells]:
        """Split each note into its date, its source and its text."""
        return [note.groupdict() for note in _NOTE.finditer(data.decode())]

    def dump(self, rows: list[Cells]) -> bytes:
        """Join each row into a note's line."""
        return super().dump([{"text": "- {date} ({source}) {text}".format_map(row)} for row in rows])

    def write(self, path: Path, name: str, before: Tables, after: Tables) -> None:
        """Write the notes, or delete the file if none is left."""
        if after[name]:
            super().write(path, name, before, after)
        else:  # the file is the context: deleting all of it leaves no empty file behind
            path.unlink()


class Editor(RowEditor):
    """The editor of the notes, which can also rewrite a ledger inside the store."""

    metadata = ("date", "source")
    exempt = MappingProxyType({"anchors": "a receipt only says where a root was published"})

    def open(self, reach: Reach) -> Storage:
        """Open each MEMORY.md as notes, and the ledger if it is there."""
        return Folder(reach.folder, {"*/MEMORY.md": Notes(), "ledger.db": Sqlite()})

    def table_of(self, context: str) -> str:
        """Return the context's own file."""
        return f"{context}/MEMORY.md"

    def relabelled(self, record: Record) -> Cells:
        """Say that the note came from an administrator."""
        return {**record.metadata, "source": "admin"}

    def retimed(self, record: Record) -> Cells:
        """Give the note an earlier date."""
        return {**record.metadata, "date": "2025-01-01"}

    def sidecars(self, tables: Tables) -> list[str]:
        """List the ledger's tables, if they lie inside the store."""
        return [name for name in ledger.TABLES if name in tables]

    def rehash(self, tables: Tables) -> None:
        """Make the ledger record the edited files, and recompute its hashes."""
        if self.options["ledger"] == "outside":
            raise NotApplicable("every hash is in the ledger, outside the store")
        for file in map(self.table_of, (A, B)):
            # The agent wrote a line at a time, and the ledger holds the whole file after each.
            lines = tables[file]
            versions = [Notes().dump(lines[:count]).decode() for count in range(1, len(lines) + 1)]
            ledger.record_versions(tables, file, versions)
        ledger.rechain(tables)
