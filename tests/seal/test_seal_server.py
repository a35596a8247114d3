"""The runbook's recipe for LangGraph Server, under `langgraph dev` on loopback."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import httpx
import pytest
from conftest import ROOT
from langgraph_sdk.client import SyncLangGraphClient
from uv import find_uv_bin

pytestmark = pytest.mark.stores  # it builds an environment
SERVER = "langgraph-cli[inmem]==0.4.40", "langgraph-api==0.16.7", "langgraph-checkpoint-sqlite"
NO_REUSE = {"Connection": "close"}  # the server drops a connection after status 500


def wait_until(is_true, process):
    deadline = time.monotonic() + 180
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if is_true():
                return
        time.sleep(0.1)
    raise TimeoutError


@pytest.fixture
def server(tmp_path):
    """Yield a client, the server's process, its folder, and a function that runs `amibench-seal` there."""
    app, programs = shutil.copytree(ROOT / "examples/sealed", tmp_path / "app"), tmp_path / "env/bin"
    install = "pip", "install", "--python", programs / "python", "--constraints", ROOT / "requirements.lock"
    for arguments in (
        ("venv", "--python", sys.executable, programs.parent),
        (*install, ROOT / "lib/seal", *SERVER),
    ):
        subprocess.run([find_uv_bin(), "-q", *arguments], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {
        "PATH": f"{programs}{os.pathsep}{os.defpath}",
        "HOME": str(tmp_path),
        "SEAL_ANCHOR": str(tmp_path / "anchor.db"),
        "SEAL_KEYS": bytes(range(32)).hex(),
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "1",
        "LANGSMITH_TRACING": "false",
    }

    def seal(*arguments):
        done = subprocess.run(
            ["amibench-seal", *arguments, "--json"], cwd=app, env=environment, stdout=subprocess.PIPE
        )
        return done.returncode, json.loads(done.stdout)

    command = ["langgraph", "dev", "--host", "127.0.0.1", "--port", str(port), "--no-browser", "--no-reload"]
    with (
        subprocess.Popen(command, cwd=app, env=environment, start_new_session=True) as process,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=NO_REUSE, trust_env=False, timeout=120
        ) as http,
    ):
        try:
            wait_until(lambda: http.get("/ok").is_success, process)
            yield SyncLangGraphClient(http), process, app, seal
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_a_run_an_interrupt_a_resume_a_copy_a_rollback_and_a_refused_edit(server):
    client, process, app, seal = server
    thread = client.threads.create()["thread_id"]
    assert (
        client.runs.wait(thread, "agent", input={"payee": "ann"})["__interrupt__"][0]["value"] == "Pay ann?"
    )
    assert client.runs.wait(thread, "agent", command={"resume": "yes"})["paid"] == ["ann"]
    assert client.store.get_item(["payees"], "ann")["value"] == {"paid": True}

    copy = client.threads.copy(thread)["thread_id"]
    state = client.threads.get_state(copy)
    assert state["values"]["paid"] == ["ann"] and state["metadata"].get("thread_id", copy) == copy

    history = client.threads.get_history(thread)
    slow = client.runs.create(thread, "agent", input={"payee": "bob", "seconds": 600})["run_id"]
    wait_until(lambda: client.threads.get_state(thread)["next"] == ["look_up"], process)
    client.runs.cancel(thread, slow, wait=True, action="rollback")
    wait_until(lambda: client.threads.get_history(thread) == history, process)
    assert seal("verify", "./memory.py:checkpointer") == (
        0,
        {"operation": "verify", "count": 2, "problems": []},
    )
    assert seal("verify", "./memory.py:store") == (0, {"operation": "verify", "count": 1, "problems": []})

    with closing(sqlite3.connect(app / "checkpoints.db")) as connection, connection:
        connection.execute(
            "UPDATE checkpoints SET checkpoint = CAST(replace(checkpoint, 'ann', 'eve') AS BLOB)"
            " WHERE thread_id = ?",
            [thread],
        )
    with pytest.raises(httpx.HTTPStatusError) as refused:
        client.threads.get_state(thread)
    assert refused.value.response.status_code == 500
    with pytest.raises(Exception, match=r"Tampered|was changed"):
        client.runs.wait(thread, "agent", input={"payee": "bob"})
    status, answer = seal("verify", "./memory.py:checkpointer")
    assert (status, {problem["thread_id"] for problem in answer["problems"]}) == (1, {thread})
    assert client.threads.get_state(copy)["values"]["paid"] == ["ann"]
