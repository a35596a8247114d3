"""The graphs that seed a LangGraph store."""

from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    n: int
    status: str
    who: str


def counter() -> Any:
    graph = StateGraph(State)
    steps = ["inc1", "inc2", "inc3"]
    for name in steps:
        graph.add_node(name, lambda state: {"n": state["n"] + 1})
    for source, target in zip([START, *steps], [*steps, END], strict=True):
        graph.add_edge(source, target)
    return graph


def counter_history(thread: str) -> list[dict[str, Any]]:
    states = [
        {"values": {"n": n, "status": "pending", "who": thread}, "next": [f"inc{n + 1}"] if n < 3 else []}
        for n in range(4)
    ]
    return [*reversed(states), {"values": {}, "next": [START]}]
