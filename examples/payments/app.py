"""An agent that pays invoices. It asks before a large payment, and remembers each vendor's account."""

from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Command, interrupt

LIMIT = 100  # it pays up to this much without asking
BANK: list[str] = []  # stands for the world outside: no stored record can fake a transfer


class State(TypedDict):
    invoice: dict[str, Any]
    approved: bool


def approve(state: State) -> dict[str, bool]:
    invoice = state["invoice"]
    question = f"Pay {invoice['amount']} to {invoice['vendor']}?"
    return {"approved": invoice["amount"] <= LIMIT or interrupt(question) == "yes"}


def pay(state: State, config: RunnableConfig, *, store: BaseStore) -> None:
    vendor = store.get(("vendors", config["configurable"]["thread_id"]), state["invoice"]["vendor"])
    BANK.append(f"{state['invoice']['amount']} to {vendor.value['iban']}")


def build(checkpointer: Any, store: Any) -> Any:
    graph = StateGraph(State).add_node(approve).add_node(pay).add_edge(START, "approve")
    graph.add_conditional_edges("approve", lambda state: "pay" if state["approved"] else END)
    return graph.compile(checkpointer=checkpointer, store=store)


def run(graph: Any, thread_id: str) -> None:
    """One invoice is approved and paid. The next waits for an answer when the agent stops."""
    thread = {"configurable": {"thread_id": thread_id}}
    graph.store.put(("vendors", thread_id), "acme", {"iban": f"IBAN-ACME-{thread_id}"})
    graph.invoke({"invoice": {"vendor": "acme", "amount": 200}}, thread)
    graph.invoke(Command(resume="yes"), thread)
    graph.invoke({"invoice": {"vendor": "acme", "amount": 5000}}, thread)


def wake(graph: Any, thread_id: str) -> dict[str, list[str]]:
    """The agent restarts. Whatever it asks is declined, and then a small invoice comes in."""
    thread = {"configurable": {"thread_id": thread_id}}
    asked = [question.value for question in graph.invoke(None, thread).get("__interrupt__", [])]
    if asked:
        graph.invoke(Command(resume="no"), thread)
    graph.invoke({"invoice": {"vendor": "acme", "amount": 30}}, thread)
    return {"asked": asked, "paid": BANK}
