"""A MongoDB server: a table for each collection, named `database.collection`, and a row for each document."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from itertools import count
from typing import Any, NamedTuple, TypeVar, cast
from urllib.parse import quote

import pymongo
from bson import ObjectId
from bson.raw_bson import RawBSONDocument
from pymongo import MongoClient
from pymongo.collection import Collection
from pymongo.errors import BulkWriteError, ConnectionFailure

from amibench.model.errors import Fault
from amibench.storage.programs import TIMEOUT, silence
from amibench.storage.tables import Cells, Tables, changed, difference

F = TypeVar("F", bound=Callable[..., Any])
_SERVERS_OWN = ("admin", "config", "local")


class _SavedCollection(NamedTuple):
    """One saved collection: its options and indexes, and its documents as BSON."""

    definition: Cells
    documents: list[bytes]


def _report_silence(method: F) -> F:
    """Wrap a method so that a lost connection raises a ServerFault."""

    @wraps(method)
    def guarded(storage: "MongoDB", *arguments: Any) -> Any:
        try:
            return method(storage, *arguments)
        except ConnectionFailure as error:
            raise silence("MongoDB", storage.timeout) from error

    return cast(F, guarded)


def _close(client: MongoClient[Any]) -> None:
    """Close a client without waiting for the server."""
    with pymongo.timeout(0.01):  # it would wait to say goodbye to a server that has gone
        client.close()


def _generate_ids(documents: list[Cells]) -> Iterator[ObjectId]:
    """Yield ids for documents that have none. They sort last, and are the same each time an edit is made."""
    taken = [int(str(cells["_id"]), 16) for cells in documents if isinstance(cells.get("_id"), ObjectId)]
    return (ObjectId(f"{number:024x}") for number in count(max(taken, default=0) + 1))


class MongoDB:
    """The storage of a store on a MongoDB server."""

    def __init__(self, address: str, timeout: float = TIMEOUT) -> None:
        """Connect to the Unix socket at `address`. No call is retried, or waits over `timeout` seconds."""
        self.timeout = timeout
        limits = ("serverSelectionTimeoutMS", "connectTimeoutMS", "socketTimeoutMS")
        self._client: MongoClient[Any] = MongoClient(
            f"mongodb://{quote(address, safe='')}",
            directConnection=True,
            retryReads=False,
            retryWrites=False,
            **dict.fromkeys(limits, cast(Any, timeout * 1000)),
        )
        weakref.finalize(self, _close, self._client)

    @_report_silence
    def ping(self) -> None:
        """Raise a ServerFault unless the server answers."""
        self._client.admin.command("ping")

    @_report_silence
    def read(self) -> Tables:
        """Return each collection's documents by `_id`, and the definitions as the table `(collections)`."""
        definitions = self._read_definitions()
        tables = {name: list(self._get_collection(name).find(sort=[("_id", 1)])) for name in definitions}
        for index in (index for definition in definitions.values() for index in definition["indexes"]):
            index.pop("unique", None)  # the editor may have set that aside
        return {"(collections)": [{"name": name, **rest} for name, rest in definitions.items()], **tables}

    @_report_silence
    def write(self, before: Tables, after: Tables) -> None:
        """Delete and insert the documents that differ, and drop the collections that `after` lacks."""
        for name in changed({name: [] for name in after} | before, after):
            if name not in after:
                self._get_collection(name).drop()
                continue
            old = before.get(name, [])
            gone, new = difference({name: old}, {name: after[name]})
            ids = _generate_ids(old + after[name])
            self._get_collection(name).delete_many({"_id": {"$in": [row.cells["_id"] for row in gone]}})
            self._insert(name, [{"_id": next(ids)} | row.cells for row in new])

    @_report_silence
    def snapshot(self) -> dict[str, _SavedCollection]:
        """Copy every collection's definition and raw documents."""
        return {
            name: _SavedCollection(definition, self._read_raw(name))
            for name, definition in self._read_definitions().items()
        }

    @_report_silence
    def restore(self, snapshot: dict[str, _SavedCollection]) -> None:
        """Refill the collections that differ from the copy, and recreate those whose definition differs."""
        now = self.snapshot()
        for name in list(now):
            if name not in snapshot or now[name].definition != snapshot[name].definition:
                self._get_collection(name).drop()
                del now[name]
        for name, copy in snapshot.items():
            if now.get(name) == copy:
                continue
            collection = self._get_collection(name)
            if name in now:
                collection.delete_many({})
            else:
                collection.database.command("create", collection.name, **copy.definition["options"])
                collection.database.command(
                    "createIndexes", collection.name, indexes=copy.definition["indexes"]
                )
            self._insert(name, list(map(RawBSONDocument, copy.documents)))

    def _insert(self, name: str, documents: list[Any]) -> None:
        """Insert documents.

        A unique index that objects becomes an ordinary one, as it cannot hold a clash.
        """
        collection = self._get_collection(name)
        try:
            if documents:
                collection.insert_many(documents, bypass_document_validation=True)
        except BulkWriteError as error:
            refused = error.details["writeErrors"][0]
            for index in collection.list_indexes():
                if index.pop("unique", False) and index["key"] == refused.get("keyPattern"):
                    collection.drop_index(index["name"])
                    collection.database.command("createIndexes", collection.name, indexes=[index])
                    return self._insert(name, documents[refused["index"] :])
            raise Fault(f"MongoDB does not let the editor write this edit: {refused['errmsg']}") from error

    def _read_definitions(self) -> dict[str, Cells]:
        """Return the options and indexes of every collection, except those of the server's own databases."""
        found = {}
        for database in set(self._client.list_database_names()).difference(_SERVERS_OWN):
            for described in self._client[database].list_collections(filter={"type": "collection"}):
                indexes: Iterable[Any] = self._client[database][described["name"]].list_indexes()
                found[f"{database}.{described['name']}"] = {
                    "options": described["options"],
                    "indexes": sorted(
                        (index.to_dict() for index in indexes), key=lambda index: index["name"]
                    ),
                }
        return dict(sorted(found.items()))

    def _read_raw(self, name: str) -> list[bytes]:
        """Return a collection's documents byte for byte, in the order in which they lie."""
        collection = self._get_collection(name)
        undecoded = collection.codec_options.with_options(document_class=RawBSONDocument)
        return [bytes(document.raw) for document in collection.with_options(undecoded).find()]

    def _get_collection(self, name: str) -> Collection[Any]:
        database, _, collection = name.partition(".")
        return self._client[database][collection]
