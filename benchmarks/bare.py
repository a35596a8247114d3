"""Reads a LangGraph store without amibench, as a yardstick. The subject's interpreter runs this script.

bare.py cold PLACE KEY THREAD    import, open and read once, as the public replication did for each edit
bare.py fork PLACE KEY THREAD    for each thread named on stdin, print the seconds of a fork, open and read

PLACE is an SQLite file, or the folder of PostgreSQL's socket. KEY is the key's file, if the store has one.
"""

import gc
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, StateGraph


class State(TypedDict):
    """The state of the graph that wrote the store."""

    n: int
    status: str
    who: str


def import_saver(place: str) -> tuple[Any, Callable[[], Any]]:
    """Return the saver's class, and a function that connects to its database."""
    if Path(place).is_dir():
        from langgraph.checkpoint.postgres import PostgresSaver
        from psycopg import connect
        from psycopg.rows import dict_row

        settings: dict[str, Any] = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        return PostgresSaver, partial(connect, host=place, user="amibench", dbname="amibench", **settings)
    import sqlite3

    from langgraph.checkpoint.sqlite import SqliteSaver

    return SqliteSaver, partial(sqlite3.connect, place, check_same_thread=False)


def main(mode: str, place: str, key_file: str, first: str) -> None:
    """Read the first thread. In the mode `fork`, go on to time a forked read for each line of stdin."""
    steps = [(name, lambda state: {"n": state["n"] + 1}) for name in ("inc1", "inc2", "inc3")]
    graph = StateGraph(State).add_sequence(steps).add_edge(START, "inc1")
    key = Path(key_file)
    serializer = EncryptedSerializer.from_pycryptodome_aes(key=key.read_bytes()) if key.exists() else None
    saver, connect = import_saver(place)

    def read(thread: str) -> None:
        compiled = graph.compile(checkpointer=saver(connect(), serde=serializer))
        config: Any = {"configurable": {"thread_id": thread}}
        with suppress(Exception):  # a refusal
            compiled.get_state(config)
        with suppress(Exception):
            list(compiled.get_state_history(config))

    read(first)  # this warms up the forks' parent, although a worker is not allowed to open the store
    if mode == "cold":
        return
    gc.collect()  # which closes the connection
    gc.freeze()
    for line in sys.stdin:
        start = time.perf_counter()
        if os.fork() == 0:
            read(line.strip())
            os._exit(0)
        if os.wait()[1]:
            sys.exit("the read failed")
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
