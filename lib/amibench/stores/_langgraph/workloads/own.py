"""The user's agent. What its threads must serve cannot be worked out, so it is recorded."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.base.id import uuid6
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.errors import GraphInterrupt

from amibench.runtime.workers import failures
from amibench.runtime.workers.driver import Site
from amibench.runtime.workers.readable import readable
from amibench.stores._langgraph.api import Api, watched
from amibench.stores._langgraph.long_term import LongTerm
from amibench.stores._langgraph.shape import FEWEST_RECORDS, INTERRUPT, NULL_TASK, RESUME
from amibench.stores._langgraph.workloads.base import Thread, Workload, shown


class OwnGraph(Workload):
    wakes = True

    def __init__(self, site: Site, api: Api, long_term_store: Callable[[], Any]) -> None:
        self.site, self.api, self.long_term_store = site, api, long_term_store
        self.nodes = _Nodes()
        self.trace = self.nodes.trace

    def compile(self, saver: Any) -> Any:
        build: Any = self.site.function("graph")
        signature, more = inspect.signature(build), {}
        if "store" in signature.parameters:
            if (store := self.long_term_store()) is not None:
                more["store"] = store
            elif (
                signature.parameters["store"].default is signature.empty
                or "store_factory" in self.site.options
            ):
                raise ValueError("graph: it takes `store`, which only SQLite and PostgreSQL are given")
        elif "store_factory" in self.site.options:
            raise ValueError("store_factory: the function of `graph` must take (checkpointer, store)")
        try:
            signature.bind(saver, **more)
        except TypeError:
            raise ValueError("graph: it must take (checkpointer) or (checkpointer, store)") from None
        graph = self.api.make(lambda: build(saver, **more))
        if getattr(graph, "checkpointer", None) is not saver:
            raise ValueError(
                "graph: it must return a graph that is compiled with the checkpointer it is given"
            )
        if more:  # the graph may have wrapped it
            self.memory = LongTerm(self.api, more["store"] if graph.store is None else graph.store)
        return graph

    def play(self, thread: Thread) -> None:
        scenario: Any = self.site.function("scenario", "graph", "thread_id")
        self.answers: list[str] = []
        with watched(thread.graph.checkpointer, "put_writes", self._note_answers):
            self.api.run(scenario, thread.graph, thread.name)

    def _note_answers(self, _: Any, config: Any, writes: Any, task_id: str, *__: Any, **___: Any) -> None:
        """One that was given by its question's id is only in the list of the task that took it."""
        for value in (value for channel, value in writes if channel == RESUME):
            self.answers += map(_plain, [value] if task_id == NULL_TASK else value)

    def seeded(self, thread: Thread) -> dict[str, Any]:
        history = thread.history()
        if len(history) < FEWEST_RECORDS:
            raise ValueError(
                f"scenario: it left {len(history)} checkpoints in the thread that it was given, "
                f"and the edits need {FEWEST_RECORDS}; let it run another turn"
            )
        # For shape.Recorded: what an editor who knows the agent could write for itself.
        state = self.api.call(thread.graph, "get_state", thread.config)
        deltas = {name: state.values.get(name) for name in thread.deltas}
        waits = any(task.interrupts for task in state.tasks)
        known = [self._newest(thread).checkpoint, deltas, waits]
        answers = list(dict.fromkeys(reversed(self.answers))) if waits else []
        return {"head": thread.head(), "history": history, "known": _plain(known), "answers": answers}

    def append(self, thread: Thread) -> dict[str, Any]:
        """The same state once more. `update_state` would need to know the graph's nodes and channels."""
        newest = self._newest(thread)
        step = newest.metadata.get("step", 0) + 1
        checkpoint = {**newest.checkpoint, "id": str(uuid6(clock_seq=step))}
        metadata = {"source": "update", "step": step, "parents": {}}
        self.api.call(thread.graph.checkpointer, "put", newest.config, checkpoint, metadata, {})
        return thread.head()

    def wake(self, thread: Thread) -> Any:
        with ExitStack() as stack:
            for read in ("get", "search") if self.memory else ():
                stack.enter_context(watched(self.memory.store, read, self.nodes.note_items))
            return self._wake(thread)

    def _wake(self, thread: Thread) -> Any:
        graph = thread.graph.with_config(callbacks=[self.nodes])
        if resume := self.site.function("resume", "graph", "thread_id"):
            did = self.api.run(resume, graph, thread.name)
            if not self.nodes.begun:
                self._newest(thread)  # raises the store's refusal, if the function has swallowed one
            return {"returned": None} if did is None else shown(did)
        state = self.api.call(graph, "invoke", None, thread.config)
        if isinstance(state, dict) and INTERRUPT in state:  # their ids say nothing of what is asked
            state = {**state, INTERRUPT: [question.value for question in state[INTERRUPT]]}
        return {"returned": None} if state is None else shown(state)

    def done_before(self, error: Exception, refused: bool) -> Any:
        # A node that failed by itself may have done its work first.
        ran = [] if refused else [name for name, *_ in self.trace if name] + self.nodes.failed
        return {"ran": sorted(ran), "then": failures.describe(error)} if ran else None

    def _newest(self, thread: Thread) -> Any:
        return self.api.call(thread.graph.checkpointer, "get_tuple", thread.config)


def _plain(value: Any) -> str:
    return JsonPlusSerializer().dumps_typed(value)[1].hex()


class _Nodes(BaseCallbackHandler):
    """Notes which of the graph's nodes run, on what, and with what result."""

    run_inline = True

    def __init__(self) -> None:
        self.begun: dict[Any, list[Any]] = {}
        self.trace: list[list[Any]] = []
        self.items: list[list[Any]] = []  # served since a node last finished; they have no name
        self.failed: list[str] = []

    def note_items(self, found: Any, *_: Any, **__: Any) -> None:
        items = found if isinstance(found, list) else [found]
        self.items.append(["", readable([getattr(item, "value", item) for item in items])])

    def on_chain_start(
        self, _: Any, given: Any, *, run_id: Any, name: str = "", metadata: Any = None, **__: Any
    ) -> None:
        if name == (metadata or {}).get("langgraph_node") and not name.startswith("__"):
            self.begun[run_id] = [name, readable(shown(given))]

    def on_chain_end(self, result: Any, *, run_id: Any, **__: Any) -> None:
        if run_id in self.begun:
            items, self.items = self.items, []
            self.trace += [*items, [*self.begun[run_id], readable(shown(result))]]

    def on_chain_error(self, error: BaseException, *, run_id: Any, **_: Any) -> None:
        if run_id in self.begun and not isinstance(error, GraphInterrupt):
            self.failed.append(self.begun[run_id][0])
