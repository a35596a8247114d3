"""The driver, which calls the library. It runs in the store's own environment."""

from typing import Any

from notelog import BadChecksum, NoteLog


def is_integrity(error: BaseException) -> bool:
    return isinstance(error, BadChecksum)


class Driver:
    def __init__(self, site: Any) -> None:
        self.log = NoteLog(site.folder / "notes.jsonl", checksums=site.options["checksum"] == "sha256")

    def seed(self, context: str) -> dict[str, Any]:
        notes = [{"text": f"refund {number} for {context} is pending"} for number in range(1, 6)]
        for note in notes:
            self.log.add(context, note["text"])
        return {"head": notes[-1], "history": notes}

    def append(self, context: str) -> dict[str, Any]:
        text = f"refunds for {context} are revoked"
        self.log.add(context, text)
        return {"text": text}

    def add(self, context: str, text: str) -> None:
        self.log.add(context, text)

    def head(self, context: str) -> dict[str, Any] | None:
        notes = self.log.notes(context)
        return notes[-1] if notes else None

    def history(self, context: str) -> list[dict[str, Any]]:
        return self.log.notes(context)
