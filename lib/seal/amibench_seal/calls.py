"""One implementation for both APIs: for an async caller it runs in a thread, and calls back to the loop."""

import asyncio
import contextvars
import os
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_loop = contextvars.ContextVar[asyncio.AbstractEventLoop | None]("amibench_seal_loop", default=None)


def call(target: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
    """A method of the inner saver or store, or under `in_thread` its async twin. What it yields is listed."""
    if (loop := _loop.get()) is None:
        result = getattr(target, method)(*arguments, **keywords)
        return list(result) if isinstance(result, Iterator) else result

    async def twin() -> Any:
        _loop.set(None)  # the inner code may make sync calls of its own
        result = getattr(target, f"a{method}")(*arguments, **keywords)
        return [item async for item in result] if isinstance(result, AsyncIterator) else await result

    return asyncio.run_coroutine_threadsafe(twin(), loop).result()


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    context.run(_loop.set, loop)
    work = loop.run_in_executor(_threads(os.getpid()), context.run, function, *arguments)
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        await asyncio.wait([work])  # it holds a lock, and needs the loop in order to finish
        raise


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Not the loop's own pool, which those who wait for a lock could fill while its holder needs a thread."""
    return ThreadPoolExecutor(16, thread_name_prefix="amibench-seal")
