"""What amibench-seal adds to the work of a bare saver or store."""

import asyncio
import random
import secrets
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, TypedDict
from unittest import mock

import psycopg
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.graph import END, START, MessagesState, StateGraph
from seal_items import item_lines
from seal_sides import BARE, Database, Line, database, medians, postgres, ratios

from amibench.model.errors import Unavailable
from amibench_seal.anchor import Session

MOST = {"SqliteAnchor": 1.5, "PostgresAnchor": 2.0}
KEPT = 12  # messages of the shortest turn, so that only its thread grows, and not its state
_lengths = random.Random(0)


class Chat(MessagesState):
    document: list[str]


def extend(messages: list[Any], batches: list[list[Any]]) -> list[Any]:
    return [*messages, *(message for batch in batches for message in batch)]


class DeltaChat(TypedDict):
    messages: Annotated[list[Any], DeltaChannel(extend)]


def text() -> str:
    """Return a message of 1 to 4 KB."""
    return secrets.token_urlsafe(_lengths.randrange(750, 3000))


def chat(state: Any, saver: Any) -> Any:
    """Return a graph that answers each message. No model is called: that would hide the cost."""
    graph = StateGraph(state).add_node("model", lambda state: {"messages": [AIMessage(text())]})
    return graph.add_edge(START, "model").compile(checkpointer=saver)


def agent(saver: Any) -> Any:
    """Return the graph of the shortest turn: a question, a tool call, its reply and an answer, all small."""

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


def at(thread: str) -> Any:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}


def turn(graph: Any, thread: str, message: str | None = None) -> None:
    graph.invoke({"messages": [HumanMessage(message or text())]}, at(thread))


def shortest_turns(db: Database, small: bool) -> Iterator[Line]:
    """Time a turn of five checkpoints in a new thread, and in one that has 1,000."""
    work = {}
    for side, saver in db.sides(db.saver()).items():
        for length, turns in ("short", 5), ("long", 200):
            work[side, length] = partial(turn, agent(saver), f"{side} {length}", "Where is my order?")
            for _ in range(1 if small else turns):
                work[side, length]()
    seconds = medians(work, 2 if small else 40)
    for length, what in (
        ("short", "The shortest turn"),
        ("long", "The shortest turn, after 1,000 checkpoints"),
    ):
        yield from ratios(
            what, db, {side: each for (side, kind), each in seconds.items() if kind == length}, MOST
        )


def long_chats(db: Database, small: bool) -> Iterator[Line]:
    """Time turns of large states. Each thread starts with the state that so many turns would have left."""
    sides = db.sides(db.saver())
    for what, turns, size in (
        ("Turn 100", 100, 0),
        ("Turn 500", 500, 0),
        ("A turn with an unchanged 1 MB channel", 5, 750_000),
    ):
        work = {}
        messages = [kind(text()) for _ in range(2 if small else turns) for kind in (HumanMessage, AIMessage)]
        state = {"messages": messages, "document": [secrets.token_urlsafe(size)]}
        for side, saver in sides.items():
            graph = chat(Chat, saver)
            graph.update_state(at(f"{side} {what}"), state, as_node="model")
            work[side] = partial(turn, graph, f"{side} {what}", "?" * 2500)
        yield from ratios(what, db, medians(work, 2 if small else 15), MOST)
    ratio = stored_bytes(sides[BARE], "SqliteAnchor") / stored_bytes(sides[BARE], BARE)
    yield f"The bytes that those turns store: {db.name}", f"{ratio:.2f} times", "1.1", ratio <= 1.1


def stored_bytes(saver: Any, side: str) -> int:
    columns = {"checkpoints": "length(checkpoint) + length(metadata)", "writes": "length(value)"}
    if isinstance(saver.conn, psycopg.Connection):
        columns = {
            "checkpoints": "length(checkpoint::text) + length(metadata::text)",
            **dict.fromkeys(("checkpoint_blobs", "checkpoint_writes"), "length(blob)"),
        }
    sums = [
        f"(SELECT sum({size}) FROM {table} WHERE thread_id LIKE '{side} %')"
        for table, size in columns.items()
    ]
    row = saver.conn.execute(f"SELECT {' + '.join(sums)} AS size").fetchone()
    return int(row["size"] if isinstance(row, dict) else row[0])


