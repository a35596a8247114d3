"""Two processes at a time write to one thread and one namespace, and are killed at a random moment."""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import langgraph.checkpoint.postgres
import langgraph.store.postgres  # noqa: F401
from sealing import Database, at, chain


def write(db, writer, started):
    saver, store = db.saver(), db.store()
    for number in range(10_000):
        head, text = saver.get_tuple(at("killed")), f"{writer} {number:05}"
        chain(saver, head.config if head else at("killed"), text)
        for key in (writer, "shared"):
            store.put(("killed",), key, {"text": text})
        os.write(1, f"{json.dumps([writer, text])}\n".encode())
        if number == 1:
            os.close(started)


if __name__ == "__main__":
    db, chance = Database("sqlite", Path(sys.argv[2])), random.Random(0)
    db.kind, db.conninfo = sys.argv[1], sys.argv[3]
    for attempt in range(10):
        (waiting, started), children = os.pipe(), []
        for name in "ab":
            if not (child := os.fork()):
                write(db, f"{attempt}{name}", started)
                os._exit(1)
            children.append(child)
        os.close(started)
        os.read(waiting, 1)
        for child in children:
            time.sleep(chance.uniform(0, 0.02))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
