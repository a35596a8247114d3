"""Sealed memory for LangGraph Server, and the target of the `amibench-seal` command."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore

from amibench_seal import SealedSaver, SealedStore, SqliteAnchor

# Making an anchor blocks, so it is made here. Connections belong to an event loop, so they are made below.
ANCHOR = SqliteAnchor(os.environ["SEAL_ANCHOR"])
KEYS = [bytes.fromhex(key) for key in os.environ["SEAL_KEYS"].split(",")]


@asynccontextmanager
async def checkpointer() -> AsyncIterator[SealedSaver]:
    async with AsyncSqliteSaver.from_conn_string("checkpoints.db") as inner:
        await inner.setup()  # the server does not call it
        yield SealedSaver(inner, keys=KEYS, anchor=ANCHOR)


@asynccontextmanager
async def store() -> AsyncIterator[SealedStore]:
    async with AsyncSqliteStore.from_conn_string("items.db") as inner:
        await inner.setup()
        yield SealedStore(inner, keys=KEYS, anchor=ANCHOR)
