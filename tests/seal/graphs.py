"""Random graphs, with all that LangGraph saves in a way of its own."""

import operator
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import Send, interrupt

STAGES = ("plain", "parallel", "send", "subgraph", "lasting subgraph", "ask", "ask twice", "message")


def extend(log, batches):
    return [*log, *(entry for batch in batches for entry in batch)]


class State(TypedDict, total=False):
    said: Annotated[list, operator.add]
    log: Annotated[list, DeltaChannel(extend, snapshot_frequency=4)]
    messages: Annotated[list, add_messages]
    last: str


class Inner(TypedDict, total=False):
    last: str


def says(word):
    return lambda state: {"said": [word], "log": [word]}


def asks(times):
    return lambda state: {"log": [interrupt(f"question {n}") for n in range(times)]}


def subgraph(checkpointer):
    graph = StateGraph(Inner).add_node("before", lambda state: {"last": state.get("last", "") + "."})
    graph.add_node("ask", lambda state: {"last": state["last"] + interrupt("inside")})
    return graph.add_edge(START, "before").add_edge("before", "ask").compile(checkpointer=checkpointer)


def build(stages):
    graph, before = StateGraph(State), START
    for number, stage in enumerate(stages):
        name = f"n{number}"
        if stage == "parallel":
            for branch in "ba":
                graph.add_node(name + branch, says(name + branch)).add_edge(before, name + branch)
            graph.add_node(name, says(name)).add_edge([name + "a", name + "b"], name)
        elif stage == "send":
            graph.add_node(name, lambda word: {"log": [word]})
            graph.add_conditional_edges(before, lambda state, to=name: [Send(to, word) for word in "xyz"])
        else:
            nodes = {
                "plain": lambda: says(name),  # noqa: B023
                "subgraph": lambda: subgraph(None),
                "lasting subgraph": lambda: subgraph(True),
                "ask": lambda: asks(1),
                "ask twice": lambda: asks(2),
                "message": lambda: lambda state: {"messages": [AIMessage("é\N{SNOWMAN}", id="same")]},
            }
            graph.add_node(name, nodes[stage]()).add_edge(before, name)
        before = name
    return graph


def shown(state):
    """All but ids and times."""
    tasks = [(task.name, [each.value for each in task.interrupts], task.result) for task in state.tasks]
    metadata = state.metadata or {}
    return state.values, state.next, tasks, metadata.get("source"), metadata.get("step")
