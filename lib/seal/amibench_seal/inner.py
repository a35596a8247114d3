"""Ways to reach into the inner saver or store where LangGraph's interfaces have no method."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from decimal import Decimal
from functools import cache, partial
from typing import Any

from amibench_seal.calls import Api, database_of, loop_of


def view_of(inner: Any, **replaced: Any) -> Any:
    """Return the inner object with some attributes replaced.

    It shares all the others with the original, so both see a new connection or a finished `setup`.
    """
    kind: Any = type(inner)
    view: Any = object.__new__(_make_view_class(kind, tuple(replaced)))
    view.__dict__ = inner.__dict__
    view._viewed = inner
    for name, value in replaced.items():
        setattr(view, name, value)
    return view


@cache
def _make_view_class(kind: type, names: tuple[str, ...]) -> type:
    """Return a subclass whose slots hide these attributes of a shared `__dict__`."""
    members = {
        "__slots__": ("_viewed", *names),
        "__getattr__": lambda view, name: getattr(view._viewed, name),  # for the original's own slots
        "__del__": lambda view: None,  # the connection is the original's to close
    }
    return type(kind.__name__, (kind,), members)


async def select(api: Api, inner: Any, sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Run a query, with "?" for each value, on the connection of a SQLite or PostgreSQL saver or store."""
    if database_of(inner) == "postgres":
        sql = sql.replace("?", "%s")

    def fetch() -> Any:
        with inner._cursor() if hasattr(inner, "_cursor") else inner.cursor(transaction=False) as cursor:
            return cursor.execute(sql, values).fetchall()

    async def afetch() -> Any:
        if hasattr(inner, "_cursor"):
            async with inner._cursor() as cursor:
                await cursor.execute(sql, values)
                return await cursor.fetchall()
        await inner.setup()
        async with inner.lock:
            return await inner.conn.execute_fetchall(sql, values)

    found = await (
        api.wait_for_coroutine(afetch(), inner) if loop_of(inner) else api.wait_for_blocking(fetch)
    )
    return [tuple(row.values() if isinstance(row, dict) else row) for row in found]


def postgres_number(text: str) -> int | float:
    """Parse a JSON float as PostgreSQL gives it back: 1e23 as an integer, and -0.0 as 0.0."""
    return int(Decimal(text)) if abs(float(text)) >= 1e16 else float(text) + 0.0


def compare_texts(value: Any, filter: dict[str, Any] | None) -> list[bool | None]:
    """Return for each condition of a filter whether a verified value meets it, or None if databases differ.

    All agree on whether one text equals another. SQLite can be led to say otherwise of a row that verifies:
    if its JSON has a key twice, SQLite reads the first and Python the last.
    """
    return [
        value[key] == wanted
        if "." not in key and _is_plain_text(wanted) and _is_plain_text(value.get(key))
        else None
        for key, wanted in (filter or {}).items()
    ]


def contradicts(value: Any, filter: dict[str, Any] | None) -> bool:
    """Return True if a verified value fails a filter on every database."""
    return False in compare_texts(value, filter)


def _is_plain_text(value: Any) -> bool:
    """Return True for a string that all databases compare alike."""
    return type(value) is str and "\0" not in value


async def ask_redis(api: Api, inner: Any, command: Callable[[], Any]) -> Any:
    """Run a command on the sync or async client of a Redis saver or store. What it yields is listed."""

    def ask() -> Any:
        answer = command()
        return list(answer) if isinstance(answer, Iterator) else answer

    async def aask() -> Any:
        answer = command()
        return [each async for each in answer] if isinstance(answer, AsyncIterator) else await answer

    return await (api.wait_for_coroutine(aask(), inner) if loop_of(inner) else api.wait_for_blocking(ask))


async def redis_fields(api: Api, inner: Any, prefix: str, *fields: str) -> AsyncIterator[list[Any]]:
    """Yield some fields of each document whose key has a prefix. A search would stop at 10,000."""
    client = inner._redis
    for key in await ask_redis(api, inner, partial(client.scan_iter, f"{prefix}:*", 1000, "ReJSON-RL")):
        found = [
            await ask_redis(api, inner, partial(client.json().get, key, f"$.{field}")) for field in fields
        ]
        if all(each and isinstance(each[0], str) for each in found):
            yield [each[0] for each in found]
