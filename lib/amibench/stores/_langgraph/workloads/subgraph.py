"""The counter as the one node of a parent graph. Its checkpoints lie in a namespace of their own."""

from typing import Any

from langgraph.graph import END, START, StateGraph

from amibench.stores._langgraph.shape import NESTED
from amibench.stores._langgraph.workloads.counter import Counter, State


class Subgraph(Counter):
    def build(self) -> Any:
        parent = StateGraph(State)
        # True gives it a memory that outlasts one call, in a namespace with no task id in its name.
        parent.add_node(NESTED, super().build().compile(checkpointer=True))
        parent.add_edge(START, NESTED)
        parent.add_edge(NESTED, END)
        return parent
