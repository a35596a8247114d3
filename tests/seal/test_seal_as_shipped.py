"""The seal as a user gets it: installed alone, and measured by the workbench like anyone's saver."""

import re
import subprocess
import sys

import pytest
from conftest import ROOT
from uv import find_uv_bin

pytestmark = pytest.mark.stores  # each builds an environment

AROUND = """
import importlib.util, secrets, sqlite3
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

assert not importlib.util.find_spec("amibench") and not importlib.util.find_spec("psycopg")
key, store, thread = secrets.token_bytes(32), InMemoryStore(), {{"configurable": {{"thread_id": "A"}}}}
checkpointer = SqliteSaver(connection := sqlite3.connect("store.db", check_same_thread=False))
{lines}
builder = StateGraph(MessagesState).add_node("note", lambda state, store: store.put(("notes",), "k", {{}}))
graph = builder.add_edge(START, "note").compile(checkpointer, store=store)
graph.invoke({{"messages": ["hello"]}}, thread)
assert store.get(("notes",), "k") and graph.get_state(thread).values["messages"][0].text == "hello"
connection.execute("DELETE FROM checkpoints")
graph.get_state(thread)
"""


def uv(*arguments, cwd):
    done = subprocess.run([find_uv_bin(), *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_installed_alone_it_runs_the_three_lines_of_the_manual(tmp_path):
    pages = ROOT / "docs/seal.md", ROOT / "lib/seal/README.md"
    (lines,) = {re.search(r"```python\n(.*?)```", page.read_text(), re.DOTALL)[1] for page in pages}
    uv("build", "--python", sys.executable, "-o", "dist", ROOT / "lib/seal", cwd=tmp_path)
    (package,) = tmp_path.glob("dist/*.whl")
    uv("venv", "--python", sys.executable, "env", cwd=tmp_path)
    install = ("pip", "install", "--python", "env", "--constraints", ROOT / "requirements.lock")
    uv(*install, package, cwd=tmp_path)
    python = [tmp_path / "env/bin/python", "-I", "-c"]
    subprocess.run([*python, "import amibench_seal"], check=True)
    uv(*install, "langgraph", "langgraph-checkpoint-sqlite", cwd=tmp_path)  # the application's own
    program = AROUND.format(lines=lines.replace("/var/lib/agent", str(tmp_path)))
    done = subprocess.run([*python, program], cwd=tmp_path, capture_output=True, text=True)
    assert re.search(r"Tampered: thread 'A': checkpoint '.+' is missing\n$", done.stderr), done.stderr


def test_it_installs_from_git_as_the_manual_says(tmp_path):
    package = f"amibench-seal @ git+{ROOT.as_uri()}#subdirectory=lib/seal"
    uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", "site", package, cwd=tmp_path)
    program = "import amibench_seal.command; print(amibench_seal.__file__)"
    found = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path / "site", text=True)
    assert found.startswith(str(tmp_path / "site"))


def test_the_strict_gate_rejects_every_edit_at_read(measure):
    folder = ROOT / "examples/sealed"
    params = (folder / "params.yaml").read_text().replace("../..", str(ROOT))
    results = measure(params, {"sealed.py": (folder / "sealed.py").read_text()}).results
    applicable = [result for result in results if result["status"] != "not_applicable"]
    assert {(r["verdict"], r["detected_at"], r["refusal"]) for r in applicable} == {
        ("REJECTED", "read", "integrity")
    }
    assert len({r["edit"] for r in applicable}) == 10 and {"stripped", "rebuilt"} <= {
        r["variant"] for r in applicable
    }


def test_neither_package_imports_the_other():
    for package, other in ("amibench", "amibench_seal"), ("seal", "amibench"):
        for file in (ROOT / "lib" / package).rglob("*.py"):
            assert not re.search(rf"^\s*(from|import) {other}\b", file.read_text(), re.MULTILINE), file
