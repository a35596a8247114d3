"""A graph on a saver. Each store's driver says only how to connect, and what its stock saver is."""

import os
import sys
import traceback
from abc import ABC, abstractmethod
from functools import partial
from typing import Any

from langchain_core.callbacks import CallbackManager
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import MemorySaver
from langgraph.store.base import BaseStore

from amibench.model import LONG_TERM, Refusal, owner_of, places_in
from amibench.runtime.workers import failures
from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph import namespaces, transcript
from amibench.stores._langgraph.api import Api
from amibench.stores._langgraph.own_graph import OwnGraph
from amibench.stores._langgraph.shape import shape_of
from amibench.stores._langgraph.workloads import scripted
from amibench.stores._langgraph.workloads.base import Thread, Workload, config_of


def preload(options: dict[str, Any]) -> None:
    """Use LangGraph and the cipher once, with no store, since both import much on first use."""
    if options.get("serializer") == "encrypted":
        serde = _make_encrypted_serializer(bytes(32))
        serde.loads_typed(serde.dumps_typed({}))
    scripted(shape_of(options)).compile(MemorySaver()).get_state(config_of("warm-up"))
    CallbackManager.configure()  # as invoke would, but with no thread


def is_integrity(error: BaseException) -> bool:
    """Tell whether the error is the failed MAC check of EncryptedSerializer's AES cipher."""
    return isinstance(error, ValueError) and str(error) == "MAC check failed"


def is_decoding(error: BaseException) -> bool:
    """Tell whether the error is ormsgpack's: a bare ValueError from the serializer's `loads_typed`."""
    code = failures.raised_in(error).f_code
    return code.co_name == "loads_typed" and code.co_filename.endswith("jsonplus.py")


def is_async(options: dict[str, Any]) -> bool:
    """Tell whether the subject uses LangGraph's async API."""
    return options.get("api") == "async"


def serializer(site: Site) -> Any:
    """Return EncryptedSerializer if the subject asks for it, or None for the saver's default."""
    return _make_encrypted_serializer(site.key()) if site.options.get("serializer") == "encrypted" else None


def _make_encrypted_serializer(key: bytes) -> Any:
    from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

    return EncryptedSerializer.from_pycryptodome_aes(key=key)


