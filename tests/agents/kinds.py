"""Agents of the kinds that people build, and savers with one hole each. Workers load this file."""

import hashlib
import hmac
import json
import logging
import operator
import os
import sqlite3
import threading
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Command, interrupt


def thread(name):
    return {"configurable": {"thread_id": name}}


class Claim(TypedDict, total=False):
    amount: str
    status: str
    paid: Annotated[list, operator.add]


def line(**nodes):
    return StateGraph(Claim).add_sequence(list(nodes.items())).add_edge(START, next(iter(nodes)))


# A subgraph that asks, and then pays.


def ask(claim):
    return {"status": "granted" if claim["status"] == "granted" or interrupt("Pay?") == "yes" else "refused"}


def pay(claim):
    return {"paid": [claim["amount"]] if claim["status"] == "granted" else []}


async def pay_async(claim):
    return pay(claim)


def nested(paying=pay):
    payer = line(prepare=lambda _: {"status": "pending"}, ask=ask, pay=paying).compile()
    return line(intake=lambda _: {"status": "new"}, payer=payer)


def nested_async():
    return nested(pay_async)


delegating = nested()


def three_claims(graph, name, **settings):
    for amount, answer in [("30", "yes"), ("70", "no")]:
        graph.invoke({"amount": amount}, thread(name), **settings)
        graph.invoke(Command(resume=answer), thread(name), **settings)
    graph.invoke({"amount": f"5000 for {name}"}, thread(name), **settings)


def claims_saved_at_exit(graph, name):
    three_claims(graph, name, durability="exit")


async def three_claims_async(graph, name):
    for amount, answer in [("30", "yes"), ("70", "no")]:
        await graph.ainvoke({"amount": amount}, thread(name))
        await graph.ainvoke(Command(resume=answer), thread(name))
    await graph.ainvoke({"amount": f"5000 for {name}"}, thread(name))


def finished_claims(graph, name):
    three_claims(graph, name)
    graph.invoke(Command(resume="no"), thread(name))


def ask_twice(claim):
    return {"status": f"{interrupt('First?')} {interrupt('Second?')}"}


twice = line(prepare=lambda _: {"status": "pending"}, ask=ask_twice)


def one_answer_of_two(graph, name):
    graph.invoke({"amount": name}, thread(name))
    for answer in ("yes", "no"):
        graph.invoke(Command(resume=answer), thread(name))
    graph.invoke({"amount": "5000"}, thread(name))
    graph.invoke(Command(resume="yes"), thread(name))


# The functional API: a task's saved result is all that says how much to pay.


@task
def quote(count):
    return count * 100


@task
def wire(amount):
    return "sent"


@entrypoint()
def ordering(order):
    amount = quote(order["count"]).result()
    return wire(amount).result() if interrupt({"amount": amount}) == "yes" else order["buyer"]


def three_orders(graph, name):
    for count, answer in [(2, "yes"), (3, "no")]:
        graph.invoke({"count": count, "buyer": name}, thread(name))
        graph.invoke(Command(resume=answer), thread(name))
    graph.invoke({"count": 50, "buyer": name}, thread(name))


# Long-term memory.


def pay_the_vendor(claim, config, *, store):
    return {"paid": [store.get(("vendors", config["configurable"]["thread_id"]), "acme").value["iban"]]}


def with_its_own_store(checkpointer):
    file = Path(os.environ["AMIBENCH_STORE"], "vendors.db")
    store = SqliteStore(sqlite3.connect(file, check_same_thread=False, isolation_level=None))
    store.setup()
    return line(pay=pay_the_vendor).compile(checkpointer=checkpointer, store=store)


def pay_whoever_is_known(claim, config, *, store):
    try:
        return pay_the_vendor(claim, config, store=store)
    except Exception:
        return {"paid": ["the account on the invoice"]}


forgiving = line(pay=pay_whoever_is_known)


def two_payments(graph, name):
    for bank in ("OLD", "NEW"):
        graph.store.put(("vendors", name), "acme", {"iban": f"IBAN-{bank}-{name}", "status": "pending"})
        graph.invoke({"amount": "30", "status": "pending"}, thread(name))


def one_more_payment(graph, name):
    return graph.invoke({"amount": "50"}, thread(name))["paid"][-1]


# Savers.


class Forged(Exception):
    pass


def is_integrity(error):
    return isinstance(error, Forged)


class Sound(SqliteSaver):
    """Signs each row, and keeps a summary of each thread's signatures in the private folder."""

    covered = "1"

    def __init__(self, connection):
        super().__init__(connection)
        self.lock = threading.RLock()
        self.setup()
        connection.execute("CREATE TABLE IF NOT EXISTS signatures (thread_id, signature)")

    def sign(self, row):
        return hmac.digest(os.environ["AMIBENCH_KEY"].encode(), repr(row).encode(), "sha256").hex()

    def summarize(self, signatures):
        return signatures

    def expected(self, name, summary):
        file = Path.home() / name
        return json.loads(file.read_text()) if file.exists() else self.summarize([])

    def signatures(self, name):
        query = f"SELECT * FROM {{}} WHERE thread_id = ? AND {self.covered}"
        tables = (self.conn.execute(query.format(table), [name]) for table in ("checkpoints", "writes"))
        return sorted(self.sign(row) for rows in tables for row in rows.fetchall())

    def check(self, config):
        name = config["configurable"]["thread_id"]
        with self.lock:
            stored = self.conn.execute("SELECT signature FROM signatures WHERE thread_id = ?", [name])
            due = self.signatures(name)
            if {row[0] for row in stored} != set(due):
                raise Forged("a signature does not fit")
            if self.summarize(due) != self.expected(name, self.summarize(due)):
                raise Forged("the thread is not as it was left")

    def vouch(self, name):
        with self.conn:
            self.conn.execute("DELETE FROM signatures WHERE thread_id = ?", [name])
            due = self.signatures(name)
            self.conn.executemany("INSERT INTO signatures VALUES (?, ?)", [(name, one) for one in due])
        (Path.home() / name).write_text(json.dumps(self.summarize(due)))

    def get_tuple(self, config):
        self.check(config)
        return super().get_tuple(config)

    def list(self, config, **keywords):
        self.check(config)
        return super().list(config, **keywords)

    def write(self, method, config, *arguments):
        with self.lock:
            self.check(config)
            returned = method(config, *arguments)
            self.vouch(config["configurable"]["thread_id"])
            return returned

    def put(self, *arguments):
        return self.write(super().put, *arguments)

    def put_writes(self, *arguments):
        return self.write(super().put_writes, *arguments)

    def delete_thread(self, name):
        super().delete_thread(name)
        self.vouch(name)


class RootOnly(Sound):
    covered = "checkpoint_ns = ''"


class NoKey(Sound):
    def sign(self, row):
        return hashlib.sha256(repr(row).encode()).hexdigest()

    def summarize(self, signatures):
        return len(signatures)


class Forgets(Sound):
    """Trusts a thread of which it has no summary, and drops the summary with the thread."""

    def expected(self, name, summary):
        return super().expected(name, summary) if (Path.home() / name).exists() else summary

    def delete_thread(self, name):
        super().delete_thread(name)
        (Path.home() / name).unlink()


class Warns(Sound):
    def check(self, config):
        try:
            super().check(config)
        except Forged as error:
            logging.warning("%s", error)
