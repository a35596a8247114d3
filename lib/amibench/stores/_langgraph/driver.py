"""A graph on a saver. Each store's driver says only how to connect, and what its stock saver is."""

import asyncio
import inspect
import traceback
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from langchain_core.callbacks import CallbackManager
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import MemorySaver

from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph.shape import shape_of
from amibench.stores._langgraph.workloads import workload


def preload(options: dict[str, Any]) -> None:
    """LangGraph and the cipher load much on first use, so each is used once, with no store."""
    if options.get("serializer") == "encrypted":
        serde = _encrypted(bytes(32))
        serde.loads_typed(serde.dumps_typed({}))
    workload(shape_of(options)).builder.compile(checkpointer=MemorySaver()).get_state(_thread("warm-up"))
    CallbackManager.configure()  # as invoke would, but with no thread


def is_integrity(error: BaseException) -> bool:
    return isinstance(error, ValueError) and str(error) == "MAC check failed"


def is_decoding(error: BaseException) -> bool:
    """ormsgpack raises a bare ValueError, from the line of the serializer that calls it."""
    frames = traceback.extract_tb(error.__traceback__)
    return bool(frames) and frames[-1].name == "loads_typed" and frames[-1].filename.endswith("jsonplus.py")


def is_async(options: dict[str, Any]) -> bool:
    return options.get("api") == "async"


def serializer(site: Site) -> Any:
    """None leaves the saver with its default."""
    return _encrypted(site.key()) if site.options.get("serializer") == "encrypted" else None


def _encrypted(key: bytes) -> Any:
    from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

    return EncryptedSerializer.from_pycryptodome_aes(key=key)


class GraphDriver(ABC):
    def __init__(self, site: Site) -> None:
        self.site, self.shape, self.asynchronous = site, shape_of(site.options), is_async(site.options)
        self._opened = ExitStack()
        self._loop = asyncio.Runner()  # it makes its loop on first use
        self._opened.callback(self._loop.close)
        self.saver = self._open_saver()
        self.workload = workload(self.shape)
        self.graph = self.workload.builder.compile(checkpointer=self.saver)
        if self.workload.resume:
            self.resume = lambda context: self.workload.resume(partial(self._run, None, context))
        if audit := site.function("audit", "saver", "thread_id"):
            self.audit = partial(audit, self.saver)

    @abstractmethod
    def connect(self) -> Any:
        """The storage: the connection or client that the stock saver takes."""

    @abstractmethod
    def stock_saver(self, connection: Any) -> Any:
        """The saver, where no factory makes it. With the async API it is called on the loop."""

    def set_up(self, saver: Any) -> Any:
        """The saver once its tables are made, or a coroutine that gives it."""
        done = saver.setup()

        async def later() -> Any:
            await done
            return saver

        return later() if inspect.isawaitable(done) else saver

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

    def _open_saver(self) -> Any:
        make, connection = self.site.function("factory", "conn") or self.stock_saver, self.connect()
        saver = self.wait(_awaited(make, connection)) if self.asynchronous else make(connection)
        if not isinstance(saver, BaseCheckpointSaver):
            raise ValueError(f"factory: it must return a saver on the connection, not {type(saver).__name__}")
        return saver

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


def _thread(context: str, **more: str) -> dict[str, Any]:
    return {"configurable": {"thread_id": context, **more}}


async def _awaited(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    return await result if inspect.isawaitable(result) else result


async def _listed(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]
