"""Agents of the kinds that people build. Workers load this file."""

import operator
import os
import sqlite3
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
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
    from langgraph.store.sqlite import SqliteStore  # not installed beside PostgreSQL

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
