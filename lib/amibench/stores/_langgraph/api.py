"""LangGraph's sync and async APIs behind one set of plain calls."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    ExitStack,
    contextmanager,
    nullcontext,
)
from copy import copy
from functools import wraps
from typing import Any
from unittest.mock import patch


class Api:
    """The caller of a saver, a store or a graph, which hides whether their sync or async API is used."""

    def __init__(self, asynchronous: bool) -> None:
        """Choose the API. Whatever is opened through this object stays open until `close`."""
        self.asynchronous = asynchronous
        self._loop = asyncio.Runner()  # an async saver is bound to one loop, which is made on first use
        self._opened = ExitStack()
        self._opened.callback(self._loop.close)

    def call(self, target: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
        """Call a method, or its async twin such as `aget`. What an async one yields is returned as a list."""
        result = getattr(target, f"a{method}" if self.asynchronous else method)(*arguments, **keywords)
        return self.wait(_collect(result) if isinstance(result, AsyncIterator) else result)

    def make(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a factory, inside the event loop if the API is async: an async saver binds to it when made."""
        return self.wait(_call_in_loop(function, *arguments) if self.asynchronous else function(*arguments))

    def opened(self, factory: Callable[..., Any], connection: Any, kind: type, demand: str) -> Any:
        """Return what a user's factory makes of a connection.

        A context manager is entered. Anything that is not a `kind` raises a ValueError that begins with
        `demand`.
        """
        made, managers = self.make(factory, connection), (AbstractContextManager, AbstractAsyncContextManager)
        if isinstance(made, managers) and not isinstance(made, kind):
            made = self.enter(made)  # as from_conn_string gives it
        if not isinstance(made, kind):
            raise ValueError(f"{demand} on the connection, not {type(made).__name__}")
        return made

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a user's function, sync or async.

        With the async API, a sync function runs in a thread. An async saver serves sync calls only from
        outside its running loop.
        """
        if self.asynchronous and not inspect.iscoroutinefunction(function):
            return self.wait(self.wait(asyncio.to_thread(function, *arguments)))
        return self.wait(function(*arguments))

    def run_on(self, function: Callable[..., Any], graph: Any, thread_id: str) -> Any:
        """Call a scenario or a resume function. In a sync one, `graph.invoke` can run async nodes too."""
        if not self.asynchronous or inspect.iscoroutinefunction(function):
            return self.run(function, graph, thread_id)
        loop, graph = self._loop.get_loop(), copy(graph)

        def invoke(*arguments: Any, **keywords: Any) -> Any:
            return asyncio.run_coroutine_threadsafe(graph.ainvoke(*arguments, **keywords), loop).result()

        graph.invoke = invoke
        return self.run(function, graph, thread_id)

    def enter(self, manager: Any) -> Any:
        """Enter a context manager, sync or async, until `close`."""
        if not hasattr(manager, "__aenter__") or (hasattr(manager, "__enter__") and not self.asynchronous):
            return self._opened.enter_context(manager)
        entered = self.wait(manager.__aenter__())
        self._opened.callback(lambda: self.wait(manager.__aexit__(None, None, None)))
        return entered

    def wait(self, result: Any) -> Any:
        """Return a result, first running it to its end on the event loop if it is awaitable."""
        return self._loop.run(_call_in_loop(lambda: result)) if inspect.isawaitable(result) else result

    def close(self) -> None:
        """Exit every context manager that was entered, and close the event loop."""
        self._opened.close()


@contextmanager
def watched(
    target: Any,
    method: str,
    note: Callable[..., None] = lambda *_, **__: None,
    failed: Callable[[Exception], None] = lambda _: None,
) -> Iterator[None]:
    """Watch a method and its async twin for the block.

    `note` is called with each result and the call's arguments, and `failed` with each exception.
    """

    @contextmanager
    def noting_failure() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            failed(error)
            raise

    def noting(usual: Any) -> Any:
        @wraps(usual)
        def call(*arguments: Any, **keywords: Any) -> Any:
            def noted(result: Any) -> Any:
                note(result, *arguments, **keywords)
                return result

            async def awaited() -> Any:
                with noting_failure():
                    return noted(await result)

            arguments = tuple(list(one) if isinstance(one, Iterator) else one for one in arguments)
            with noting_failure():
                result = usual(*arguments, **keywords)
            return awaited() if inspect.isawaitable(result) else noted(result)

        return call if holder is target else staticmethod(call)

    holder = target if hasattr(target, "__dict__") else type(target)  # it may have only slots
    calls = {name: noting(getattr(target, name)) for name in (method, f"a{method}") if hasattr(target, name)}
    with patch.multiple(holder, **calls) if calls else nullcontext():
        yield


async def _call_in_loop(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function inside the event loop, and await its result if need be."""
    result = function(*arguments)
    return await result if inspect.isawaitable(result) else result


async def _collect(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]
