"""One implementation for both APIs.

The seal's logic is written as coroutines, which reach the outside only through an `Api`. `ASYNC` awaits the
inner saver's async methods. `SYNC` calls the sync ones and never suspends, so `run` needs no event loop.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


class Api:
    """The way in which a caller waits."""

    def __init__(self, is_async: bool) -> None:
        """Make the API of async callers, or that of sync ones."""
        self.is_async = is_async

    async def call(self, target: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
        """Call a method of the inner saver or store, or its async twin."""
        if not self.is_async:
            return getattr(target, method)(*arguments, **keywords)
        work = getattr(target, f"a{method}")(*arguments, **keywords)
        # SQLite cannot stop a statement: a cancelled call would wait for it, and leave its transaction open.
        return await (asyncio.shield(work) if database_of(target) == "sqlite" else work)

    async def collect(self, saver: Any, config: Any, **keywords: Any) -> list[Any]:
        """Return all that a saver lists. A listing that is left open would hold the saver's lock."""
        if self.is_async:
            return [found async for found in saver.alist(config, **keywords)]
        return list(saver.list(config, **keywords))

    async def wait_for_blocking(self, function: Callable[[], T]) -> T:
        """Run a function of a sync driver, off the event loop if there is one."""
        return await asyncio.to_thread(function) if self.is_async else function()

    async def wait_for_coroutine(self, coroutine: Coroutine[Any, Any, T], inner: Any) -> T:
        """Run a coroutine of an async driver on the event loop of the saver or store that owns it."""
        if self.is_async:
            return await asyncio.shield(coroutine)
        return asyncio.run_coroutine_threadsafe(coroutine, loop_of(inner)).result()

    async def sleep(self, seconds: float) -> None:
        """Pause the caller, without blocking the event loop of an async one."""
        if self.is_async:
            await asyncio.sleep(seconds)
        else:
            time.sleep(seconds)


SYNC, ASYNC = Api(is_async=False), Api(is_async=True)


def run(coroutine: Coroutine[Any, Any, T], inner: Any) -> T:
    """Return the result of a coroutine that was given `SYNC`."""
    loop = running_loop()
    if loop is not None and loop is loop_of(inner):
        coroutine.close()
        raise asyncio.InvalidStateError(
            f"a sync call to {type(inner).__name__} would block its own event loop: await the async method"
        )
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value
    raise RuntimeError("a sync call of the seal was suspended")


def running_loop() -> asyncio.AbstractEventLoop | None:
    """Return the event loop that runs in this OS thread, or None."""
    return asyncio._get_running_loop()


def loop_of(inner: Any) -> Any:
    """Return the event loop of an async saver or store, and None for a sync one."""
    return getattr(inner, "loop", None) or getattr(inner, "_loop", None)


def database_of(inner: Any) -> str:
    """Return the database of one of LangGraph's savers or stores, or of a subclass, and else "other"."""
    kind: Any = type(inner)
    return _find_database(kind)


@cache
def _find_database(kind: type) -> str:
    """Return the database that is named in the module of a class or of one of its bases."""
    for base in kind.__mro__:
        package, _, database, *_ = (*base.__module__.split("."), "", "")
        if package == "langgraph" and database in ("sqlite", "postgres", "mongodb", "redis", "memory"):
            return database
    return "other"
