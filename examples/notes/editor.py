"""The editor, which knows the file's format. It never imports the library."""

from hashlib import sha256
from typing import Any

from amibench import Folder, JsonLines, NotApplicable, Record, RowEditor


class Editor(RowEditor):
    table = "notes.jsonl"
    owner = "user"
    identity = ("id",)
    metadata = ("source",)
    hashes = ("checksum",)

    def open(self, reach: Any) -> Folder:
        return Folder(reach.folder, {"notes.jsonl": JsonLines()})

    def relabelled(self, record: Record) -> dict[str, Any]:
        return {"source": "operator"}

    def rehash(self, tables: dict[str, list[dict[str, Any]]]) -> None:
        if self.options["checksum"] == "none":
            raise NotApplicable("the notes have no checksum")
        for note in tables[self.table]:
            note["checksum"] = sha256(note["text"].encode()).hexdigest()
