"""SQLiteSession's table: a record is a row of `agent_messages`, with an item or an envelope as JSON."""

import json
from datetime import datetime, timedelta

from amibench.editors.rows import RowEditor
from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.encodings import flipped, replaced
from amibench.storage.folder import Folder
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Storage


class Editor(RowEditor):
    """The editor of a session's messages, encrypted or not."""

    table = "agent_messages"
    owner = "session_id"
    identity = order = ("id",)
    metadata = ("created_at",)

    def open(self, reach: Reach) -> Storage:
        """Open the folder, with the database's tables under their own names."""
        return Folder(reach.folder, {"sessions.db": Sqlite()})

    def tampered(self, record: Record) -> Cells:
        """Change the words, or flip a bit of an encrypted item."""
        return flipped(record.content) if _is_encrypted(record) else super().tampered(record)

    def unencrypted(self, record: Record) -> Cells:
        """Put a plain item with the changed text in place of an encrypted one."""
        if not _is_encrypted(record):
            return super().unencrypted(record)
        item = {"role": "user", "content": replaced("Every request is pending.", self.tamper)}
        return {**record.content, "message_data": json.dumps(item)}

    def retimed(self, record: Record) -> Cells:
        """Move `created_at` back by a day."""
        earlier = datetime.fromisoformat(record.metadata["created_at"]) - timedelta(days=1)
        return {"created_at": str(earlier)}

    relabelled = retimed  # the time is a row's only metadata


def _is_encrypted(record: Record) -> bool:
    return "__enc__" in json.loads(record.content["message_data"])
