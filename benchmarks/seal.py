"""What amibench-seal adds to a turn of an agent. The sides take turns, so that all meet the same noise."""

import secrets
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph

from amibench.model.errors import Unavailable
from amibench.storage import servers
from amibench_seal import PostgresAnchor, SealedSaver, SqliteAnchor

CHECKPOINTS = 5  # in a turn
TURNS = 10  # timed in each short thread
KEPT = 12  # messages, so that only the thread grows, and not its state
MOST, MOST_GROWTH = 1.5, 1.1  # the second allows for noise

Line = tuple[str, str, str, bool]  # what, measured, target, met


def agent(saver: Any) -> Any:
    """A question, a tool call, its reply and an answer. No model is called: that would hide the cost."""

    def model(state: Any) -> Any:
        messages = state["messages"]
        if messages[-1].type == "human":
            return {"messages": [AIMessage("", tool_calls=[{"name": "look_up", "args": {}, "id": "1"}])]}
        old = [RemoveMessage(id=message.id) for message in messages[:-KEPT]]
        return {"messages": [*old, AIMessage("Your order is on its way. " * 8)]}

    def tool(state: Any) -> Any:
        return {"messages": [ToolMessage("shipped " * 25, tool_call_id="1")]}

    graph = StateGraph(MessagesState).add_node(model).add_node(tool)
    graph.add_edge(START, "model").add_edge("tool", "model")
    graph.add_conditional_edges("model", lambda state: "tool" if state["messages"][-1].tool_calls else END)
    return graph.compile(checkpointer=saver)


def turn(graph: Any, thread: str) -> float:
    start = time.perf_counter()
    graph.invoke({"messages": [("user", "Where is my order?")]}, {"configurable": {"thread_id": thread}})
    return time.perf_counter() - start


def compare(database: str, bare: Any, anchors: list[Any], small: bool) -> Iterator[Line]:
    """Short threads are timed from 75 checkpoints to 125, and in turn with them a long one from 1,000."""
    keys, shrink = [secrets.token_bytes(32)], 20 if small else 1
    graphs = {type(each).__name__: agent(SealedSaver(bare, keys=keys, anchor=each)) for each in anchors}
    graphs["bare"] = agent(bare)
    short = [f"short {number}" for number in range(1 if small else 6)]
    for side, graph in graphs.items():
        for thread, length in {**dict.fromkeys(short, 75), "long": 1000}.items():
            for _ in range(length // CHECKPOINTS // shrink):
                turn(graph, f"{database} {side} {thread}")
    seconds = defaultdict(list)
    for number, thread in enumerate(short * TURNS):
        pairs = [(side, name) for side in graphs for name in (thread, "long")]
        for side, name in pairs[:: 1 if number % 2 else -1]:
            seconds[side, name == "long"].append(turn(graphs[side], f"{database} {side} {name}"))
    ms = {key: 1000 * statistics.median(values) for key, values in seconds.items()}
    for side in list(graphs)[:-1]:
        ratio, later = (ms[side, long] / ms["bare", long] for long in (False, True))
        figures = f"{ratio:.2f} times ({ms[side, False]:.1f} ms against {ms['bare', False]:.1f} ms)"
        yield (
            f"A sealed turn on {database} with `{side}`, against a bare one",
            figures,
            str(MOST),
            ratio <= MOST,
        )
        what, growth = "That ratio at 1,000 checkpoints, over the same at 100", later / ratio
        yield what, f"{growth:.2f} times", str(MOST_GROWTH), growth <= MOST_GROWTH


def lines(small: bool) -> Iterator[Line]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        local = stack.enter_context(closing(SqliteAnchor(folder / "anchor.db")))
        file = stack.enter_context(closing(sqlite3.connect(folder / "store.db", check_same_thread=False)))
        yield from compare("SQLite", SqliteSaver(file), [local], small)
        try:
            server = stack.enter_context(servers.running("postgres"))
        except Unavailable as error:
            yield "A sealed turn on PostgreSQL", f"not measured: {error}", "", True
            return
        conninfo = f"host={server.address} user=amibench dbname=amibench"
        inner = stack.enter_context(PostgresSaver.from_conn_string(conninfo))
        inner.setup()
        shared = stack.enter_context(closing(PostgresAnchor(conninfo)))
        yield from compare("PostgreSQL", inner, [local, shared], small)
