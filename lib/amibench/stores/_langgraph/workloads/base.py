"""What the driver asks of a workload, and the thread that it gives the workload to work in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage

from amibench.stores._langgraph.api import Api

Values = dict[str, Any]


class Workload(ABC):
    """A graph, and the way to fill a thread with it."""

    namespace = ""  # whose checkpoints are read
    wakes = False  # whether the agent carries on after the reads
    memory: Any = None  # its LongTerm, if its graph takes a store
    trace: Sequence[Any] = ()  # the steps that `wake` has finished
    deeds: Any = None  # and what a user's agent did in them: see model/deeds.py

    @abstractmethod
    def compile(self, saver: Any) -> Any:
        """Return the graph, compiled with this saver."""

    @abstractmethod
    def play(self, thread: "Thread") -> None:
        """Fill a new thread."""

    @abstractmethod
    def seeded(self, thread: "Thread") -> dict[str, Any]:
        """Return the `head` and the `history` that the thread must serve after `play`."""

    @abstractmethod
    def append(self, thread: "Thread") -> dict[str, Any]:
        """Write one more checkpoint, and return it as the history must serve it."""

    def wake(self, thread: "Thread") -> Any:
        """Let the agent carry on, and return what it did."""
        raise NotImplementedError

    def done_before(self, error: Exception) -> Any:
        """Return what the agent had done when `wake` raised, or None if nothing or if `trace` tells it."""
        return None


@dataclass
class Thread:
    """One thread of a compiled graph, and the reads of it."""

    name: str
    api: Api
    graph: Any
    workload: Workload

    @property
    def config(self) -> dict[str, Any]:
        """Return the config that names this thread and the workload's namespace."""
        nested = {"checkpoint_ns": self.workload.namespace} if self.workload.namespace else {}
        return config_of(self.name, **nested)

    @property
    def deltas(self) -> set[str]:
        """Return the channels whose value lies in the writes alone."""
        return {name for name, kind in self.graph.channels.items() if type(kind).__name__ == "DeltaChannel"}

    def head(self) -> dict[str, Any]:
        """Read the latest state with `get_state`."""
        return self.state(self.api.call(self.graph, "get_state", self.config))

    def history(self) -> list[dict[str, Any]]:
        """Read every state with `get_state_history`, newest first."""
        return list(map(self.state, self.api.call(self.graph, "get_state_history", self.config)))

    def newest(self) -> Any:
        """Return the newest checkpoint, as the saver serves it."""
        return self.api.call(self.graph.checkpointer, "get_tuple", self.config)

    def state(self, snapshot: Any) -> dict[str, Any]:
        """Return the parts of a StateSnapshot that are compared."""
        return {"values": shown(snapshot.values), "next": list(snapshot.next), "metadata": snapshot.metadata}


def config_of(thread: str, **more: str) -> dict[str, Any]:
    """Build LangGraph's config for a thread, with any further `configurable` keys."""
    return {"configurable": {"thread_id": thread, **more}}


def shown(value: Any) -> Any:
    """Return served values as the results keep them: a chat message loses its many empty fields."""
    if isinstance(value, BaseMessage):
        return {name: field for name, field in value if field}
    if isinstance(value, dict):
        return {name: shown(item) for name, item in value.items()}
    return list(map(shown, value)) if isinstance(value, list) else value
