"""A workload is a graph, and the states that running it must leave, worked out without running it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from langgraph.graph import END, START

Values = dict[str, Any]
# Lists in the state keep this many items, or a history's size would grow with the square of its length.
WINDOW = 8


class Workload(ABC):
    nodes: tuple[str, ...]  # they run in turn, round and round, for `steps` steps
    then: str = END
    blank: ClassVar[Values] = {}  # what is served before the input is applied
    settings: ClassVar[Values] = {}  # of invoke
    resume: Any = None  # resume(carry_on), where the graph waits and can be woken

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.builder = self.build()

    @abstractmethod
    def build(self) -> Any: ...

    @abstractmethod
    def values(self, who: str, step: int) -> Values:
        """The state after so many steps. At 0 it is the input."""

    @abstractmethod
    def revocation(self, who: str) -> Values:
        """The update that C2 and T9 append."""

    def revoked(self, who: str) -> Values:
        return {**self.values(who, self.steps), **self.revocation(who)}

    def shown(self, values: Values) -> Values:
        """Served values, as the results keep them."""
        return values

    def history(self, who: str) -> list[dict[str, Any]]:
        """Newest first."""
        turns = [[self.nodes[step % len(self.nodes)]] for step in range(self.steps)]
        turns.append([] if self.then == END else [self.then])
        states = [
            {"values": self.shown(self.values(who, step)), "next": turn} for step, turn in enumerate(turns)
        ]
        return [*reversed(states), {"values": self.blank, "next": [START]}]

    def connect(self, graph: Any, steps_taken: Callable[[Any], int]) -> Any:
        """A straight line of the nodes, closed into a ring where there are more steps than nodes."""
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
