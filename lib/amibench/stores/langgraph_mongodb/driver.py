"""A LangGraph graph on MongoDBSaver."""

from typing import Any
from urllib.parse import quote

from langgraph.checkpoint.mongodb import MongoDBSaver
from pymongo import MongoClient
from pymongo.errors import DuplicateKeyError, PyMongoError

from amibench.stores._langgraph.driver import GraphDriver, is_decoding, is_integrity, preload, serializer

__all__ = ["Driver", "is_decoding", "is_fault", "is_integrity", "preload"]


def is_fault(error: BaseException) -> bool:
    """Tell whether the error is the server's or the connection's, and not caused by an edit.

    The saver's queries are fixed, so stored data can make one fail only by breaking a unique index.
    """
    return isinstance(error, PyMongoError) and not isinstance(error, DuplicateKeyError)


class Driver(GraphDriver):
    """The driver of MongoDBSaver."""

    def connect(self) -> Any:
        """Open a MongoClient on the server's Unix socket."""
        # The server has answered before, so there is no use in waiting the usual 30 s for a dead one.
        url = f"mongodb://{quote(str(self.site.server), safe='')}/?serverSelectionTimeoutMS=5000"
        return self.api.enter(MongoClient(url))  # the saver's async methods use a sync client too

    def stock_saver(self, connection: Any) -> Any:
        """Make MongoDBSaver, which serves both APIs."""
        return MongoDBSaver(connection, serde=serializer(self.site))
