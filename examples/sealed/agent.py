"""An agent that asks before it pays. The server gives it its checkpointer and its store."""

import asyncio
import operator
from typing import Annotated, Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.types import interrupt


class State(TypedDict, total=False):
    payee: str
    seconds: float  # how long the bank takes to look the payee up
    paid: Annotated[list[str], operator.add]


async def look_up(state: State) -> dict[str, Any]:
    await asyncio.sleep(state.get("seconds", 0))
    return {"seconds": 0}


async def pay(state: State, store: BaseStore) -> dict[str, Any]:
    if interrupt(f"Pay {state['payee']}?") != "yes":
        return {}
    await store.aput(("payees",), state["payee"], {"paid": True})
    return {"paid": [state["payee"]]}


graph = StateGraph(State).add_sequence([look_up, pay]).add_edge(START, "look_up").compile()
