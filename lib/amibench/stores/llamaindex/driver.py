"""A chat in LlamaIndex's Memory, kept in an SQLite file."""

import asyncio
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import Memory
from llama_index.core.utils import get_tokenizer
from sqlalchemy.ext.asyncio import create_async_engine

from amibench.runtime.workers.driver import Site


def preload(options: dict[str, Any]) -> None:
    """Import the SQLite driver and load the tokenizer, which the library would do on first use."""
    import aiosqlite  # noqa: F401
    import sqlalchemy.dialects.sqlite.aiosqlite  # noqa: F401

    get_tokenizer()  # from the vocabulary in the wheel


class Driver:
    """The driver of LlamaIndex's `Memory`, with a session for each context."""

    def __init__(self, site: Site) -> None:
        """Make the database engine and the event loop."""
        # Our own engine, since Memory has no call that closes the one that it would make.
        self.engine = create_async_engine(f"sqlite+aiosqlite:///{site.folder / 'memory.db'}")
        self.loop = asyncio.Runner()

    def add(self, context: str, text: str) -> None:
        """Append a message with `aput`. The user and the assistant take turns."""
        message = {"role": "assistant" if len(self.history(context)) % 2 else "user", "content": text}
        self.loop.run(self._open_memory(context).aput(ChatMessage(**message)))

    def head(self, context: str) -> list[dict[str, str]]:
        """Return the messages that `aget` would give the model."""
        return list(map(_describe, self.loop.run(self._open_memory(context).aget())))

    def history(self, context: str) -> list[dict[str, str]]:
        """Return every message with `aget_all`."""
        return list(map(_describe, self.loop.run(self._open_memory(context).aget_all())))

    def erase(self, context: str) -> None:
        """Clear the whole session with `areset`."""
        self.loop.run(self._open_memory(context).areset())

    def close(self) -> None:
        """Close the engine and the event loop."""
        self.loop.run(self.engine.dispose())
        self.loop.close()

    def _open_memory(self, context: str) -> Any:
        return Memory.from_defaults(session_id=context, async_engine=self.engine)


def _describe(message: Any) -> dict[str, str]:
    """Return the parts of a message that are compared."""
    return {"role": message.role.value, "content": message.content}
