"""A LangGraph graph on PostgresSaver, with PostgresStore as its long-term memory."""

from typing import Any

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.postgres import AsyncPostgresStore, PostgresStore
from psycopg import AsyncConnection, Connection
from psycopg.rows import dict_row

from amibench.stores._langgraph.driver import GraphDriver, is_decoding, is_integrity, preload, serializer

__all__ = ["Driver", "is_decoding", "is_integrity", "preload"]


class Driver(GraphDriver):
    """The driver of PostgresSaver and AsyncPostgresSaver."""

    def connect(self) -> Any:
        """Connect with the settings of `PostgresSaver.from_conn_string`, which itself takes no serializer."""
        place = {"host": self.site.server, "user": "amibench", "dbname": "amibench"}
        settings = {**place, "autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        kind: Any = AsyncConnection if self.api.asynchronous else Connection
        return self.api.enter(self.api.wait(kind.connect(**settings)))

    def stock_saver(self, connection: Any) -> Any:
        """Make the sync or the async saver, and run its migrations."""
        kind = AsyncPostgresSaver if self.api.asynchronous else PostgresSaver
        return self.set_up(kind, connection, serde=serializer(self.site))

    connect_store = connect

    def stock_store(self, connection: Any) -> Any:
        """Make the sync or the async PostgresStore, and run its migrations."""
        return self.set_up(AsyncPostgresStore if self.api.asynchronous else PostgresStore, connection)
