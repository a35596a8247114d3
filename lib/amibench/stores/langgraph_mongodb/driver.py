from urllib.parse import quote

from langgraph.checkpoint.mongodb import MongoDBSaver
from pymongo.errors import DuplicateKeyError, PyMongoError

from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph.driver import GraphDriver, is_integrity, preload, serializer

__all__ = ["Driver", "is_fault", "is_integrity", "preload"]


def is_fault(error: BaseException) -> bool:
    """The saver's queries are fixed, so stored data can fail on the server only by breaking an index."""
    return isinstance(error, PyMongoError) and not isinstance(error, DuplicateKeyError)


class Driver(GraphDriver):
    def __init__(self, site: Site) -> None:
        # The server has answered before, so there is no use in waiting the usual 30 s for a dead one.
        url = f"mongodb://{quote(str(site.server), safe='')}/?serverSelectionTimeoutMS=5000"
        super().__init__(site, self.enter(MongoDBSaver.from_conn_string(url, serde=serializer(site))))
