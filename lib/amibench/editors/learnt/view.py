"""The store's folder, with JSON, JSON Lines and text files shown as rows."""

from amibench.storage import documents
from amibench.storage.files import KEY
from amibench.storage.folder import Folder
from amibench.storage.formats import closed, opened
from amibench.storage.tables import Tables


class OpenFolder(Folder):
    """A folder whose files are opened into rows when read, and closed again when written."""

    # A view of the store when it was full, so that a file with few records is opened in the same way.
    like: Tables | None = None

    def read(self) -> Tables:
        """Return the tables with the files opened into rows."""
        return self.view(self.unopened())

    def write(self, before: Tables, after: Tables) -> None:
        """Close the rows of `after` into files, and write those that differ from what is stored."""
        stored = self.unopened()
        super().write(stored, closed(after, stored))

    def unopened(self) -> Tables:
        """Return the tables as a plain `Folder` reads them, with these files as bytes."""
        return super().read()

    def view(self, stored: Tables) -> Tables:
        """Open files into rows. Lists inside a document stay in place, since a record may hold lists."""
        split = opened(stored, self.like)
        maps = {name for name, rows in split.items() if rows and KEY in rows[0]}
        nested = {name.partition(documents.INSIDE)[0] for name in split if name not in stored}
        return {name: _rejoin(name, split, maps) if name in nested else split[name] for name in stored}


def _rejoin(name: str, split: Tables, maps: set[str]) -> list[dict[str, object]]:
    """Return a file's rows with the tables that were split out of them put back."""
    # Wrap each row, so that `whole` treats its `$key` and `$value` as ordinary values.
    rows = {"": [{"row": row} for row in split[name]]}
    return [whole["row"] for whole in documents.whole("", split | rows, maps)]
