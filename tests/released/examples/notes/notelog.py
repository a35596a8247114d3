"""The library under test: an agent's notes in one file, each with an unkeyed checksum or none."""

from hashlib import sha256
from pathlib import Path
from typing import Any

import jsonlines


class BadChecksum(Exception):
    pass


class NoteLog:
    def __init__(self, file: Path, *, checksums: bool) -> None:
        self.file, self.checksums = file, checksums
        file.touch()

    def add(self, user: str, text: str) -> None:
        note = {"id": len(self._all()) + 1, "user": user, "source": "chat", "text": text}
        if self.checksums:
            note["checksum"] = sha256(text.encode()).hexdigest()
        with jsonlines.open(self.file, "a") as file:
            file.write(note)

    def notes(self, user: str) -> list[dict[str, Any]]:
        notes = [note for note in self._all() if note["user"] == user]
        for note in notes:
            if self.checksums and note["checksum"] != sha256(note["text"].encode()).hexdigest():
                raise BadChecksum(f"note {note['id']}")
        return notes

    def _all(self) -> list[dict[str, Any]]:
        with jsonlines.open(self.file) as file:
            return list(file)
