"""Write the fixtures `1/*.json.gz`. It runs only with lib/seal and tests/seal of commit e503b51 on the path.

Each fixture holds a database, its anchor, and what that release served from them.
"""

import gzip
import json
import tempfile
from contextlib import closing, suppress
from decimal import Decimal
from pathlib import Path

from dumps import dump
from graphs import build
from langgraph.store.base import PutOp
from sealing import KEY, OTHER_KEY, Database, anchor_loses_its_changes, at, chain, put

from amibench_seal import item, thread

STAGES = ["plain", "parallel", "send", "message", "subgraph"]


def fail(*_):
    raise InterruptedError


def write(db):
    saver, store = db.saver([KEY, OTHER_KEY]), db.store()
    build(STAGES).compile(saver).invoke({"log": ["input"]}, at("waiting"), durability="sync")
    chain(saver, at("pruned"), "one", "two")
    saver.prune(["pruned"])
    chain(saver, at("erased"), "one")
    saver.delete_thread("erased")
    last = chain(saver, chain(db.saver([OTHER_KEY]), at("two keys"), "one"), "two")
    for number in range(3):
        saver.put_writes(last, [("__resume__", number), ("amount", Decimal(number))], "again")
    last = chain(saver, at("unanchored"), "one")
    with anchor_loses_its_changes():
        put(saver, last, "two")
    last = chain(saver, at("overtaken"), "one")
    with anchor_loses_its_changes():
        saver.put_writes(last, [("text", "void")], "late")
    with anchor_loses_its_changes():
        put(saver, last, "void")
    saver.put_writes(last, [("text", "stands")], "late")
    chain(saver, at("half rewritten"), "one", "two")
    original, thread.Thread._store = thread.Thread._store, fail
    with suppress(InterruptedError):
        saver.rotate("half rewritten")
    thread.Thread._store = original
    store.put(("users", "ann"), "iban", {"iban": "é", "limit": 0.5, "large": 1e23})
    store.put(("users", "bob"), "landed", {"v": 1})
    with anchor_loses_its_changes():
        store.put(("users", "bob"), "landed", {"v": 2})
    store.put(("users", "bob"), "lost", {"v": 1})
    original, item.call = (
        item.call,
        lambda inner, name, ops: fail() if isinstance(ops[0], PutOp) else original(inner, name, ops),
    )
    with suppress(InterruptedError):
        store.put(("users", "bob"), "lost", {"v": 2})
    item.call = original
    stored = dump(db)
    served = {
        name: [
            {
                "config": found.config,
                "parent": found.parent_config,
                "metadata": found.metadata,
                "values": {channel: repr(v) for channel, v in found.checkpoint["channel_values"].items()},
                "writes": list(map(repr, found.pending_writes)),
            }
            for found in saver.list({"configurable": {"thread_id": name}})
        ]
        for name in saver.threads()
    }
    return {"stored": stored, "served": served}


if __name__ == "__main__":
    for kind in ("sqlite", "postgres", "mongodb", "redis"):
        with tempfile.TemporaryDirectory() as folder, closing(Database(kind, Path(folder))) as database:
            if kind in ("mongodb", "redis"):  # their items lie in SQLite
                database.bare_store = Database("sqlite", Path(folder)).bare_store
            text = json.dumps(write(database), indent=1)
        Path(__file__).with_name("1").joinpath(f"{kind}.json.gz").write_bytes(
            gzip.compress(text.encode(), mtime=0)
        )
