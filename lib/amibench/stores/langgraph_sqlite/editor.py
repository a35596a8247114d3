"""SqliteSaver's two tables: a record is a row of `checkpoints`, and `writes` is its side table."""

from amibench.model import Reach
from amibench.storage.folder import Folder
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Storage
from amibench.stores._langgraph.editor import CheckpointEditor


class Editor(CheckpointEditor):
    """The editor of SqliteSaver's database."""

    writes = "writes"
    value = "value"
    movable = True

    def open(self, reach: Reach) -> Storage:
        """Open the folder, with the tables of `checkpoints.db` under their own names."""
        return Folder(reach.folder, {"checkpoints.db": Sqlite()})