def delta_chats(db: Database, small: bool) -> Iterator[Line]:
    bare = db.saver()
    work = {side: partial(turn, chat(DeltaChat, saver), side) for side, saver in db.sides(bare).items()}
    queries = []
    for turns in (2, 2) if small else (20, 172):
        for each in work.values():
            for _ in range(turns):
                each()
        queries.append(count_queries(bare, work["SqliteAnchor"]))
    yield from ratios("Turn 200 with a `DeltaChannel`", db, medians(work, 2 if small else 15), MOST)
    what = f"That turn's queries of the store and the anchor, against turn 20: {db.name}"
    yield what, f"{queries[1]} against {queries[0]}", "no more", queries[1] <= queries[0]


def count_queries(saver: Any, work: Any) -> int:
    statements: list[str] = []
    with (
        mock.patch.object(Session, "_use_now", autospec=True, side_effect=Session._use_now) as anchor,
        mock.patch.object(
            psycopg.Cursor, "execute", autospec=True, side_effect=psycopg.Cursor.execute
        ) as one,
        mock.patch.object(
            psycopg.Cursor, "executemany", autospec=True, side_effect=psycopg.Cursor.executemany
        ) as many,
    ):
        trace = getattr(saver.conn, "set_trace_callback", lambda _: None)
        trace(statements.append)
        work()
        trace(None)
    return anchor.call_count + one.call_count + many.call_count + len(statements)


def concurrent_chats(db: Database, small: bool) -> Iterator[Line]:
    async def talk(side: str, graph: Any) -> None:
        threads = [at(f"{side} {number}") for number in range(4 if small else 200)]
        await asyncio.gather(*(graph.ainvoke({"messages": [HumanMessage(text())]}, each) for each in threads))

    with asyncio.Runner() as runner:
        opened = db.async_saver()
        graphs = {
            side: chat(Chat, saver) for side, saver in db.sides(runner.run(opened.__aenter__())).items()
        }
        work = {side: partial(lambda side: runner.run(talk(side, graphs[side])), side) for side in graphs}
        seconds = medians(work, 1 if small else 3)
        runner.run(opened.__aexit__(None, None, None))
    yield from ratios("A turn in each of 200 concurrent async chats", db, seconds, 1.5)


def many_threads(db: Database, small: bool) -> Iterator[Line]:
    """Time `verify` and `list(None, limit=10)` among 10,000 threads, each with a question and its answer."""
    bare = db.saver()
    if not db.conninfo:
        bare.conn.execute("PRAGMA synchronous=OFF")
    names = [f"thread {number}" for number in range(20 if small else 10_000)]
    for name in names:
        question, answer = HumanMessage(text()), AIMessage(text())
        versions = {"messages": "1"}
        checkpoint = {
            **empty_checkpoint(),
            "v": 4,
            "channel_values": {"messages": [question]},
            "channel_versions": versions,
        }
        config = bare.put(at(name), checkpoint, {"source": "loop", "step": 0}, versions)
        bare.put_writes(config, [("messages", [answer])], "task")
    sides = db.adopted_sides(bare)

    def verify(saver: Any) -> None:
        if problems := saver.verify():
            raise problems[0]

    work: dict[str, Any] = {anchor: partial(verify, sides[anchor]) for anchor in db.anchors}
    work[BARE] = lambda: [len(list(bare.list(at(name)))) for name in names]
    yield from ratios("`verify` of 10,000 threads, against reading them bare", db, medians(work, 1), 2)
    work = {
        side: partial(lambda saver: list(saver.list(None, limit=10)), saver) for side, saver in sides.items()
    }
    yield from ratios("`list(None, limit=10)` among them", db, medians(work, 5), None)


PARTS = shortest_turns, long_chats, delta_chats, concurrent_chats, many_threads


def lines(small: bool) -> Iterator[Line]:
    yield from _lines_on(None, small)
    try:
        with postgres() as server:
            yield from _lines_on(server, small)
    except Unavailable as error:
        yield "The seal on PostgreSQL", f"not measured: {error}", "", True


def _lines_on(server: Any, small: bool) -> Iterator[Line]:
    for part in PARTS:
        with database(server) as db:
            yield from part(db, small)
    for count in (50,) if small else (1000, 100_000):
        with database(server) as db:
            yield from item_lines(db, count, small)
