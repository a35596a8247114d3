"""The method's own graph: START, inc1, inc2, inc3, END. Each node adds 1 to `n`."""

from typing import Any, TypedDict

from langgraph.graph import StateGraph

from amibench.stores._langgraph.workloads.base import Values
from amibench.stores._langgraph.workloads.script import Script


class State(TypedDict):
    n: int
    status: str
    who: str


def increment(state: State) -> Values:
    return {"n": state["n"] + 1}


class Counter(Script):
    nodes = ("inc1", "inc2", "inc3")

    def build(self) -> Any:
        graph = StateGraph(State)
        for name in self.nodes:
            graph.add_node(name, increment)
        return self.connect(graph, lambda state: state["n"])

    def values(self, who: str, step: int) -> Values:
        return {"n": step, "status": "pending", "who": who}

    def revocation(self, who: str) -> Values:
        return {"status": "revoked"}
