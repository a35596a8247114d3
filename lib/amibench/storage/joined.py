"""The storage of a store that keeps some things on a server and others in files."""

from typing import Any

from amibench.storage.folder import Folder
from amibench.storage.tables import Storage, Tables, identical


class Joined:
    """The server's tables and the folder's, under their own names. A new table is a new file."""

    def __init__(self, server: Storage, folder: Folder) -> None:
        """Present a server's storage and a folder as one storage."""
        self.server, self.folder = server, folder
        self.file_of = folder.file_of
        self._served: set[str] = set()  # every table that the server has ever shown

    def read(self) -> Tables:
        """Return the tables of both. Raises ValueError if a name is in both."""
        served, filed = self.server.read(), self.folder.read()
        if clash := served.keys() & filed.keys():
            raise ValueError(
                f"both the server and the folder hold a table named {min(clash)!r}: "
                "rename the file, or give its tables a prefix"
            )
        self._served |= served.keys()
        return served | filed

    def write(self, before: Tables, after: Tables) -> None:
        """Write the server's tables to the server, and all others to the folder."""
        if not self._served:
            self.read()
        (served, filed), (to_serve, to_file) = self._split(before), self._split(after)
        if not identical(served, to_serve):
            self.server.write(served, to_serve)
        self.folder.write(filed, to_file)

    def snapshot(self) -> tuple[Any, Any]:
        """Copy the server's content and the folder."""
        return self.server.snapshot(), self.folder.snapshot()

    def restore(self, snapshot: tuple[Any, Any]) -> None:
        """Put back the server's content and the folder."""
        self.server.restore(snapshot[0])
        self.folder.restore(snapshot[1])

    def _split(self, tables: Tables) -> tuple[Tables, Tables]:
        """Return the server's tables and the folder's, apart."""
        served = {table: rows for table, rows in tables.items() if table in self._served}
        return served, {table: rows for table, rows in tables.items() if table not in served}


def folder_of(storage: Storage) -> Folder | None:
    """Return the part of a storage that is files, or None if it has no such part."""
    if isinstance(storage, Joined):
        return storage.folder
    return storage if isinstance(storage, Folder) else None
