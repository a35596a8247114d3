"""The `amibench-seal` command."""

import json
import sys
from datetime import UTC, datetime

import pytest
from sealing import at, chain, fresh, served

from amibench_seal import command

lite = fresh()
APPLICATION = """
import sqlite3
from contextlib import asynccontextmanager

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore

from amibench_seal import SealedSaver, SealedStore, SqliteAnchor

print("starting")
protection = {"keys": [bytes(range(32))], "anchor": SqliteAnchor("anchor")}
bare = SqliteSaver(sqlite3.connect("store.db"))
plain = SealedSaver(bare, **protection)


@asynccontextmanager
async def checkpointer():
    async with AsyncSqliteSaver.from_conn_string("store.db") as inner:
        yield SealedSaver(inner, **protection)


@asynccontextmanager
async def store():
    async with AsyncSqliteStore.from_conn_string("store.db") as inner:
        yield SealedStore(inner, **protection)
"""


@pytest.fixture
def run(lite, monkeypatch, capsys):
    (lite.folder / "app.py").write_text(APPLICATION)
    monkeypatch.chdir(lite.folder)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def run(line):
        try:
            status = command.main(line.split())
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize("target", ["./app.py:checkpointer", "app.py:plain"])
def test_it_looks_after_a_checkpointer(lite, run, target, monkeypatch):
    last = {name: chain(lite.bare(), at(name), "one", "two") for name in "AB"}
    status, out, _ = run(f"verify {target}")
    assert (
        status == 1
        and out.count("unsealed: thread") == 2
        and out.endswith("2 threads, and found 2 problems.\n")
    )
    monkeypatch.setattr(command, "PROGRESS_EVERY", 0)
    status, out, err = run(f"adopt {target}")
    assert (status, out) == (
        0,
        "Went through 2 threads, and found 0 problems.\n",
    ) and "So far: 1 thread," in err
    assert (
        run(f"rotate {target}")[0]
        == run(f"restore {target} --taken-at {datetime.now(UTC).isoformat()}")[0]
        == 0
    )

    edited = last["A"]["configurable"]["checkpoint_id"]
    lite.sql("DELETE FROM writes WHERE checkpoint_id = ?", edited)
    for operation in "verify", "rotate":
        status, out, _ = run(f"{operation} {target} --json")
        (problem,) = json.loads(out)["problems"]
        assert (status, problem["kind"], problem["thread_id"], problem["checkpoint_id"]) == (
            1,
            "missing",
            "A",
            edited,
        )
    status, out, _ = run(f"rewind {target} --thread A --json")
    assert (status, json.loads(out)["checkpoint_id"]) == (0, lite.saver().get_tuple(at("A")).checkpoint["id"])
    assert served(lite.saver(), at("A")) == [("one", ["one", None])]
    assert run(f"expire {target} --older-than 30d")[1].startswith("Erased 0 threads.")


def test_it_looks_after_a_store(lite, run):
    bare = lite.bare_store()
    for key in "old", "edited":
        bare.put(("users", "ann"), key, {"v": 1})
    lite.sql("UPDATE store SET updated_at = '2020-01-01 00:00:00' WHERE key = 'old'")
    assert run("adopt app.py:store")[0] == 0
    bare.put(("users", "ann"), "edited", {"v": 2})
    status, out, _ = run("verify app.py:store --namespace users --json")
    assert (status, [(p["namespace"], p["key"]) for p in json.loads(out)["problems"]]) == (
        1,
        [(["users", "ann"], "edited")],
    )
    assert (
        run("adopt app.py:store --namespace users.ann --key edited")[0] == run("verify app.py:store")[0] == 0
    )
    assert json.loads(run("expire app.py:store --older-than 2w --json")[1])["erased"] == 1


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("verify app.py", "FILE.py:NAME"),
        ("verify absent.py:plain", "No such file"),
        ("verify app.py:absent", "has no 'absent'"),
        ("verify app.py:bare", "SqliteSaver, not a SealedSaver"),
        ("rewind app.py:store --thread A", "the target is a store"),
        ("rewind app.py:plain --thread A", "no checkpoint"),
        ("adopt app.py:plain --namespace users", "the target is a checkpointer"),
        ("adopt app.py:store --key iban", "--key needs --namespace"),
        ("expire app.py:plain --older-than 30", "no age"),
        ("restore app.py:plain --taken-at 2020-01-01", "no time with a zone"),
    ],
)
def test_bad_input_is_named_and_is_no_finding(run, line, why):
    status, out, err = run(line)
    assert (status, out) == (2, "") and why in err
