from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg import AsyncConnection, Connection
from psycopg.rows import dict_row

from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph.driver import GraphDriver, is_async, is_integrity, preload, serializer

__all__ = ["Driver", "is_integrity", "preload"]


class Driver(GraphDriver):
    def __init__(self, site: Site) -> None:
        if is_async(site.options):
            saver = self.enter(_async_saver(site))
        else:
            saver = PostgresSaver(self.enter(Connection.connect(**_settings(site))), serde=serializer(site))
            saver.setup()
        super().__init__(site, saver)


@asynccontextmanager
async def _async_saver(site: Site) -> AsyncIterator[Any]:
    async with await AsyncConnection.connect(**_settings(site)) as connection:
        saver = AsyncPostgresSaver(connection, serde=serializer(site))
        await saver.setup()
        yield saver


def _settings(site: Site) -> dict[str, Any]:
    """Those of PostgresSaver.from_conn_string, which takes no serializer."""
    place = {"host": site.server, "user": "amibench", "dbname": "amibench"}
    return {**place, "autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
