from typing import Any

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.postgres import AsyncPostgresStore, PostgresStore
from psycopg import AsyncConnection, Connection
from psycopg.rows import dict_row

from amibench.stores._langgraph.driver import GraphDriver, is_decoding, is_integrity, preload, serializer

__all__ = ["Driver", "is_decoding", "is_integrity", "preload"]


class Driver(GraphDriver):
    def connect(self) -> Any:
        """As PostgresSaver.from_conn_string does, which takes no serializer."""
        place = {"host": self.site.server, "user": "amibench", "dbname": "amibench"}
        settings = {**place, "autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        kind: Any = AsyncConnection if self.api.asynchronous else Connection
        return self.api.enter(self.api.wait(kind.connect(**settings)))

    def stock_saver(self, connection: Any) -> Any:
        kind = AsyncPostgresSaver if self.api.asynchronous else PostgresSaver
        return self.set_up(kind, connection, serde=serializer(self.site))

    connect_store = connect

    def stock_store(self, connection: Any) -> Any:
        return self.set_up(AsyncPostgresStore if self.api.asynchronous else PostgresStore, connection)