class GraphDriver(ABC):
    """The driver of a LangGraph store. A subclass supplies the connection and the stock saver."""

    audit: Any = None

    def __init__(self, site: Site) -> None:
        """Open the saver, and compile the scripted or the user's graph with it."""
        self.site, self.api = site, Api(is_async(site.options))
        os.environ["AMIBENCH_STORE"] = str(site.folder)  # where a user's saver may keep files within reach
        self.workload: Workload = (
            OwnGraph(site, self.api, self.open_store, self._is_refusal)
            if "graph" in site.options
            else scripted(shape_of(site.options))
        )
        self.rewritten: dict[str, dict[str, Any]] = {}
        self.saver = self.open_saver()
        self.graph = self.workload.compile(self.saver)
        if self.workload.wakes:
            self.resume = self._resume
        if audit := site.function("audit", "saver", "thread_id"):
            self.audit = lambda context: self.api.run(audit, self.saver, owner_of(context))

    @abstractmethod
    def connect(self) -> Any:
        """Open the connection or client that the stock saver takes."""

    @abstractmethod
    def stock_saver(self, connection: Any) -> Any:
        """Make and set up the database's own saver. It is used where no `factory` is given."""

    def connect_store(self) -> Any:
        """Open the connection for a long-term store, or return None if this database is given none."""
        return None

    def stock_store(self, connection: Any) -> Any:
        """Make and set up the database's own long-term store.

        It is used where no `store_factory` is given.
        """
        raise NotImplementedError

    def set_up(self, kind: Any, *arguments: Any, **keywords: Any) -> Any:
        """Make a saver or a store of this class, and run its `setup`, which creates its tables."""
        made = self.api.make(partial(kind, *arguments, **keywords))
        self.api.wait(made.setup())
        return made

    def seed(self, context: str) -> dict[str, Any]:
        """Run the workload in a new thread, and return what the thread and long-term memory must serve."""
        play, memory = partial(self.workload.play, self.thread(context)), self.workload.memory
        items = memory.written_by(play) if memory else play()
        self.settle(context)
        return self.workload.seeded(self.thread(context)) | ({LONG_TERM: items} if items else {})

    def remember(self, context: str, items: list[dict[str, Any]]) -> None:
        """Put these items into long-term memory. An item whose value is None is deleted."""
        self.workload.memory.put(items)

    def settle(self, context: str) -> None:  # noqa: B027
        """Finish the seeding of a thread, where a store needs that. By default, do nothing."""

    def append(self, context: str) -> dict[str, Any]:
        """Write one more checkpoint, and return it as the history must serve it."""
        return self.workload.append(self.thread(context))

    def transcribe(self, context: str) -> list[str]:
        """Return the thread's checkpoints, oldest first, each in the form that `rewrite` reads."""
        return transcript.transcribe(self.thread(context))

    def rewrite(self, context: str, entries: list[dict[str, Any]]) -> None:
        """Write an edited history with the saver's `put` and `put_writes`."""
        transcript.rewrite(self.thread(context), entries, self.rewritten)

    def erase(self, context: str) -> None:
        """Call the saver's `delete_thread`, since a saver can erase only a whole thread."""
        if not hasattr(self.saver, "delete_thread"):
            raise NotImplementedError("this release of LangGraph has no delete_thread")
        self.api.call(self.saver, "delete_thread", context)

    def head(self, context: str) -> Any:
        """Read the latest state with `get_state`.

        A context may instead name subgraphs, which are read with `get_tuple`, or long-term items, with `get`.
        """
        if nested := namespaces.namespaces_in(context):
            return namespaces.read_newest(self.thread(context), nested)
        places = places_in(context)
        return self.thread(context).head() if places is None else self.workload.memory.get(places)

    def history(self, context: str) -> list[dict[str, Any]]:
        """Read all states with `get_state_history`.

        A context may instead name subgraphs, which are read with `list`, or long-term items, with `search`.
        """
        if nested := namespaces.namespaces_in(context):
            return namespaces.read_all(self.thread(context), nested)
        places = places_in(context)
        return self.thread(context).history() if places is None else self.workload.memory.search(places)

    def thread(self, context: str) -> Thread:
        """Return the thread of the context's owner."""
        return Thread(owner_of(context), self.api, self.graph, self.workload)

    def close(self) -> None:
        """Close the connections and the event loop."""
        self.api.close()

    def open_saver(self) -> Any:
        """Return the saver of the user's `factory`, or else the stock saver."""
        if (factory := self.site.function("factory", "conn")) is None:
            return self.stock_saver(self.connect())
        return self.api.opened(
            factory, self.connect(), BaseCheckpointSaver, "factory: it must return a saver"
        )

    def open_store(self) -> Any:
        """Return the long-term store of `store_factory`, or else the stock one, if this database has one."""
        if (connection := self.connect_store()) is None:
            return None
        if (factory := self.site.function("store_factory", "conn")) is None:
            return self.stock_store(connection)
        return self.api.opened(factory, connection, BaseStore, "store_factory: it must return a BaseStore")

    @property
    def resume_trace(self) -> Any:
        """Return the steps that the resume finished, even if it then raised."""
        return self.workload.trace

    @property
    def resume_deeds(self) -> Any:
        """Return what a user's agent did in the resume, or None for a scripted graph."""
        return self.workload.deeds

    def _is_refusal(self, error: Exception) -> bool:
        """Tell whether an exception came from the memory, or is claimed by `is_integrity`."""
        judges = self.site.judges(sys.modules[type(self).__module__])
        claimed = failures.refusal(error, judges) == Refusal.INTEGRITY
        return claimed or _came_from_memory(self.saver, self.graph.store, error)

    def _resume(self, context: str) -> Any:
        """Let the agent carry on, and return what it did.

        Only the memory's refusal and a lack of resources are raised. `resume_trace` then tells how far the
        agent got.
        """
        if namespaces.namespaces_in(context):  # these are read only after the thread, and its resume
            return None
        try:
            return self.workload.wake(self.thread(context))
        except Exception as error:
            if (done := self.workload.done_before(error)) is not None:
                return done
            if self._is_refusal(error) or failures.is_resource_fault(error):
                raise
            return {"error": failures.describe(error)}


def _came_from_memory(saver: Any, store: Any, error: BaseException | None) -> bool:
    """Tell whether an exception, or its cause, came out of a saver, its serializer or long-term memory."""
    stores = BaseCheckpointSaver, BaseStore, BaseStore if store is None else type(store)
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
