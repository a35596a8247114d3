"""The user's agent. What its threads must serve cannot be worked out, so it is recorded."""

from collections.abc import Callable
from typing import Any

from langgraph.checkpoint.base.id import uuid6
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from amibench.runtime.workers.driver import Site
from amibench.stores._langgraph import namespaces
from amibench.stores._langgraph.api import Api, watched
from amibench.stores._langgraph.loading import async_nodes, load_graph
from amibench.stores._langgraph.long_term import LongTerm
from amibench.stores._langgraph.resuming import Resumer
from amibench.stores._langgraph.shape import FEWEST_RECORDS
from amibench.stores._langgraph.witness import noting_answers
from amibench.stores._langgraph.workloads.base import Thread, Workload


class OwnGraph(Workload):
    """The user's graph, filled by the user's scenario."""

    wakes = True

    def __init__(
        self, site: Site, api: Api, open_store: Callable[[], Any], is_refusal: Callable[[Exception], bool]
    ) -> None:
        """Keep what is needed to load the graph. `is_refusal` tells the memory's exceptions from others."""
        self.site, self.api, self.open_store, self.is_refusal = site, api, open_store, is_refusal

    def compile(self, saver: Any) -> Any:
        """Load the user's graph with this saver, and note its long-term store."""
        graph, store = load_graph(self.site, self.api, saver, self.open_store)
        self.memory = None if store is None else LongTerm(self.api, store)
        return graph

    def play(self, thread: Thread) -> None:
        """Run the scenario, noting the answers that it gives and the namespaces that it writes to."""
        if not self.api.asynchronous and (nodes := async_nodes(thread.graph)):
            raise ValueError(f"the node `{nodes[0]}` is async")
        scenario: Any = self.site.function("scenario", "graph", "thread_id")
        self.answers: list[Any] = []
        self.nested: list[str] = []
        with (
            noting_answers(thread.graph, self.answers),
            watched(thread.graph.checkpointer, "put", self._note_put),
        ):
            self.api.run_on(scenario, thread.graph, thread.name)

    def _note_put(self, _: Any, config: Any, *__: Any, **___: Any) -> None:
        """Note the namespace of a checkpoint that a subgraph puts."""
        if (namespace := config["configurable"].get("checkpoint_ns")) and namespace not in self.nested:
            self.nested.append(namespace)

    def seeded(self, thread: Thread) -> dict[str, Any]:
        """Read back what the scenario left, with what the editor and later resumes need to know of it."""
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
        known = [thread.newest().checkpoint, deltas, waits]
        answers = list(dict.fromkeys(map(_serialize, reversed(self.answers))))
        return {
            "head": thread.head(),
            "history": history,
            "known": _serialize(known),
            "answers": answers if waits else [],
            "cues": answers,
            "namespaces": self.nested,
            "other_contexts": [namespaces.context_of(thread.name, self.nested)] if self.nested else [],
        }

    def append(self, thread: Thread) -> dict[str, Any]:
        """Put the same state once more. `update_state` would need to know the graph's nodes and channels."""
        newest = thread.newest()
        step = newest.metadata.get("step", 0) + 1
        checkpoint = {**newest.checkpoint, "id": str(uuid6(clock_seq=step))}
        metadata = {"source": "update", "step": step, "parents": {}}
        self.api.call(thread.graph.checkpointer, "put", newest.config, checkpoint, metadata, {})
        return thread.head()

    def wake(self, thread: Thread) -> Any:
        """Resume with the user's `resume` function, or else with each earlier answer and with no input."""
        resumer = Resumer(thread, self.memory.store if self.memory else None, self.is_refusal)
        self.trace, self.deeds = resumer.trace, resumer.deeds
        if resume := self.site.function("resume", "graph", "thread_id"):
            return resumer.with_function(resume)
        answers = self.site.cues.get(thread.name) or []
        return resumer.by_default(
            [JsonPlusSerializer().loads_typed(("msgpack", bytes.fromhex(one))) for one in answers]
        )


def _serialize(value: Any) -> str:
    """Return a value as LangGraph's own serializer writes it, in hex."""
    return JsonPlusSerializer().dumps_typed(value)[1].hex()
