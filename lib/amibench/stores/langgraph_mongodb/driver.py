from typing import Any
from urllib.parse import quote

from langgraph.checkpoint.mongodb import MongoDBSaver
from pymongo import MongoClient
from pymongo.errors import DuplicateKeyError, PyMongoError

from amibench.stores._langgraph.driver import GraphDriver, is_decoding, is_integrity, preload, serializer

__all__ = ["Driver", "is_decoding", "is_fault", "is_integrity", "preload"]


def is_fault(error: BaseException) -> bool:
    """The saver's queries are fixed, so stored data can fail on the server only by breaking an index."""
    return isinstance(error, PyMongoError) and not isinstance(error, DuplicateKeyError)


class Driver(GraphDriver):
    def connect(self) -> Any:
        # The server has answered before, so there is no use in waiting the usual 30 s for a dead one.
        url = f"mongodb://{quote(str(self.site.server), safe='')}/?serverSelectionTimeoutMS=5000"
        return self.api.enter(MongoClient(url))  # the saver's async methods use a sync client too

    def stock_saver(self, connection: Any) -> Any:
        return MongoDBSaver(connection, serde=serializer(self.site))
