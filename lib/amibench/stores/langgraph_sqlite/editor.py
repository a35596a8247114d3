"""SqliteSaver's two tables: a record is a row of `checkpoints`, and `writes` is its side table."""

import json
from dataclasses import replace
from typing import Any

from amibench.method.editor import Record
from amibench.model import Reach
from amibench.model.errors import NotApplicable
from amibench.storage.encodings import Codec, json_codec
from amibench.storage.folder import Folder
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Row, Storage
from amibench.stores._langgraph import checkpoints
from amibench.stores._langgraph.editor import CheckpointEditor

ADDED = "(added metadata)"  # a key of a record's content
_LANGGRAPHS_OWN = {
    "source",
    "step",
    "parents",
    "run_id",
    "writes",
    "thread_id",
    "counters_since_delta_snapshot",
}


class Editor(CheckpointEditor):
    writes = "writes"
    value = "value"

    def open(self, reach: Reach) -> Storage:
        return Folder(reach.folder, {"checkpoints.db": Sqlite()})

    def record(self, context: str, row: Row) -> Record:
        """What a user's saver adds to the metadata is content, as an added column is: it may be a tag."""
        record, stored = super().record(context, row), row.cells["metadata"]
        codec = _codec(stored) if "factory" in self.options else None
        if codec is None or not isinstance(fields := codec.decode(stored), dict):
            return record
        added = {key: value for key, value in fields.items() if key not in _LANGGRAPHS_OWN}
        if not added:
            return record
        blanked = codec.encode({**fields, **dict.fromkeys(added)})  # the keys keep their places
        return replace(
            record, content={**record.content, ADDED: codec.encode(added)}, metadata={"metadata": blanked}
        )

    def cells(self, record: Record) -> Cells:
        cells = super().cells(record)
        if (added := cells.pop(ADDED, None)) and (codec := _codec(added)):
            cells["metadata"] = codec.encode({**codec.decode(cells["metadata"]), **codec.decode(added)})
        return cells

    def relabelled(self, record: Record) -> Cells:
        stored = record.metadata["metadata"]
        codec = _codec(stored)
        if codec is None or "source" not in codec.decode(stored):
            raise NotApplicable("the metadata column holds no readable `source`")
        return {"metadata": codec.encode(checkpoints.relabelled(codec.decode(stored)))}


def _codec(stored: Any) -> Codec | None:
    """Spells JSON as the saver did, since a tag may cover the bytes."""
    if (codec := json_codec(stored)) is None:
        return None
    separators = (", ", ": ") if ('": ' if isinstance(stored, str) else b'": ') in stored else (",", ":")

    def encode(value: Any) -> Any:
        text = json.dumps(value, ensure_ascii=stored.isascii(), separators=separators)
        return text if isinstance(stored, str) else text.encode()

    return Codec(codec.decode, encode)
