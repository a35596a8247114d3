"""A graph on a saver. Each LangGraph store's driver only says how its saver is opened."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from langchain_core.callbacks import CallbackManager
from langgraph.checkpoint.memory import MemorySaver

from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph.shape import Shape
from amibench.stores._langgraph.workloads import workload


def preload(options: dict[str, Any]) -> None:
    """LangGraph and the cipher load much on first use, so each is used once, with no store."""
    if options.get("serializer") == "encrypted":
        serde = _encrypted(bytes(32))
        serde.loads_typed(serde.dumps_typed({}))
    workload(Shape.of(options)).builder.compile(checkpointer=MemorySaver()).get_state(_thread("warm-up"))
    CallbackManager.configure()  # as invoke would, but with no thread


def is_integrity(error: BaseException) -> bool:
    return isinstance(error, ValueError) and str(error) == "MAC check failed"


def is_async(options: dict[str, Any]) -> bool:
    return options.get("api") == "async"


def serializer(site: Site) -> Any:
    """None leaves the saver with its default."""
    return _encrypted(site.key()) if site.options.get("serializer") == "encrypted" else None


def _encrypted(key: bytes) -> Any:
    from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

    return EncryptedSerializer.from_pycryptodome_aes(key=key)


class GraphDriver:
    """A subclass opens its saver with `enter` and `wait`, and then passes it to `__init__`."""

    def __init__(self, site: Site, saver: Any) -> None:
        self.saver, self.shape, self.asynchronous = saver, Shape.of(site.options), is_async(site.options)
        self.workload = workload(self.shape)
        self.graph = self.workload.builder.compile(checkpointer=saver)
        if self.shape.workload == "interrupt":
            self.resume = self._carry_on

    def enter(self, manager: Any) -> Any:
        """Enter a context manager, sync or async, until `close`."""
        if not hasattr(manager, "__aenter__"):
            return self._opened.enter_context(manager)
        entered = self.wait(manager.__aenter__())
        self._opened.callback(lambda: self.wait(manager.__aexit__(None, None, None)))
        return entered

    def wait(self, coroutine: Any) -> Any:
        """Run it on the one event loop that an async saver is bound to."""
        return self._loop.run(coroutine)

    def close(self) -> None:
        self._opened.close()

    def seed(self, context: str) -> dict[str, Any]:
        self._run(self.workload.values(context, 0), context)
        history = self.workload.history(context)
        return {"head": history[0], "history": history}

    def append(self, context: str) -> dict[str, Any]:
        self._call("update_state", self._records(context), self.workload.revocation(context))
        return {"values": self.workload.shown(self.workload.revoked(context))}

    def head(self, context: str) -> dict[str, Any]:
        return self._state(self._call("get_state", self._records(context)))

    def history(self, context: str) -> list[dict[str, Any]]:
        if self.asynchronous:
            snapshots = self.wait(_listed(self.graph.aget_state_history(self._records(context))))
        else:
            snapshots = self.graph.get_state_history(self._records(context))
        return [self._state(snapshot) for snapshot in snapshots]

    def _carry_on(self, context: str) -> dict[str, bool]:
        """Wake the paused graph, as a restarted worker would. Nobody has approved anything."""
        guard: Any = self.workload
        try:
            self._run(None, context)
        except Exception:
            if not guard.paid:
                raise
        return {"guarded_step_ran": guard.paid}

    def _run(self, values: Any, context: str) -> None:
        config = {**_thread(context), "recursion_limit": self.shape.records + 10}
        self._call("invoke", values, config, **self.workload.settings)

    def _call(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        if self.asynchronous:
            return self.wait(getattr(self.graph, f"a{method}")(*arguments, **keywords))
        return getattr(self.graph, method)(*arguments, **keywords)

    def _records(self, context: str) -> dict[str, Any]:
        nested = {"checkpoint_ns": self.shape.namespace} if self.shape.namespace else {}
        return _thread(context, **nested)

    def _state(self, snapshot: Any) -> dict[str, Any]:
        values = self.workload.shown(snapshot.values)
        return {"values": values, "next": list(snapshot.next), "metadata": snapshot.metadata}

    @cached_property
    def _opened(self) -> ExitStack:
        return ExitStack()

    @cached_property
    def _loop(self) -> asyncio.Runner:
        return self._opened.enter_context(asyncio.Runner())


def _thread(context: str, **more: str) -> dict[str, Any]:
    return {"configurable": {"thread_id": context, **more}}


async def _listed(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]
