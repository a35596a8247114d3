"""A LangGraph graph on SqliteSaver, with SqliteStore as its long-term memory."""

import atexit
import sqlite3
from contextlib import suppress
from importlib import import_module
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver

from amibench.stores._langgraph import driver as shared
from amibench.stores._langgraph.driver import GraphDriver, is_async, is_decoding, is_integrity, serializer

__all__ = ["Driver", "is_decoding", "is_integrity", "preload"]

FILE = "checkpoints.db"


def preload(options: dict[str, Any]) -> None:
    """Import what the subject will use late: LangGraph's internals, the async saver and SqliteStore."""
    shared.preload(options)
    if is_async(options):
        import_module("langgraph.checkpoint.sqlite.aio")
    if "graph" in options:
        with suppress(ImportError):  # old releases have none
            import_module("langgraph.store.sqlite")


class Driver(GraphDriver):
    """The driver of SqliteSaver and AsyncSqliteSaver."""

    connections: tuple[sqlite3.Connection, ...] = ()

    def connect(self, **settings: Any) -> Any:
        """Open the database with sqlite3, or with aiosqlite for the async API."""
        if self.api.asynchronous:
            return self.api.enter(import_module("aiosqlite").connect(self.site.folder / FILE, **settings))
        return self.connect_sync(**settings)

    def connect_sync(self, **settings: Any) -> sqlite3.Connection:
        """Open the database with sqlite3, for any thread, until the process exits."""
        connection = sqlite3.connect(self.site.folder / FILE, check_same_thread=False, **settings)
        atexit.register(connection.close)  # last: a saver's threads and exit handlers may use it
        self.connections += (connection,)
        return connection

    def rewrite(self, context: str, entries: list[dict[str, Any]]) -> None:
        """Write an edited history without waiting for the disk."""
        self._skip_syncing()
        super().rewrite(context, entries)

    def _resume(self, context: str) -> Any:
        self._skip_syncing()
        return super()._resume(context)

    def _skip_syncing(self) -> None:
        """Turn off SQLite's syncing, which work that is neither timed nor killed does not need."""
        for connection in self.connections:
            # It fails inside a transaction, for example. If the database is damaged, the saver will meet that
            # itself.
            with suppress(sqlite3.Error):
                connection.execute("PRAGMA synchronous=OFF")

    def stock_saver(self, connection: Any) -> Any:
        """Make SqliteSaver, or make AsyncSqliteSaver and set it up."""
        if not self.api.asynchronous:
            return SqliteSaver(connection, serde=serializer(self.site))
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        return self.set_up(AsyncSqliteSaver, connection, serde=serializer(self.site))

    def connect_store(self) -> Any:
        """Open a second connection to the same file, in the autocommit mode that SqliteStore needs."""
        return Driver.connect(self, isolation_level=None)

    def stock_store(self, connection: Any) -> Any:
        """Make the sync or the async SqliteStore, and run its migrations."""
        from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore

        kind = AsyncSqliteStore if self.api.asynchronous else SqliteStore
        return self.set_up(kind, connection)
