"""A graph on a saver. Each store's driver says only how to connect, and what its stock saver is."""

import os
import traceback
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import partial
from typing import Any

from langchain_core.callbacks import CallbackManager
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import MemorySaver
from langgraph.store.base import BaseStore

from amibench.runtime.workers import failures
from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph import transcript
from amibench.stores._langgraph.api import Api
from amibench.stores._langgraph.shape import shape_of
from amibench.stores._langgraph.workloads import scripted
from amibench.stores._langgraph.workloads.base import Thread, Workload, config_of
from amibench.stores._langgraph.workloads.own import OwnGraph


def preload(options: dict[str, Any]) -> None:
    """LangGraph and the cipher load much on first use, so each is used once, with no store."""
    if options.get("serializer") == "encrypted":
        serde = _encrypted(bytes(32))
        serde.loads_typed(serde.dumps_typed({}))
    scripted(shape_of(options)).compile(MemorySaver()).get_state(config_of("warm-up"))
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
    audit: Any = None

    def __init__(self, site: Site) -> None:
        self.site, self.api = site, Api(is_async(site.options))
        os.environ["AMIBENCH_STORE"] = str(site.folder)  # where a user's saver may keep files within reach
        self.workload: Workload = (
            OwnGraph(site, self.api, self.long_term_store)
            if "graph" in site.options
            else scripted(shape_of(site.options))
        )
        self.saver = self.open_saver()
        self.graph = self.workload.compile(self.saver)
        if self.workload.wakes:
            self.resume = self._resume
        if audit := site.function("audit", "saver", "thread_id"):
            self.audit = partial(self.api.run, audit, self.saver)

    @abstractmethod
    def connect(self) -> Any:
        """The storage: the connection or client that the stock saver takes."""

    @abstractmethod
    def stock_saver(self, connection: Any) -> Any:
        """The saver, set up, where no factory makes it."""

    def long_term_store(self) -> Any:
        """LangGraph's long-term memory on the same database, set up. None where it has none."""
        return None

    def set_up(self, kind: Any, *arguments: Any, **keywords: Any) -> Any:
        made = self.api.make(partial(kind, *arguments, **keywords))
        self.api.wait(made.setup())
        return made

    def seed(self, context: str) -> dict[str, Any]:
        self.workload.play(self.thread(context))
        self.settle(context)
        return self.workload.seeded(self.thread(context))

    def settle(self, context: str) -> None:  # noqa: B027
        """Follows the workload's run in a thread."""

    def append(self, context: str) -> dict[str, Any]:
        return self.workload.append(self.thread(context))

    def transcribe(self, context: str) -> list[str]:
        return transcript.transcribe(self.thread(context))

    def rewrite(self, context: str, entries: list[dict[str, Any]]) -> None:
        transcript.rewrite(self.thread(context), entries)

    def erase(self, context: str) -> None:
        """A saver can erase only a whole thread."""
        if not hasattr(self.saver, "delete_thread"):
            raise NotImplementedError("this release of LangGraph has no delete_thread")
        self.api.call(self.saver, "delete_thread", context)

    def head(self, context: str) -> dict[str, Any]:
        return self.thread(context).head()

    def history(self, context: str) -> list[dict[str, Any]]:
        return self.thread(context).history()

    def thread(self, context: str) -> Thread:
        return Thread(context, self.api, self.graph, self.workload)

    def close(self) -> None:
        self.api.close()

    def open_saver(self) -> Any:
        if (factory := self.site.function("factory", "conn")) is None:
            return self.stock_saver(self.connect())
        saver = self.api.make(factory, self.connect())
        managers = AbstractContextManager, AbstractAsyncContextManager
        if isinstance(saver, managers) and not isinstance(saver, BaseCheckpointSaver):
            saver = self.api.enter(saver)  # as from_conn_string gives it
        if not isinstance(saver, BaseCheckpointSaver):
            raise ValueError(f"factory: it must return a saver on the connection, not {type(saver).__name__}")
        return saver

    def _resume(self, context: str) -> Any:
        """Raises only the store's refusal, and only if the agent had done nothing by then."""
        try:
            return self.workload.wake(self.thread(context))
        except Exception as error:
            refused = _passed_through(self.saver, error)
            if (done := self.workload.done_before(error, refused)) is not None:
                return done
            if refused or failures.is_resource_fault(error):
                raise
            return {"error": failures.describe(error)}


def _passed_through(saver: Any, error: BaseException | None) -> bool:
    """Whether it came out of a saver, and so perhaps of its serializer, or out of long-term memory."""
    stores = BaseCheckpointSaver, BaseStore
    methods = (
        getattr(saver, prefix + name) for name in ("get_tuple", "put", "put_writes") for prefix in ("", "a")
    )
    entries = {getattr(method, "__code__", None) for method in methods}  # a decorator's frame has no `self`
    while error:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_code in entries or isinstance(frame.f_locals.get("self"), stores):
                return True
        error = error.__cause__
    return False
