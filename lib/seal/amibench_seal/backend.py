"""What the seal must know of each of LangGraph's long-term stores."""

import asyncio
import copy
import json
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any

from langgraph.store.base import GetOp, Item, PutOp, SearchOp, get_text_at_path

from amibench_seal.calls import Api, database_of, loop_of
from amibench_seal.errors import Malformed, read_or_blame
from amibench_seal.inner import ask_redis, postgres_number, redis_fields, select, view_of

Namespace = tuple[str, ...]
ItemPlace = tuple[Namespace, str]

PAGE = 200  # items
LONG_PAGE = 10_000  # items: the most that a search of Redis returns
NOWHERE = ("amibench-seal-nowhere",)
_EXPIRY = {"sqlite": "strftime('%s', expires_at)", "postgres": "extract(epoch FROM expires_at)"}


class Backend:
    """The inner store, with the queries and conversions that differ from one database to the next."""

    def __init__(self, inner: Any) -> None:
        """Find out which database the inner store uses, and whether it is async."""
        self.inner = inner
        self.database = database_of(inner)
        self.on_redis = self.database == "redis"
        self.lists_newest_first = self.database in ("sqlite", "postgres")
        self._is_async = loop_of(inner) is not None
        # Redis would build objects from a value that names a serializer. That waits until it is verified.
        self._reader = view_of(inner, _deserialize_value=lambda value: value) if self.on_redis else inner

    async def batch(self, api: Api, ops: Sequence[Any], bare: bool = False) -> list[Any]:
        """Run operations on the inner store. Redis decodes the values that it reads only with `bare`."""
        store = self.inner if bare else self._reader
        if not api.is_async:
            return store.batch(ops)
        if self._is_async:  # An async store runs batches in a task of its own, and must not be cancelled.
            return await asyncio.shield(store.abatch(ops))
        return await store.abatch(ops)

    async def fetch(
        self, api: Api, places: Sequence[ItemPlace], refresh_ttl: bool = False
    ) -> list[Item | None]:
        """Return the stored items, unverified. Raise `Malformed` if one cannot be read."""

        async def get(places: Sequence[ItemPlace]) -> list[Item | None]:
            if self.on_redis:
                return [await self._fetch_redis_item(api, place) for place in places]
            return await self.batch(api, [GetOp(*place, refresh_ttl) for place in places])

        return await read_or_blame(lambda: get(places), lambda: get([(NOWHERE, "nothing")]))

    def as_stored(self, value: Any) -> Any:
        """Return a value as the store will give it back. Raise if it is not JSON."""
        if self.database == "sqlite":
            import orjson  # the SQLite store encodes with this

            return orjson.loads(orjson.dumps(dict(value)))
        if self.on_redis:
            return json.loads(
                json.dumps(self.inner._serialize_value(dict(value))), parse_int=_parse_redis_integer
            )
        parse_float = postgres_number if self.database == "postgres" else None
        return json.loads(json.dumps(dict(value), allow_nan=False), parse_float=parse_float)

    def as_served(self, value: Any) -> Any:
        """Return a verified value for the application."""
        if self.on_redis:
            return self.inner._deserialize_value(value)
        # A store in memory hands out its own dictionary, which the application may go on to change.
        return copy.deepcopy(value)

    def will_index(self, op: PutOp) -> bool:
        """Return True if the store will keep a vector for the item."""
        config = getattr(self.inner, "index_config", None)
        if not config or op.index is False or op.value is None or self.database == "other":
            return False
        paths = [path for _, path in config["__tokenized_fields"]] if op.index is None else op.index
        return any(get_text_at_path(op.value, path) for path in paths)

    def ranks(self, op: SearchOp) -> bool:
        """Return True if the store answers a search by similarity to its query."""
        return bool(op.query and (self.database == "other" or self.inner.index_config))

    async def places(self, api: Api, prefix: Namespace) -> AsyncIterator[list[ItemPlace]]:
        """Yield the places of the stored items under a prefix, a page at a time."""
        if self.lists_newest_first or self.on_redis:
            pages = self._list_places_in_redis(api) if self.on_redis else self._list_places_in_table(api)
            async for page in pages:
                yield [place for place in page if place[0][: len(prefix)] == prefix]
            return
        offset = 0
        while True:
            (hits,) = await self.batch(api, [SearchOp(prefix, None, LONG_PAGE, offset, None, False)])
            found = [
                (tuple(hit.namespace), hit.key) for hit in hits if hit.namespace[: len(prefix)] == prefix
            ]
            for start in range(0, len(found), PAGE):
                yield found[start : start + PAGE]
            if len(hits) < LONG_PAGE:
                return
            offset += LONG_PAGE

    async def with_vectors(self, api: Api, places: Sequence[ItemPlace]) -> set[ItemPlace]:
        """Return those of up to `PAGE` items that have a vector."""
        if not (places and getattr(self.inner, "index_config", None)):
            return set()
        if self.lists_newest_first:
            return set(await self._select(api, "store_vectors", "embedding IS NOT NULL", places))
        if self.on_redis:
            found = set()
            for place in places:
                for document in await self._fetch_redis_documents(api, place):
                    vector = f"{self.inner.vector_prefix}:{document.rpartition(':')[2]}"
                    if await self._ask_redis(api, self.inner._redis.exists, vector):
                        found.add(place)
            return found
        vectors = self.inner._vectors if self.database == "memory" else {}
        return {place for place in places if vectors.get(place[0], {}).get(place[1])}

    async def expiries(self, api: Api, places: Sequence[ItemPlace]) -> dict[ItemPlace, float]:
        """Return when those of up to `PAGE` items expire that have a TTL of their own."""
        if places and self.lists_newest_first:
            return await self._select(api, "store", "expires_at IS NOT NULL", places, _EXPIRY[self.database])
        if not self.on_redis:
            return {}
        found = {}
        for place in places:
            for document in await self._fetch_redis_documents(api, place):
                if (seconds := await self._ask_redis(api, self.inner._redis.ttl, document)) >= 0:
                    found[place] = time.time() + seconds
        return found

    async def _list_places_in_table(self, api: Api) -> AsyncIterator[list[ItemPlace]]:
        """Yield the places of all items of a SQL store, a page at a time."""
        sql = f"SELECT prefix, key FROM store WHERE (prefix, key) > (?, ?) ORDER BY prefix, key LIMIT {PAGE}"
        after: tuple[Any, ...] = ("", "")
        while found := await select(api, self.inner, sql, after):
            if not all(isinstance(column, str) for row in found for column in row):
                raise Malformed
            yield [(tuple(space.split(".")), key) for space, key in found]
            after = found[-1]

    async def _select(
        self, api: Api, table: str, condition: str, places: Sequence[ItemPlace], column: str = "0"
    ) -> dict[ItemPlace, float]:
        """Return a column's number for each of the places whose row in a table meets a condition."""
        sql = (
            f"SELECT prefix, key, {column} AS number FROM (VALUES {', '.join(['(?, ?)'] * len(places))}) AS p"
            f" CROSS JOIN {table} WHERE prefix = p.column1 AND key = p.column2 AND {condition}"
        )
        values = [value for namespace, key in places for value in (".".join(namespace), key)]
        found = await select(api, self.inner, sql, values)
        return {(tuple(space.split(".")), key): float(number) for space, key, number in found}

    async def _fetch_redis_item(self, api: Api, place: ItemPlace) -> Item | None:
        """Return the newest item that Redis has at a place, unverified."""
        from langgraph.store.redis.base import _row_to_item

        documents = (await self._fetch_redis_documents(api, place)).values()
        newest = max(documents, key=lambda document: document["updated_at"], default=None)
        return newest and _row_to_item(place[0], newest)

    async def _fetch_redis_documents(self, api: Api, place: ItemPlace) -> dict[str, Any]:
        """Return the documents at exactly this place, by their keys in Redis.

        The store's own `get` matches a namespace as words of a text. Depending on the server, it then finds
        another namespace's item, or none that has two labels. This is the query of its `put`.
        """
        from langgraph.store.redis.base import _namespace_to_text, _token_escaper
        from redis.commands.search.query import Query

        space, key = _namespace_to_text(place[0]), place[1]
        query = Query(f"@prefix:{space} @key:{{{_token_escaper.escape(key)}}}").paging(0, LONG_PAGE)
        found = await self._ask_redis(api, self.inner.store_index.search, query)
        documents = {each.id: json.loads(each.json) for each in found.docs}
        return {
            name: each for name, each in documents.items() if (each["prefix"], each["key"]) == (space, key)
        }

    async def _ask_redis(self, api: Api, command: Any, argument: Any) -> Any:
        """Run a Redis command that takes one argument."""
        return await ask_redis(api, self.inner, lambda: command(argument))

    async def _list_places_in_redis(self, api: Api) -> AsyncIterator[list[ItemPlace]]:
        """Yield the places of all items in Redis, a page at a time."""
        from langgraph.store.redis.base import _decode_ns

        fields = redis_fields(api, self.inner, self.inner.store_prefix, "prefix", "key")
        found = sorted({(_decode_ns(space), key) async for space, key in fields})
        for start in range(0, len(found), PAGE):
            yield found[start : start + PAGE]


def _parse_redis_integer(text: str) -> int | float:
    """Parse an integer as RedisJSON does, which makes a float of one that exceeds 64 bits."""
    return int(text) if -(2**63) <= int(text) < 2**64 else float(text)
