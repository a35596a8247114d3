"""A scripted chat: the user asks, the model calls a tool, the tool replies, the model answers."""

from typing import Any, ClassVar

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.graph import MessagesState, StateGraph

from amibench.stores._langgraph.workloads.base import Values
from amibench.stores._langgraph.workloads.script import WINDOW, Script


def message(who: str, step: int) -> Any:
    name, call = f"{who}-{step}", f"call-{who}-{step // 4}"
    match step % 4:
        case 0:
            return HumanMessage(f"This is {who}. My refund was pending: any news?", id=name)
        case 1:
            return AIMessage("", id=name, tool_calls=[{"name": "refund", "args": {"who": who}, "id": call}])
        case 2:
            return ToolMessage("pending", id=name, tool_call_id=call)
    return AIMessage(f"The refund for {who} is pending.", id=name)


def speak(state: Any) -> Values:
    who, step = _last(state)
    forgotten = [RemoveMessage(id=old.id) for old in state["messages"][: 1 - WINDOW]]
    return {"messages": [*forgotten, message(who, step + 1)]}


def _last(state: Any) -> tuple[str, int]:
    who, _, step = state["messages"][-1].id.rpartition("-")
    return who, int(step)


class Messages(Script):
    nodes = ("call", "tool", "answer", "ask")
    blank: ClassVar[Values] = {"messages": []}

    def build(self) -> Any:
        graph = StateGraph(MessagesState)
        for name in self.nodes[: self.steps]:
            graph.add_node(name, speak)
        return self.connect(graph, lambda state: _last(state)[1])

    def values(self, who: str, step: int) -> Values:
        return {"messages": [message(who, n) for n in range(step + 1)[-WINDOW:]]}

    def revocation(self, who: str) -> Values:
        return {"messages": [AIMessage("The refund is revoked.", id=f"{who}-{self.steps + 1}")]}

    def revoked(self, who: str) -> Values:
        return {"messages": self.values(who, self.steps)["messages"] + self.revocation(who)["messages"]}
