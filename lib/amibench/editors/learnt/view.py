"""The store's folder, with JSON, JSON Lines and text files shown as rows."""

from amibench.storage import documents
from amibench.storage.files import KEY
from amibench.storage.folder import Folder
from amibench.storage.formats import closed, opened
from amibench.storage.tables import Tables


class OpenFolder(Folder):
    like: Tables | None = (
        None  # a view of the store when it was full: a file with few records is opened alike
    )

    def read(self) -> Tables:
        return self.view(self.unopened())

    def write(self, before: Tables, after: Tables) -> None:
        stored = self.unopened()
        super().write(stored, closed(after, stored))

    def unopened(self) -> Tables:
        return super().read()

    def view(self, stored: Tables) -> Tables:
        """Lists inside a document stay where they are, since a record may hold lists of its own."""
        split = opened(stored, self.like)
        maps = {name for name, rows in split.items() if rows and KEY in rows[0]}
        nested = {name.partition(documents.INSIDE)[0] for name in split if name not in stored}
        return {name: _joined(name, split, maps) if name in nested else split[name] for name in stored}


def _joined(name: str, split: Tables, maps: set[str]) -> list[dict[str, object]]:
    # A copy under another name, whose keys and bare values are cells like any other.
    rows = {"": [{"row": row} for row in split[name]]}
    return [whole["row"] for whole in documents.whole("", split | rows, maps)]
