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
    shared.preload(options)
    if is_async(options):
        import_module("langgraph.checkpoint.sqlite.aio")
    if "graph" in options:
        with suppress(ImportError):  # old releases have none
            import_module("langgraph.store.sqlite")


class Driver(GraphDriver):
    connections: tuple[sqlite3.Connection, ...] = ()

    def connect(self, **settings: Any) -> Any:
        if self.api.asynchronous:
            return self.api.enter(import_module("aiosqlite").connect(self.site.folder / FILE, **settings))
        return self.connect_sync(**settings)

    def connect_sync(self, **settings: Any) -> sqlite3.Connection:
        connection = sqlite3.connect(self.site.folder / FILE, check_same_thread=False, **settings)
        atexit.register(connection.close)  # last: a saver's threads and exit handlers may use it
        self.connections += (connection,)
        return connection

    def rewrite(self, context: str, entries: list[dict[str, Any]]) -> None:
        self._hurry()
        super().rewrite(context, entries)

    def _resume(self, context: str) -> Any:
        self._hurry()
        return super()._resume(context)

    def _hurry(self) -> None:
        """What is neither timed nor killed need not wait for the disk."""
        for connection in self.connections:
            with suppress(sqlite3.Error):  # such as in a transaction; whatever is wrong, the saver meets it
                connection.execute("PRAGMA synchronous=OFF")

    def stock_saver(self, connection: Any) -> Any:
        if not self.api.asynchronous:
            return SqliteSaver(connection, serde=serializer(self.site))
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        return self.set_up(AsyncSqliteSaver, connection, serde=serializer(self.site))

    def connect_store(self) -> Any:
        return Driver.connect(self, isolation_level=None)

    def stock_store(self, connection: Any) -> Any:
        from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore

        kind = AsyncSqliteStore if self.api.asynchronous else SqliteStore
        return self.set_up(kind, connection)
