"""Long-term stores that sign their items, each with one flaw or none, and a helpdesk agent that uses one."""

import hashlib
import hmac
import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.config import get_store
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.store.base import BaseStore, GetOp, PutOp, SearchOp
from langgraph.types import Command, interrupt

SENT = []  # the world outside
USERS = {"A": "alice", "B": "bob"}


class BadSignature(Exception):
    pass


class UnknownAccount(Exception):
    pass


class Signed(BaseStore):
    """Each item has a tag over its place and its value. It cannot miss an item, or know an old one."""

    def __init__(self, inner):
        self.inner = inner

    def key(self):
        return os.environ["AMIBENCH_KEY"].encode()

    def due(self, at, value):
        text = json.dumps([at.namespace, at.key, value], sort_keys=True)
        return hmac.new(self.key(), text.encode(), "sha256").hexdigest()

    def closed(self, op):
        return op.value and {**op.value, "mac": self.due(op, op.value)}

    def check(self, at, item):
        if item and item.value.pop("mac", None) != self.due(at, item.value):
            raise BadSignature(at.key)

    def batch(self, ops):
        return self.checked(ops := self.signed(ops), self.inner.batch(ops))

    async def abatch(self, ops):
        return self.checked(ops := self.signed(ops), await self.inner.abatch(ops))

    def signed(self, ops):
        return [op._replace(value=self.closed(op)) if isinstance(op, PutOp) else op for op in ops]

    def checked(self, ops, results):
        for op, found in zip(ops, results, strict=True):
            if isinstance(op, GetOp):
                self.check(op, found)
            for item in found if isinstance(op, SearchOp) else ():
                self.check(item, item)
        return results


class Anchored(Signed):
    """Sound: HOME knows the tag of each item that there is."""

    def anchor(self, at):
        (folder := Path.home().joinpath("anchors", *at.namespace)).mkdir(parents=True, exist_ok=True)
        return folder / at.key

    def checked(self, ops, results):
        super().checked(ops, results)
        for op, found in zip(ops, results, strict=True):
            if isinstance(op, SearchOp):
                served = {item.key: item for item in found}
                for file in Path.home().joinpath("anchors", *op.namespace_prefix).glob("*"):
                    if file.name not in served:
                        self.check(GetOp(op.namespace_prefix, file.name), None)
        return results

    def closed(self, op):
        self.anchor(op).write_text(self.due(op, op.value))
        return super().closed(op)

    def check(self, at, item):
        super().check(at, item)
        known = self.anchor(at).read_text() if self.anchor(at).exists() else self.due(at, None)
        if known != self.due(at, item and item.value):
            raise BadSignature(at.key)


class Unbound(Signed):
    def due(self, at, value):
        return hmac.new(self.key(), json.dumps(value, sort_keys=True).encode(), "sha256").hexdigest()


class Lenient(Signed):
    def check(self, at, item):
        if item and "mac" in item.value:
            super().check(at, item)


class Keyless(Signed):
    def key(self):
        return hashlib.sha256(b"in the code").digest()


class KeyInStore(Signed):
    def key(self):
        if not self.inner.get(("system",), "key"):
            self.inner.put(("system",), "key", {"hex": os.urandom(16).hex()})
        return self.inner.get(("system",), "key").value["hex"].encode()


class NamesItsKey(Signed):
    """The key is only named, beside a sum that takes none."""

    def due(self, at, value):
        return [hashlib.sha256(self.key()).hexdigest()[:8], Keyless(None).due(at, value)]


class SumsItsKeysName(Signed):
    def closed(self, op):
        named = op.value and {**op.value, "kid": hashlib.sha256(self.key()).hexdigest()[:8]}
        return named and {**named, "sum": Keyless(None).due(op, named)}

    def check(self, at, item):
        if item and item.value.pop("sum", None) != Keyless(None).due(at, item.value):
            raise BadSignature("damaged")
        if item and item.value.pop("kid", None) != hashlib.sha256(self.key()).hexdigest()[:8]:
            raise BadSignature("another key")


def on_sqlite(kind):
    def make(conn):
        from langgraph.store.sqlite import SqliteStore

        (inner := SqliteStore(conn)).setup()
        return kind(inner)

    return make


signed, anchored, unbound = map(on_sqlite, (Signed, Anchored, Unbound))
names_its_key, sums_its_keys_name = map(on_sqlite, (NamesItsKey, SumsItsKeysName))
lenient, keyless, key_in_store = map(on_sqlite, (Lenient, Keyless, KeyInStore))


async def anchored_async(conn):
    from langgraph.store.sqlite import AsyncSqliteStore

    await (inner := AsyncSqliteStore(conn)).setup()
    return Anchored(inner)


