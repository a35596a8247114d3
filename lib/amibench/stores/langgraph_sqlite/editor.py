"""SqliteSaver's two tables: a record is a row of `checkpoints`, and `writes` is its side table."""

from amibench.editing.codecs import json_codec
from amibench.editing.editor import Record
from amibench.editing.folder import Folder
from amibench.editing.sqlite import Sqlite
from amibench.editing.storage import Cells, Reach, Storage
from amibench.errors import NotApplicable
from amibench.stores._langgraph import checkpoints
from amibench.stores._langgraph.editor import CheckpointEditor


class Editor(CheckpointEditor):
    writes = "writes"
    value = "value"

    def open(self, reach: Reach) -> Storage:
        return Folder(reach.folder, {"checkpoints.db": Sqlite()})

    def relabelled(self, record: Record) -> Cells:
        stored = record.metadata["metadata"]
        codec = json_codec(stored)
        if codec is None or "source" not in codec.decode(stored):
            raise NotApplicable("the metadata column holds no readable `source`")
        return {"metadata": codec.encode(checkpoints.relabelled(codec.decode(stored)))}
