"""The two yardsticks for a read, with no amibench in them. Run by the subject's interpreter.

bare.py cold DB KEY THREAD    import, open and read once, as the public replication did for each edit
bare.py fork DB KEY THREAD    print the seconds that a bare fork, open and read takes: the limit
"""

import gc
import os
import sqlite3
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

FORKS = 100


class State(TypedDict):
    n: int
    status: str
    who: str


def read(graph: Any, database: str, serializer: Any, thread: str) -> None:
    saver = SqliteSaver(sqlite3.connect(database, check_same_thread=False), serde=serializer)
    compiled, config = graph.compile(checkpointer=saver), {"configurable": {"thread_id": thread}}
    with suppress(ValueError):  # a refusal
        compiled.get_state(config)
    with suppress(ValueError):
        list(compiled.get_state_history(config))


def main(mode: str, database: str, key_file: str, thread: str) -> None:
    steps = [(name, lambda state: {"n": state["n"] + 1}) for name in ("inc1", "inc2", "inc3")]
    graph = StateGraph(State).add_sequence(steps).add_edge(START, "inc1")
    key = Path(key_file)
    serializer = EncryptedSerializer.from_pycryptodome_aes(key=key.read_bytes()) if key.exists() else None
    if mode == "cold":
        read(graph, database, serializer, thread)
        return
    read(graph, database, serializer, thread)  # a warmer parent than a worker may have
    gc.freeze()
    start = time.perf_counter()
    for _ in range(FORKS):
        if os.fork() == 0:
            read(graph, database, serializer, thread)
            os._exit(0)
        os.wait()
    print((time.perf_counter() - start) / FORKS)


if __name__ == "__main__":
    main(*sys.argv[1:])
