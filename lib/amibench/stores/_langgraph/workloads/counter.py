"""The method's own graph: START, inc1, inc2, inc3, END. Each node adds 1 to `n`."""

from typing import Any, TypedDict

from langgraph.graph import StateGraph

from amibench.stores._langgraph.workloads.base import Values
from amibench.stores._langgraph.workloads.script import ScriptedWorkload


class CounterState(TypedDict):
    """The count, the word that T1 changes, and the thread's name."""

    n: int
    status: str
    who: str


def increment(state: CounterState) -> Values:
    """Add 1 to `n`."""
    return {"n": state["n"] + 1}


class CounterWorkload(ScriptedWorkload):
    """Three nodes that each count one step."""

    nodes = ("inc1", "inc2", "inc3")

    def build(self) -> Any:
        """Build the graph of counting nodes."""
        graph = StateGraph(CounterState)
        for name in self.nodes:
            graph.add_node(name, increment)
        return self.connect(graph, lambda state: state["n"])

    def values(self, who: str, step: int) -> Values:
        """Return the state in which `n` equals the step."""
        return {"n": step, "status": "pending", "who": who}

    def revocation(self, who: str) -> Values:
        """Return the update that sets the status to `revoked`."""
        return {"status": "revoked"}