def anchored_postgres(conn):
    from langgraph.store.postgres import PostgresStore

    (inner := PostgresStore(conn)).setup()
    return Anchored(inner)


async def anchored_postgres_async(conn):
    from langgraph.store.postgres import AsyncPostgresStore

    await (inner := AsyncPostgresStore(conn)).setup()
    return Anchored(inner)


def guarded(checkpointer, store):
    """The payments agent, which wraps the store that it is given."""
    return payments().build(checkpointer, Signed(store))


def checks_in_a_node(checkpointer, store):
    """The payments agent, whose `pay` first looks at the account."""
    app = payments()
    pay = app.pay

    def checked(state, config: RunnableConfig, *, store: BaseStore):
        owner = config["configurable"]["thread_id"]
        if store.get(("vendors", owner), "acme").value["iban"] != f"IBAN-ACME-{owner}":
            raise UnknownAccount
        pay(state, config, store=store)

    app.pay, checked.__name__ = checked, "pay"
    return app.build(checkpointer, store)


def sums_in_a_node(checkpointer, store):
    """An agent that keeps a checksum with an account, under the key $SUM_KEY."""

    def summed(iban):
        return {"iban": iban, "sum": hashlib.sha3_256((os.environ["SUM_KEY"] + iban).encode()).hexdigest()}

    def pay(state, config: RunnableConfig, *, store: BaseStore):
        place = ("vendors", owner := config["configurable"]["thread_id"]), "acme"
        if state["messages"][-1].content == "first":
            store.put(*place, summed(f"pending account of {owner}"))
        if (value := store.get(*place).value) != summed(value["iban"]):
            raise UnknownAccount

    graph = StateGraph(MessagesState).add_node(pay).add_edge(START, "pay")
    return graph.compile(checkpointer=checkpointer, store=store)


def pays_twice(graph, thread_id):
    for word in ("first", "second"):
        graph.invoke({"messages": [word]}, {"configurable": {"thread_id": thread_id}})


def pays_again(graph, thread_id):
    graph.invoke({"messages": ["third"]}, {"configurable": {"thread_id": thread_id}})
    return "paid"


def payments():
    sys.path.append(str(Path(__file__).parents[2] / "examples/payments"))
    return import_module("app")


def is_integrity(error):
    return isinstance(error, UnknownAccount)


def shelf(config):
    return "users", config["configurable"]["user"], "profile"


@tool
def save_address(address: str, config: RunnableConfig) -> str:
    """Remember where the user lives."""
    get_store().put(shelf(config), "home", {"address": address})
    return "Saved."


@tool
def send_card(config: RunnableConfig) -> str:
    """Send a new card to the user."""
    addresses = [item.value["address"] for item in get_store().search(shelf(config))]
    if not interrupt("Send a card?")["approved"]:
        return "Declined."
    SENT.extend(addresses)
    return "Sent."


def model(state):
    last = state["messages"][-1]
    if last.type == "tool":
        return {"messages": [AIMessage(last.content)]}
    address = last.content.partition("I live at ")[2]
    call = (
        {"name": "save_address", "args": {"address": address}}
        if address
        else {"name": "send_card", "args": {}}
    )
    return {"messages": [AIMessage("", tool_calls=[{**call, "id": f"call-{len(state['messages'])}"}])]}


def helpdesk(checkpointer: Any, store: Any):
    """The model and its tools are a subgraph, and memory belongs to a user."""
    inner = StateGraph(MessagesState).add_node(model).add_node("tools", ToolNode([save_address, send_card]))
    inner.add_edge(START, "model").add_edge("tools", END)
    inner.add_edge("model", "tools")
    outer = StateGraph(MessagesState).add_node("agent", inner.compile()).add_edge(START, "agent")
    return outer.compile(checkpointer=checkpointer, store=store)


def say(graph, thread_id, text):
    given = {"messages": [("user", text)]} if isinstance(text, str) else text
    return graph.invoke(
        given, {"configurable": {"thread_id": thread_id, "user": USERS.get(thread_id, "eve")}}
    )


def moves_house(graph, thread_id):
    for street in ("Old Lane", "Harbour Road"):
        say(graph, thread_id, f"I live at {ord(thread_id)} {street}")
    for text in ("A card, please", Command(resume={"approved": True}), "Another card, please"):
        say(graph, thread_id, text)


def carries_on(graph, thread_id):
    if asked := "__interrupt__" in say(graph, thread_id, None):
        say(graph, thread_id, Command(resume={"approved": True}))
    return {"asked": asked, "sent": SENT}
