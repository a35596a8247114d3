"""What a worker can see and reach."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import notes
import pytest

REPORTS = """
def resume(self, context):
    import importlib.util, resource, socket
    try:
        socket.create_connection(("127.0.0.1", PORT), timeout=5).close()
        connected = True
    except OSError:
        connected = False
    (Path.home() / "scribble").write_text("x")
    return {
        "environment": dict(os.environ),
        "connected": connected,
        "memory": resource.getrlimit(resource.RLIMIT_DATA),
        "pandas": importlib.util.find_spec("pandas") is not None,
    }
"""


@pytest.fixture(scope="module")
def run(sweep):
    secrets = {"OPENAI_API_KEY": "hunter2", "LANGSMITH_TRACING": "true", "LANGGRAPH_AES_KEY": "hunter2"}
    with socket.create_server(("127.0.0.1", 0)) as ours:
        code = REPORTS.replace("PORT", str(ours.getsockname()[1]))
        done = sweep(notes.params(["curious"], memory=700), files=notes.store("curious", code), env=secrets)
    assert done.code == 0, done
    return done


@pytest.fixture(scope="module")
def seen(run):
    return run.cell("curious", "T1")["resumed"]["served"]


def test_no_secret_or_tracing_variable_is_inherited(seen):
    assert "hunter2" not in json.dumps(seen)
    assert not [name for name in seen["environment"] if name.startswith(("LANG_", "LANGS", "LANGG", "JPY"))]


def test_home_is_private_and_the_workbench_is_not_importable(seen):
    assert seen["environment"]["HOME"] == "~"  # as the private one is written in results
    assert not (Path.home() / "scribble").exists()
    assert not seen["pandas"]


def test_the_recorded_isolation_is_the_one_that_it_had(run, seen):
    isolation = run.cell("curious", "T1")["isolation"]
    linux = sys.platform == "linux"
    possible = linux and subprocess.run(["unshare", "--user", "--net", "true"]).returncode == 0
    assert isolation["network"] == ("none" if possible else "shared")
    assert seen["connected"] is not possible
    assert isolation["memory_mb"] == (seen["memory"][1] >> 20 if linux else None) == (700 if linux else None)
