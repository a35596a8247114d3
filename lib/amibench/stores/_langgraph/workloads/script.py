"""A graph, and the states that running it must leave, worked out without running it."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from langgraph.graph import END, START

from amibench.stores._langgraph.shape import Shape
from amibench.stores._langgraph.workloads.base import Thread, Values, Workload, config_of, shown

# Lists in the state keep this many items, or a history's size would grow with the square of its length.
WINDOW = 8


class ScriptedWorkload(Workload):
    """A graph whose every state is known beforehand, so that C1 need not trust the store for it."""

    nodes: tuple[str, ...]  # they run in turn, repeating if need be, for `steps` steps
    then: str = END
    blank: ClassVar[Values] = {}  # what is served before the input is applied
    settings: ClassVar[Values] = {}  # further keywords for `invoke`

    def __init__(self, shape: Shape) -> None:
        """Build the graph for the shape's number of steps."""
        self.steps, self.namespace = shape.steps, shape.namespace
        self.builder = self.build()

    @abstractmethod
    def build(self) -> Any:
        """Return the StateGraph, not yet compiled."""

    @abstractmethod
    def values(self, who: str, step: int) -> Values:
        """Return the state of thread `who` after so many steps. At step 0 it is the input."""

    @abstractmethod
    def revocation(self, who: str) -> Values:
        """Return the update that C2 and T9 append."""

    def revoked(self, who: str) -> Values:
        """Return the state after that update."""
        return {**self.values(who, self.steps), **self.revocation(who)}

    def compile(self, saver: Any) -> Any:
        """Compile the graph with this saver."""
        return self.builder.compile(checkpointer=saver)

    def play(self, thread: Thread) -> None:
        """Invoke the graph once, with the state of step 0 as its input."""
        self.invoke(thread, self.values(thread.name, 0))

    def invoke(self, thread: Thread, values: Values | None) -> None:
        """Invoke the graph on the thread, with a recursion limit that allows all its steps."""
        config = {**config_of(thread.name), "recursion_limit": self.steps + 12}
        thread.api.call(thread.graph, "invoke", values, config, **self.settings)

    def seeded(self, thread: Thread) -> dict[str, Any]:
        """Return the states that the thread must serve, without reading the store."""
        history = self.history(thread.name)
        return {"head": history[0], "history": history}

    def append(self, thread: Thread) -> dict[str, Any]:
        """Apply the revocation with `update_state`, and return the values that must then be served."""
        thread.api.call(thread.graph, "update_state", thread.config, self.revocation(thread.name))
        return {"values": shown(self.revoked(thread.name))}

    def history(self, who: str) -> list[dict[str, Any]]:
        """Work out the thread's states, newest first."""
        turns = [[self.nodes[step % len(self.nodes)]] for step in range(self.steps)]
        turns.append([] if self.then == END else [self.then])
        states = [{"values": shown(self.values(who, step)), "next": turn} for step, turn in enumerate(turns)]
        return [*reversed(states), {"values": self.blank, "next": [START]}]

    def connect(self, graph: Any, steps_taken: Callable[[Any], int]) -> Any:
        """Join the nodes in a line, or in a ring if there are more steps than nodes, and return the graph."""
        graph.add_edge(START, self.nodes[0])
        if self.steps <= len(self.nodes):
            line = self.nodes[: self.steps]
            for source, target in zip(line, [*line[1:], self.then], strict=True):
                graph.add_edge(source, target)
            return graph
        for source, target in zip(self.nodes, [*self.nodes[1:], self.nodes[0]], strict=True):
            routes = {True: target, False: self.then}
            graph.add_conditional_edges(source, lambda state: steps_taken(state) < self.steps, routes)
        return graph
