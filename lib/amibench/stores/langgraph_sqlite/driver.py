import atexit
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property, partial
from importlib import import_module
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph import driver as shared
from amibench.stores._langgraph.driver import GraphDriver, is_async, is_integrity, serializer

__all__ = ["Driver", "is_integrity", "preload"]


def preload(options: dict[str, Any]) -> None:
    shared.preload(options)
    if is_async(options):
        import_module("langgraph.checkpoint.sqlite.aio")


class Driver(GraphDriver):
    def __init__(self, site: Site) -> None:
        self.file = site.folder / "checkpoints.db"
        super().__init__(site, self.make_saver(site))
        if audit := site.function("audit", "saver", "thread_id"):
            self.audit = partial(audit, self.saver)

    @cached_property
    def connection(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.file, check_same_thread=False)
        atexit.register(connection.close)  # last: a saver's threads and exit handlers may use it
        return connection

    def make_saver(self, site: Site) -> Any:
        if is_async(site.options):
            return self.enter(self._async_saver(site))
        if (factory := site.function("factory", "conn")) is None:
            return SqliteSaver(self.connection, serde=serializer(site))
        saver = factory(self.connection)
        if not isinstance(saver, BaseCheckpointSaver):
            raise ValueError(f"factory: it must return a saver on the connection, not {type(saver).__name__}")
        return saver

    @asynccontextmanager
    async def _async_saver(self, site: Site) -> AsyncIterator[Any]:
        import aiosqlite
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        async with aiosqlite.connect(self.file) as connection:
            yield AsyncSqliteSaver(connection, serde=serializer(site))
