"""A chat in LlamaIndex's Memory, kept in an SQLite file."""

import asyncio
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import Memory
from llama_index.core.utils import get_tokenizer
from sqlalchemy.ext.asyncio import create_async_engine

from amibench.runtime.workers.driver import Site


def preload(options: dict[str, Any]) -> None:
    import aiosqlite  # noqa: F401
    import sqlalchemy.dialects.sqlite.aiosqlite  # noqa: F401

    get_tokenizer()  # from the vocabulary in the wheel


class Driver:
    def __init__(self, site: Site) -> None:
        # Our own engine, since Memory has no call that closes the one that it would make.
        self.engine = create_async_engine(f"sqlite+aiosqlite:///{site.folder / 'memory.db'}")
        self.loop = asyncio.Runner()

    def add(self, context: str, text: str) -> None:
        message = {"role": "assistant" if len(self.history(context)) % 2 else "user", "content": text}
        self.loop.run(self._memory(context).aput(ChatMessage(**message)))

    def head(self, context: str) -> list[dict[str, str]]:
        return list(map(_served, self.loop.run(self._memory(context).aget())))

    def history(self, context: str) -> list[dict[str, str]]:
        return list(map(_served, self.loop.run(self._memory(context).aget_all())))

    def erase(self, context: str) -> None:
        self.loop.run(self._memory(context).areset())

    def close(self) -> None:
        self.loop.run(self.engine.dispose())
        self.loop.close()

    def _memory(self, context: str) -> Any:
        return Memory.from_defaults(session_id=context, async_engine=self.engine)


def _served(message: Any) -> dict[str, str]:
    return {"role": message.role.value, "content": message.content}
