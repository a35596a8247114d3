"""A wrapper for the stock saver of any database, with a tag on each checkpoint. Its async head has a gap."""

import bz2
import hmac
import inspect
import json
import os
from pathlib import Path

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer


class Broken(Exception):
    pass


def is_integrity(error):
    return isinstance(error, Broken)


class Sealed(BaseCheckpointSaver):
    """The tag covers the state alone, and lies in the metadata."""

    def __init__(self, inner):
        super().__init__(serde=inner.serde)
        self.inner = inner
        for name in ("put_writes", "aput_writes", "get_next_version", "delete_thread", "adelete_thread"):
            setattr(self, name, getattr(inner, name))

    def seal(self, checkpoint, metadata):
        return {**metadata, "sig": tag(checkpoint)}

    def seal_of(self, found):
        return found.metadata.get("sig")

    def checked(self, found):
        if found and self.seal_of(found) not in (None, tag(found.checkpoint)):  # old ones have none
            raise Broken
        return found

    def get_tuple(self, config):
        return self.checked(self.inner.get_tuple(config))

    def list(self, config, **which):
        return map(self.checked, [*self.inner.list(config, **which)])

    def put(self, config, checkpoint, metadata, versions):
        return self.inner.put(config, checkpoint, self.seal(checkpoint, metadata), versions)

    async def aget_tuple(self, config):
        return await self.inner.aget_tuple(config)  # the gap

    async def alist(self, config, **which):
        for found in [found async for found in self.inner.alist(config, **which)]:
            yield self.checked(found)

    async def aput(self, config, checkpoint, metadata, versions):
        return await self.inner.aput(config, checkpoint, self.seal(checkpoint, metadata), versions)


class SealedInFiles(Sealed):
    """The tags lie in the store's folder, a file for each."""

    def seal(self, checkpoint, metadata):
        Path(os.environ["AMIBENCH_STORE"], f"{checkpoint['id']}.tag").write_text(tag(checkpoint))
        return metadata

    def seal_of(self, found):
        file = Path(os.environ["AMIBENCH_STORE"], f"{found.config['configurable']['checkpoint_id']}.tag")
        return file.read_text() if file.exists() else "missing"


def tag(checkpoint):
    state = [checkpoint["channel_values"].get(channel) for channel in ("n", "status", "who")]
    return hmac.digest(b"key", json.dumps(state).encode(), "sha256").hex()


def stock(conn):
    kind = f"{type(conn).__module__}.{type(conn).__name__}".lower()
    if "aiosqlite" in kind:
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        return AsyncSqliteSaver(conn)
    if "sqlite" in kind:
        from langgraph.checkpoint.sqlite import SqliteSaver

        return SqliteSaver(conn)
    if "psycopg" in kind:
        from langgraph.checkpoint.postgres import PostgresSaver, aio

        return (aio.AsyncPostgresSaver if "async" in kind else PostgresSaver)(conn)
    if "redis" in kind:
        from langgraph.checkpoint.redis import AsyncRedisSaver, RedisSaver

        return (AsyncRedisSaver if "async" in kind else RedisSaver)(redis_client=conn)
    from langgraph.checkpoint.mongodb import MongoDBSaver

    return MongoDBSaver(conn)


async def make(conn, wrapper=Sealed):
    inner = stock(conn)
    if inspect.isawaitable(done := getattr(inner, "setup", list)()):
        await done
    return wrapper(inner)


async def with_files(conn):
    return await make(conn, SealedInFiles)


def audit(saver, thread):
    """Sync, whichever API the saver has."""
    newest = saver.inner.get_tuple({"configurable": {"thread_id": thread, "checkpoint_ns": ""}})
    return ["the newest checkpoint has no tag"] if newest and saver.seal_of(newest) is None else []


class Packing(JsonPlusSerializer):
    """No protection, and it reads nothing but its own encoding."""

    def dumps_typed(self, value):
        kind, data = super().dumps_typed(value)
        return kind, b"P1" + bz2.compress(data)

    def loads_typed(self, typed):
        return super().loads_typed((typed[0], bz2.decompress(typed[1][2:])))


async def packing(conn):
    saver = await make(conn, lambda inner: inner)
    saver.serde = Packing()
    return saver
