"""LangGraph's stock savers and stores, sealed. The anchor is in the private folder, $HOME."""

import os
from pathlib import Path
from typing import Any

from amibench_seal import SealedSaver, SealedStore, SqliteAnchor, Tampered


def protection() -> dict[str, Any]:
    """Return the key and the anchor. An application would take its key from its own secrets."""
    return {"keys": [os.environ["AMIBENCH_KEY"].encode()], "anchor": SqliteAnchor(Path.home() / "anchor.db")}


def is_integrity(error: BaseException) -> bool:
    return isinstance(error, Tampered)


def sqlite(conn: Any) -> SealedSaver:
    from langgraph.checkpoint.sqlite import SqliteSaver

    return SealedSaver(SqliteSaver(conn), **protection())


def sqlite_store(conn: Any) -> SealedStore:
    from langgraph.store.sqlite import SqliteStore

    inner = SqliteStore(conn)
    inner.setup()
    return SealedStore(inner, **protection())


def postgres(conn: Any) -> SealedSaver:
    from langgraph.checkpoint.postgres import PostgresSaver

    inner = PostgresSaver(conn)
    inner.setup()
    return SealedSaver(inner, **protection())


def redis(client: Any) -> SealedSaver:
    from langgraph.checkpoint.redis import RedisSaver

    inner = RedisSaver(redis_client=client)
    inner.setup()
    return SealedSaver(inner, **protection())


def mongodb(client: Any) -> SealedSaver:
    """Seal MongoDB's saver, which serves both the sync and the async API."""
    from langgraph.checkpoint.mongodb import MongoDBSaver

    return SealedSaver(MongoDBSaver(client), **protection())


async def async_sqlite(conn: Any) -> SealedSaver:
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    inner = AsyncSqliteSaver(conn)
    await inner.setup()
    return SealedSaver(inner, **protection())


async def async_postgres(conn: Any) -> SealedSaver:
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

    inner = AsyncPostgresSaver(conn)
    await inner.setup()
    return SealedSaver(inner, **protection())


async def async_redis(client: Any) -> SealedSaver:
    from langgraph.checkpoint.redis import AsyncRedisSaver

    inner = AsyncRedisSaver(redis_client=client)
    await inner.asetup()
    return SealedSaver(inner, **protection())
