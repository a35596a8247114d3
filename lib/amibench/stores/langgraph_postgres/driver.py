from typing import Any

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg import AsyncConnection, Connection
from psycopg.rows import dict_row

from amibench.stores._langgraph.driver import GraphDriver, is_decoding, is_integrity, preload, serializer

__all__ = ["Driver", "is_decoding", "is_integrity", "preload"]


class Driver(GraphDriver):
    def connect(self) -> Any:
        """As PostgresSaver.from_conn_string does, which takes no serializer."""
        place = {"host": self.site.server, "user": "amibench", "dbname": "amibench"}
        settings = {**place, "autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        if self.asynchronous:
            return self.enter(self.wait(AsyncConnection.connect(**settings)))
        return self.enter(Connection.connect(**settings))

    def stock_saver(self, connection: Any) -> Any:
        kind = AsyncPostgresSaver if self.asynchronous else PostgresSaver
        return self.set_up(kind(connection, serde=serializer(self.site)))
