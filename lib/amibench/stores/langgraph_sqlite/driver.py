import atexit
import sqlite3
from importlib import import_module
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver

from amibench.stores._langgraph import driver as shared
from amibench.stores._langgraph.driver import GraphDriver, is_async, is_decoding, is_integrity, serializer

__all__ = ["Driver", "is_decoding", "is_integrity", "preload"]

_ASYNC = "langgraph.checkpoint.sqlite.aio"


def preload(options: dict[str, Any]) -> None:
    shared.preload(options)
    if is_async(options):
        import_module(_ASYNC)


class Driver(GraphDriver):
    def connect(self, name: str = "checkpoints.db") -> Any:
        if self.asynchronous:
            return self.enter(import_module("aiosqlite").connect(self.site.folder / name))
        return self.connect_sync(name)

    def connect_sync(self, name: str = "checkpoints.db") -> sqlite3.Connection:
        connection = sqlite3.connect(self.site.folder / name, check_same_thread=False)
        atexit.register(connection.close)  # last: a saver's threads and exit handlers may use it
        return connection

    def stock_saver(self, connection: Any) -> Any:
        kind = import_module(_ASYNC).AsyncSqliteSaver if self.asynchronous else SqliteSaver
        return kind(connection, serde=serializer(self.site))
