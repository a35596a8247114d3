"""The counter as the one node of a parent graph. Its checkpoints lie in a namespace of their own."""

from typing import Any

from langgraph.graph import END, START, StateGraph

from amibench.stores._langgraph.shape import NESTED
from amibench.stores._langgraph.workloads.counter import CounterState, CounterWorkload


class SubgraphWorkload(CounterWorkload):
    """The counter, nested in a parent graph."""

    def build(self) -> Any:
        """Build a parent whose only node is the compiled counter."""
        parent = StateGraph(CounterState)
        # True gives it a memory that outlasts one call, in a namespace with no task id in its name.
        parent.add_node(NESTED, super().build().compile(checkpointer=True))
        parent.add_edge(START, NESTED)
        parent.add_edge(NESTED, END)
        return parent
