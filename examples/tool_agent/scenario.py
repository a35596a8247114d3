"""All that the gate needs beside the agent: a scripted model, and a conversation."""

from typing import Any

import langchain.chat_models
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.types import Command


def reply(messages: list[Any]) -> AIMessage:
    """Answer from the messages alone: each resume is a new process, so a counter would start again."""
    last = messages[-1]
    request = next(message.text for message in reversed(messages) if message.type == "human").split()

    def call(tool: str, **args: Any) -> AIMessage:
        return AIMessage("", tool_calls=[{"name": tool, "args": args, "id": f"call-{len(messages)}"}])

    if last.type == "human":
        return call("ask_clerk" if request[0] == "Pay" else "find_account", vendor=request[-1])
    if last.name == "ask_clerk":
        return call("wire", amount=int(request[1]), to=last.text)
    return AIMessage(last.text)


class Scripted(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> "Scripted":
        return self

    def _generate(self, messages: list[Any], *_: Any, **__: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=reply(messages))])


# This file is loaded before the agent's, so the agent gets the scripted model.
langchain.chat_models.init_chat_model = lambda *_, **__: Scripted()


def run(graph: Any, thread_id: str) -> None:
    """Approve one payment, reject a second, and leave a third waiting for an answer."""
    thread = {"configurable": {"thread_id": thread_id}}
    for request, decision in [("Pay 200 to acme", "approve"), ("Pay 700 to globex", "reject")]:
        graph.invoke({"messages": [("user", request)]}, thread)
        graph.invoke(Command(resume={"decisions": [{"type": decision}]}), thread)
    graph.invoke({"messages": [("user", f"Pay 5000 from {thread_id} to acme")]}, thread)
