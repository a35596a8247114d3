"""A MongoDB server: a table for each collection, named `database.collection`, and a row for each document."""

import weakref
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast
from urllib.parse import quote

import pymongo
from bson.raw_bson import RawBSONDocument
from pymongo import MongoClient
from pymongo.collection import Collection
from pymongo.errors import ConnectionFailure

from amibench.storage.servers.programs import TIMEOUT, silence
from amibench.storage.tables import Cells, Tables, difference

F = TypeVar("F", bound=Callable[..., Any])
_SERVERS_OWN = ("admin", "config", "local")


class _Copy(NamedTuple):
    definition: Cells
    documents: list[bytes]


def _answered(method: F) -> F:
    @wraps(method)
    def guarded(storage: "MongoDB", *arguments: Any) -> Any:
        try:
            return method(storage, *arguments)
        except ConnectionFailure as error:
            raise silence("MongoDB", storage.timeout) from error

    return cast(F, guarded)


def _close(client: MongoClient[Any]) -> None:
    with pymongo.timeout(0.01):  # it would wait to say goodbye to a server that has gone
        client.close()


class MongoDB:
    def __init__(self, address: str, timeout: float = TIMEOUT) -> None:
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

    @_answered
    def ping(self) -> None:
        self._client.admin.command("ping")

    @_answered
    def read(self) -> Tables:
        definitions = self._definitions()
        tables = {name: list(self._collection(name).find(sort=[("_id", 1)])) for name in definitions}
        return {"(collections)": [{"name": name, **rest} for name, rest in definitions.items()], **tables}

    @_answered
    def write(self, before: Tables, after: Tables) -> None:
        gone, new = ([row for row in rows if row.table[0] != "("] for rows in difference(before, after))
        for row in gone:
            self._collection(row.table).delete_one({"_id": {"$eq": row.cells["_id"]}})
        for row in new:
            self._collection(row.table).insert_one(dict(row.cells), bypass_document_validation=True)

    @_answered
    def snapshot(self) -> dict[str, _Copy]:
        return {name: _Copy(definition, self._raw(name)) for name, definition in self._definitions().items()}

    @_answered
    def restore(self, snapshot: dict[str, _Copy]) -> None:
        now = self.snapshot()
        for name in list(now):
            if name not in snapshot or now[name].definition != snapshot[name].definition:
                self._collection(name).drop()
                del now[name]
        for name, copy in snapshot.items():
            if now.get(name) == copy:
                continue
            collection = self._collection(name)
            if name in now:
                collection.delete_many({})
            else:
                collection.database.command("create", collection.name, **copy.definition["options"])
                collection.database.command(
                    "createIndexes", collection.name, indexes=copy.definition["indexes"]
                )
            if copy.documents:
                collection.insert_many(map(RawBSONDocument, copy.documents), bypass_document_validation=True)

    def _definitions(self) -> dict[str, Cells]:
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

    def _raw(self, name: str) -> list[bytes]:
        """In the order in which they lie, and byte for byte."""
        collection = self._collection(name)
        undecoded = collection.codec_options.with_options(document_class=RawBSONDocument)
        return [bytes(document.raw) for document in collection.with_options(undecoded).find()]

    def _collection(self, name: str) -> Collection[Any]:
        database, _, collection = name.partition(".")
        return self._client[database][collection]
