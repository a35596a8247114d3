"""What amibench-seal adds to the work of a bare saver or store."""

import asyncio
import itertools
import random
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Any, TypedDict
from unittest import mock

import click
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
# The shortest turn must be no slower than in release 0.1, whose manual gives these ratios.
RELEASED = {"SQLite": {"SqliteAnchor": 1.42}, "PostgreSQL": {"SqliteAnchor": 1.33, "PostgresAnchor": 1.69}}
KEPT = 12  # messages of the shortest turn, so that only its thread grows, and not its state
_lengths = random.Random(0)


class Chat(MessagesState):
    """A chat's messages, and a document that no turn changes."""

    document: list[str]


def extend(messages: list[Any], batches: list[list[Any]]) -> list[Any]:
    """Return a delta channel's messages with some batches of new ones added."""
    return [*messages, *(message for batch in batches for message in batch)]


class DeltaChat(TypedDict):
    """A chat that stores only each step's new messages."""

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
    """Return the config of a thread."""
    return {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}


def turn(graph: Any, thread: str, message: str | None = None) -> None:
    """Send a message to a thread, or else a random one, and wait for the answer."""
    graph.invoke({"messages": [HumanMessage(message or text())]}, at(thread))


def shortest_turns(db: Database, small: bool) -> Iterator[Line]:
    """Time a turn of five checkpoints in a new thread, and in one that has 1,000."""
    bare, question = db.saver(), "Where is my order?"
    short, long = {}, {}
    for side, saver in db.sides(bare).items():
        graph, unsealed = agent(saver), agent(bare)
        # The bare saver fills a thread sooner, and adoption leaves the same rows in the anchor.
        for _ in range(1 if small else 200):
            turn(unsealed, f"{side} long", question)
        if side != BARE:
            saver.adopt(f"{side} long")
        short[side] = partial(turn, graph, f"{side} short", question)
        long[side] = partial(turn, graph, f"{side} long", question)
        for _ in range(1 if small else 5):
            short[side]()
            long[side]()
    queries = count_queries(db, bare, short), count_queries(db, bare, long)
    for what, work in ("The shortest turn", short), ("The shortest turn, after 1,000 checkpoints", long):
        yield from ratios(what, db, medians(work, 2 if small else 40), RELEASED[db.name])
    yield from query_lines("That turn's queries, against a new thread's", db, *queries)


def long_chats(db: Database, small: bool) -> Iterator[Line]:
    """Time turns of large states. Each thread starts with the state that so many turns would have left."""
    sides = db.sides(db.saver())
    for what, turns, size in (
        ("Turn 100", 100, 0),
        ("Turn 500", 500, 0),
        ("A turn with an unchanged 1 MB channel", 5, 750_000),
    ):
        work = {}
        messages: list[Any] = []
        for _ in range(2 if small else turns):
            messages += [HumanMessage(text()), AIMessage(text())]
        state = {"messages": messages, "document": [secrets.token_urlsafe(size)]}
        for side, saver in sides.items():
            graph = chat(Chat, saver)
            graph.update_state(at(f"{side} {what}"), state, as_node="model")
            work[side] = partial(turn, graph, f"{side} {what}", "?" * 2500)
        yield from ratios(what, db, medians(work, 2 if small else 15), MOST)
    yield from byte_lines("The bytes that those turns store", db, sides[BARE])


def byte_lines(what: str, db: Database, bare: Any) -> Iterator[Line]:
    """Yield a line for each anchor, with the bytes of its side's threads over those of the bare side's."""
    for anchor in db.anchors:
        ratio = stored_bytes(bare, anchor) / stored_bytes(bare, BARE)
        yield f"{what}: {db.name}, `{anchor}`", f"{ratio:.2f} times", "1.1", ratio <= 1.1


