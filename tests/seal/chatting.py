"""A process that keeps chatting. Each line of its input is a mode, which it answers after two turns."""

import json
import select
import sys
from pathlib import Path

from graphs import build
from sealing import Database, at

if __name__ == "__main__":
    name, folder, conninfo = sys.argv[1:]
    db = Database("sqlite", Path(folder))
    db.kind, db.conninfo = "postgres", conninfo
    said, alarms, turns = {}, [], 0
    while mode := sys.stdin.readline().strip():
        if mode == "bare":
            saver, store = db.bare(), db.bare_store()
        else:
            options = {"mode": mode, "on_tampered": lambda problem: alarms.append(problem.kind)}
            saver, store = db.saver(**options), db.store(**options)
        graph, since = build(["plain", "parallel"]).compile(saver), turns
        while turns < since + 2 or not select.select([sys.stdin], [], [], 0.02)[0]:
            turns += 1
            thread = f"{name} {turns // 8 if turns % 2 else 0}"  # an old thread, and now and then a new one
            log = graph.invoke({"log": [turns]}, at(thread))["log"]
            said.setdefault(thread, []).append(turns)
            assert [entry for entry in log if isinstance(entry, int)] == said[thread]
            store.put(("chats", name), thread, {"turn": turns}), store.put(("chats",), "shared", {"by": name})
            assert store.get(("chats", name), thread).value == {"turn": turns} and store.search(("chats",))
            if turns == since + 2:
                print(json.dumps({"alarms": alarms, "said": said}), flush=True)
        db.stack.close()
    print(json.dumps({"alarms": alarms, "said": said}), flush=True)
