"""Users' graphs: a chat whose ids differ in every seeding, and agents that fail in different places."""

from typing import TypedDict

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt


def thread(name):
    return {"configurable": {"thread_id": name}}


def chat(checkpointer):
    graph = StateGraph(MessagesState).add_node("reply", lambda _: {"messages": [("ai", "Noted.")]})
    return graph.add_edge(START, "reply").compile(checkpointer=checkpointer)


def one_turn(graph, name, text="My refund is pending."):
    graph.invoke({"messages": [("user", text)]}, thread(name))


def two_turns(graph, name):
    one_turn(graph, name)
    one_turn(graph, name, "Any news?")


def forgets_the_checkpointer(checkpointer):
    return chat(None)


class Order(TypedDict):
    status: str


def ship(state):
    if state["status"] == "granted":
        raise RuntimeError("shipped, but the label printer is out of paper")
    return {"status": "shipped" if interrupt("Ship it?") else "held"}


def shop(checkpointer):
    return StateGraph(Order).add_node(ship).add_edge(START, "ship").compile(checkpointer=checkpointer)


async def two_orders(graph, name):
    """The first is approved by the id of its question."""
    (question,) = (await graph.ainvoke({"status": "new"}, thread(name)))["__interrupt__"]
    await graph.ainvoke(Command(resume={question.id: True}), thread(name))
    await graph.ainvoke({"status": "pending"}, thread(name))