def stored_bytes(saver: Any, side: str) -> int:
    """Return the size of the values in one side's threads."""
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
    """Time turn 200 of a chat whose messages are a `DeltaChannel`, and count its bytes and queries."""
    bare = db.saver()
    work = {
        side: partial(turn, chat(DeltaChat, saver), f"{side} delta") for side, saver in db.sides(bare).items()
    }
    queries = []
    for turns in (2, 2) if small else (20, 172):
        for each in work.values():
            _lengths.seed(turns)  # so that each side stores messages of the same lengths
            for _ in range(turns):
                each()
        queries.append(count_queries(db, bare, work))
        work[BARE]()  # so that its thread stays as long as those whose queries were counted
    yield from ratios("Turn 200 with a `DeltaChannel`", db, medians(work, 2 if small else 15), MOST)
    yield from byte_lines("The bytes that this chat stores", db, bare)
    yield from query_lines("That turn's queries, against turn 20", db, *queries)


def query_lines(what: str, db: Database, early: dict[str, int], late: dict[str, int]) -> Iterator[Line]:
    """Yield a line for each anchor, which is met if a late turn makes no more queries than an early one."""
    for anchor in db.anchors:
        figures = f"{late[anchor]} against {early[anchor]}"
        yield f"{what}: {db.name}, `{anchor}`", figures, "no more", late[anchor] <= early[anchor]


def count_queries(db: Database, bare: Any, work: dict[str, Any]) -> dict[str, int]:
    """Run each sealed side's work once, and return how many queries it made."""
    return {anchor: _count_queries(bare, work[anchor]) for anchor in db.anchors}


def _count_queries(saver: Any, work: Any) -> int:
    """Return the number of the store's statements and the anchor's round trips during some work."""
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
    calls = [*one.call_args_list, *many.call_args_list]
    of_the_store = [call for call in calls if call.args[0].connection is saver.conn]
    return anchor.call_count + len(of_the_store) + len(statements)


def concurrent_chats(db: Database, small: bool) -> Iterator[Line]:
    """Time one turn in each of 200 chats that share an event loop and a saver."""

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


def few_items(db: Database, small: bool) -> Iterator[Line]:
    """Time the calls of a store that holds 1,000 items."""
    return item_lines(db, 50 if small else 1000, small)


def many_items(db: Database, small: bool) -> Iterator[Line]:
    """Time the calls of a store that holds 100,000 items."""
    return item_lines(db, 200 if small else 100_000, small)


# The two that take long to set up come last, so that a run that is stopped has measured the rest.
PARTS = {
    part.__name__: part
    for part in (
        shortest_turns,
        long_chats,
        delta_chats,
        concurrent_chats,
        few_items,
        many_items,
        many_threads,
    )
}
DATABASES = "sqlite", "postgres"


def lines(
    small: bool, parts: Sequence[str] = tuple(PARTS), databases: Sequence[str] = DATABASES
) -> Iterator[Line]:
    """Yield each figure as soon as it is measured. Each part gets a new database of each kind."""
    with ExitStack() as stack:
        servers: list[Any] = []
        if "sqlite" in databases:
            servers.append(None)
        if "postgres" in databases:
            try:
                servers.append(stack.enter_context(postgres()))
            except Unavailable as error:
                yield "The seal on PostgreSQL", f"not measured: {error}", "", True
        for name, server in itertools.product(parts, servers):
            with database(server) as db:
                yield from PARTS[name](db, small)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--on", type=click.Choice(DATABASES), help="Measure on this database only.")
@click.option("--small", is_flag=True, help="Only show that it runs; the figures mean little.")
def main(parts: tuple[str, ...], on: str | None, small: bool) -> None:
    """Print some parts of the section `seal` of bench.py."""
    start = time.perf_counter()
    print("| What | Measured | Target |\n|---|---|---|")
    for what, measured, target, met in lines(small, parts or tuple(PARTS), [on] if on else DATABASES):
        print(f"| {what} | {measured} | {target}{'' if met else ' (missed)'} |", flush=True)
    print(f"\nMeasured in {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
