"""A scripted chat: the user asks, the model calls a tool, the tool replies, the model answers."""

from typing import Any, ClassVar

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.graph import MessagesState, StateGraph

from amibench.stores._langgraph.workloads.base import Values
from amibench.stores._langgraph.workloads.script import WINDOW, ScriptedWorkload


def message(who: str, step: int) -> Any:
    """Return the chat's message for a step. Its id holds the thread's name and the step."""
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
    """Append the next message, and remove those that fall out of the window."""
    who, step = _parse_last_id(state)
    forgotten = [RemoveMessage(id=old.id) for old in state["messages"][: 1 - WINDOW]]
    return {"messages": [*forgotten, message(who, step + 1)]}


def _parse_last_id(state: Any) -> tuple[str, int]:
    """Return the thread's name and the step, from the last message's id."""
    who, _, step = state["messages"][-1].id.rpartition("-")
    return who, int(step)


class MessagesWorkload(ScriptedWorkload):
    """Four nodes that each add one message."""

    nodes = ("call", "tool", "answer", "ask")
    blank: ClassVar[Values] = {"messages": []}

    def build(self) -> Any:
        """Build the graph on LangGraph's MessagesState."""
        graph = StateGraph(MessagesState)
        for name in self.nodes[: self.steps]:
            graph.add_node(name, speak)
        return self.connect(graph, lambda state: _parse_last_id(state)[1])

    def values(self, who: str, step: int) -> Values:
        """Return the last messages up to this step."""
        return {"messages": [message(who, n) for n in range(step + 1)[-WINDOW:]]}

    def revocation(self, who: str) -> Values:
        """Return the update that appends a message that says `revoked`."""
        return {"messages": [AIMessage("The refund is revoked.", id=f"{who}-{self.steps + 1}")]}

    def revoked(self, who: str) -> Values:
        """Return the last state with that message appended."""
        return {"messages": self.values(who, self.steps)["messages"] + self.revocation(who)["messages"]}
