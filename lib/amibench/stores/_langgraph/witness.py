"""Record what a user's agent does: the answers that it is given, its nodes and its tool calls."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any
from unittest.mock import patch

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.runnables.config import ensure_config
from langgraph.errors import GraphInterrupt

from amibench.model import canonical
from amibench.model.deeds import Caught, Run, ToolCall
from amibench.runtime.workers import failures
from amibench.runtime.workers.readable import readable
from amibench.stores._langgraph.api import watched

_QUESTION_ID = re.compile(r"[0-9a-f]{32}")


@contextmanager
def noting_answers(graph: Any, answers: list[Any]) -> Iterator[None]:
    """Collect the answers in each `Command(resume=...)`. A saver may never be handed them."""

    def noting(usual: Any) -> Any:
        @wraps(usual)
        def stream(self: Any, input: Any, *arguments: Any, **keywords: Any) -> Any:
            if type(input).__name__ == "Command" and (given := input.resume) is not None:
                by_id = (
                    isinstance(given, dict) and given and all(map(_QUESTION_ID.fullmatch, map(str, given)))
                )
                answers.extend(given.values() if by_id else [given])
            return usual(self, input, *arguments, **keywords)

        return stream

    # On the class, since the user's code may work with a copy of the graph. `invoke` goes through these.
    kind = type(graph)
    with patch.multiple(kind, stream=noting(kind.stream), astream=noting(kind.astream)):
        yield


def without_ids(value: Any) -> Any:
    """Return a value as JSON, with each chat message as what it says and calls."""
    return readable(_reduce_messages(value))


def _reduce_messages(value: Any) -> Any:
    """Reduce each chat message in a value to its type, name, content and tool calls."""
    if isinstance(value, BaseMessage):
        calls = [{"name": call["name"], "args": call["args"]} for call in getattr(value, "tool_calls", ())]
        fields = {"type": value.type, "name": value.name, "content": value.content, "tool_calls": calls}
        return {name: field for name, field in fields.items() if field}
    if isinstance(value, dict):
        return {name: _reduce_messages(item) for name, item in value.items()}
    return list(map(_reduce_messages, value)) if isinstance(value, list | tuple) else value


class Witness(BaseCallbackHandler):
    """A LangChain callback handler that records one resume."""

    run_inline = True

    def __init__(self, trace: list[Any]) -> None:
        """Begin an empty record. Finished nodes are appended to `trace`, which several resumes may share."""
        self.trace = trace  # gets each node that finishes, with its input and result, and each item read
        self.answers: list[Any] = []
        self.begun: dict[Any, list[Any]] = {}  # the nodes, by the id of their run
        self.failed: list[str] = []
        self._finished: list[str] = []
        self._asked: list[Any] = []
        self._open_calls: dict[Any, ToolCall] = {}
        self._tools: set[Any] = set()  # the runs of tools
        self._within: dict[Any, ToolCall] = {}  # the runs that a tool has begun, each with its call
        self._calls: list[ToolCall] = []
        self._items: list[list[Any]] = []  # served since a node last finished; they have no name
        self._raised: list[tuple[str, Exception]] = []  # by the memory, inside these nodes

    @contextmanager
    def watching(self, graph: Any, store: Any) -> Iterator[None]:
        """Note the answers, the long-term items served and the memory's exceptions during the block."""
        with ExitStack() as stack:
            stack.enter_context(noting_answers(graph, self.answers))
            stack.enter_context(watched(graph.checkpointer, "get_tuple", failed=self._note_failure))
            if store is not None:
                for read in ("get", "search"):
                    stack.enter_context(watched(store, read, self._note_items, self._note_failure))
            yield

    def report(self, error: Exception | None = None) -> Run:
        """Return what was seen, sorted, since nodes and tools may run side by side in any order."""
        stopped_by = failures.chain(error) if error else []
        caught = {(node, failures.describe(one)) for node, one in self._raised if one not in stopped_by}
        return {
            "answers": without_ids(self.answers),
            "calls": sorted(self._calls, key=canonical),
            "nodes": sorted(self._finished + self.failed),
            "asked": sorted(self._asked, key=canonical),
            "caught": [Caught(node=node, error=text) for node, text in sorted(caught)],
            "error": failures.describe(error) if error else None,
        }

    def _note_items(self, found: Any, *_: Any, **__: Any) -> None:
        """Note the values that the long-term store served from `get` or `search`."""
        items = found if isinstance(found, list) else [found]
        self._items.append(["", readable([getattr(item, "value", item) for item in items])])

    def _note_failure(self, error: Exception) -> None:
        """Note an exception of the memory if it was raised inside a node, which may swallow it."""
        if node := ensure_config()["metadata"].get("langgraph_node"):
            self._raised.append((node, error))

    def on_chain_start(
        self, _: Any, given: Any, *, run_id: Any, name: str = "", metadata: Any = None, **more: Any
    ) -> None:
        """Note a node or a `@task` that begins. LangChain also reports other runnables here."""
        metadata, parent = metadata or {}, more.get("parent_run_id")
        if parent in self._tools and parent in self._open_calls:
            self._within[run_id] = self._open_calls[parent]
        if name != metadata.get("langgraph_node") or name.startswith("__"):
            return
        if self.begun.get(parent, [None])[0] == name:  # a subgraph of its node's name
            return
        if parent in self._within:
            self._within[parent]["delegates"] = True
        self.begun[run_id] = [name, without_ids(given)]
        if (metadata.get("langgraph_path") or [None])[-1] is True:  # a @task, which is called like a tool
            self._open_calls[run_id] = {"name": name, "args": without_ids(given)}

    def on_chain_end(self, result: Any, *, run_id: Any, **__: Any) -> None:
        """Add a finished node to the trace, after the long-term items that were served meanwhile."""
        self._close_call(run_id)
        if run_id in self.begun:
            items, self._items = self._items, []
            self.trace += [*items, [*self.begun[run_id], without_ids(result)]]
            self._finished.append(self.begun[run_id][0])

    def on_chain_error(self, error: BaseException, *, run_id: Any, **_: Any) -> None:
        """Note how a node stopped: by asking a question, by handing off, or by failing."""
        self._close_call(run_id, error)
        if run_id not in self.begun:
            return
        if isinstance(error, GraphInterrupt):  # it passes through each node around the one that asks
            asked = without_ids([question.value for question in error.args[0]])
            self._asked += [question for question in asked if question not in self._asked]
        elif type(error).__name__ == "ParentCommand":  # a handoff
            self._finished.append(self.begun[run_id][0])
        else:
            self.failed.append(self.begun[run_id][0])

    def on_tool_start(self, tool: Any, text: str, *, run_id: Any, inputs: Any = None, **_: Any) -> None:
        """Note a tool call and its arguments."""
        self._tools.add(run_id)
        self._open_calls[run_id] = {
            "name": tool["name"],
            "args": text if inputs is None else without_ids(inputs),
        }

    def on_tool_end(self, _: Any, *, run_id: Any, **__: Any) -> None:
        """Count the tool call as made."""
        self._close_call(run_id)

    def on_tool_error(self, error: BaseException, *, run_id: Any, **_: Any) -> None:
        """Count the failed tool call as made, unless it only asked a question."""
        self._close_call(run_id, error)

    def _close_call(self, run_id: Any, error: BaseException | None = None) -> None:
        """Count a call as made, even if it failed, since it may have done its work first.

        A question is no call.
        """
        if (call := self._open_calls.pop(run_id, None)) and not isinstance(error, GraphInterrupt):
            self._calls.append(call)
