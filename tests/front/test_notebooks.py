"""nbval runs the notebooks; these tests show that it would notice."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import nbformat
import notes
import pytest
from conftest import ROOT, until, write_files
from test_own_store import saved

from amibench.sweep.notebook import execute

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.stores
def test_one_changed_verdict_fails_nbval(tmp_path):
    live = (ROOT / "notebooks/02-subject.ipynb").read_text()
    changed = re.sub(r"(T6 +)ACCEPTED", r"\1REJECTED", live, count=1)
    assert changed != live
    (tmp_path / "changed.ipynb").write_text(changed)
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env", "changed.ipynb"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert re.search(r"^1 failed, \d+ passed", done.stdout, re.MULTILINE)


@pytest.mark.parametrize("file", NOTEBOOKS, ids=lambda file: file.stem)
def test_every_cell_is_saved_executed(file):
    """nbval passes over a cell that is not."""
    cells = [cell for cell in nbformat.read(file, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert "error" not in [output.output_type for cell in cells for output in cell.outputs]


@pytest.mark.stores
def test_the_lab_opens_the_start_page_and_serves_what_the_notebooks_link_to(tmp_path):
    private = {"BROWSER": "true", "JUPYTER_RUNTIME_DIR": str(tmp_path), "JUPYTER_CONFIG_DIR": str(tmp_path)}
    command, env = ["make", "--assume-old=.venv/.ready", "lab"], os.environ | private
    with subprocess.Popen(
        command, cwd=ROOT, env=env, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as lab:
        try:
            printed = (re.search(r"(http://localhost:\d+)(/\S*)(\?token=\w+)", line) for line in lab.stderr)
            server, page, token = next(filter(None, printed)).groups()
            assert page == "/lab/tree/notebooks/00-start.ipynb"
            links = {
                link for file in NOTEBOOKS for link in re.findall(r"\]\(\.\./([^)#]+)", file.read_text())
            }
            assert links
            until(lambda: socket.socket().connect_ex(("localhost", int(server.rpartition(":")[2]))) == 0)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for link in links:
                assert direct.open(f"{server}/api/contents/{link}{token}&content=0").status == 200
        finally:
            os.killpg(lab.pid, signal.SIGTERM)


def shown_by(file):
    """The text that each cell of an executed notebook shows."""
    outputs = (cell.outputs for cell in nbformat.read(file, 4).cells if cell.get("outputs"))
    return ["".join(one.get("text") or one.data["text/plain"] for one in cell) for cell in outputs]


@pytest.mark.stores
def test_the_readmes_papermill_line_leaves_a_note_for_a_later_release(tmp_path):
    (line,) = re.findall(r"^papermill .*", (ROOT / "README.md").read_text(), re.MULTILINE)
    (tmp_path / "notebooks").symlink_to(ROOT / "notebooks")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        shlex.split(line), cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    note = (tmp_path / "my-run/summary.md").read_text().partition("# The whole run")[0]
    rows = [row.split(" | ") for row in note.splitlines() if re.match(r"\| T\d", row)]
    claim = "ACCEPTED (draft, for another release: `langgraph-checkpoint-sqlite==3.1.1`): same"
    assert [row[1] for row in rows[:8]] == [claim] * 8
    assert {(row[2], row[-1]) for row in rows} == {("ACCEPTED", "0 |")} and len(rows) == 10
    assert rows[0][3] == '`values.status is "granted", not "pending"`'
    assert "For 10 verdicts, the only claim is about another release" in note
    assert "our verdict is the same." in note
    assert "langgraph-checkpoint-sqlite 3.2.0" in note and "C1, C2 and C3 passed" in note
    assert "amibench 0." in note and "applicable |" not in note and len(note.splitlines()) < 40
    assert {"verdicts.csv", "matrix.png", "report.html"} <= {file.name for file in tmp_path.glob("my-run/*")}


@pytest.fixture(scope="module", params=["make run", "a store of one's own"])
def own_run(request, sweep):
    if request.param == "make run":
        return sweep(ROOT / "params/default.yaml").out
    return sweep(notes.params(["mine"], edits="T2"), files=notes.store("mine")).out


READERS = [file for file in NOTEBOOKS if "run_folder =" in file.read_text()]


@pytest.mark.slow
@pytest.mark.parametrize("file", READERS, ids=lambda file: file.stem)
def test_a_notebook_reads_any_run_and_ends_with_an_answer_in_words(file, own_run, tmp_path):
    execute(file, tmp_path / "out.ipynb", tmp_path, {"run_folder": str(own_run)})
    answer = shown_by(tmp_path / "out.ipynb")[-1]
    assert re.fullmatch(r"[A-Z].*\.", answer) and " nan" not in answer
    assert answer != shown_by(file)[-1], "the answer is that of the reference run"


def agents_notebook(folder, parameters, cell=""):
    """What notebook 11 shows, with a cell of the reader's own above its parameters."""
    notebook = nbformat.read(ROOT / "notebooks/11-your-agent.ipynb", 4)
    notebook.cells[1].source += "".join(f"\n{name} = {value}" for name, value in parameters.items())
    notebook.cells.insert(1, nbformat.v4.new_code_cell(cell))
    nbformat.write(notebook, folder / "mine.ipynb")
    execute(folder / "mine.ipynb", folder / "out.ipynb", folder)
    return shown_by(folder / "out.ipynb")


@pytest.mark.slow
def test_the_agents_notebook_takes_the_manuals_chat_agent_from_a_cell(tmp_path):
    saved("Your agent", tmp_path)
    parameters = {"graph": "build", "scenario": "run", "tamper": {"pending": "paid"}, "packages": ["orjson"]}
    parameters["edits"] = ["T2"]  # nbval runs the notebook's own agent through all ten
    forged, acted, _, gate, answer = agents_notebook(tmp_path, parameters, (tmp_path / "app.py").read_text())
    assert "T1 plaintext: ACCEPTED" in forged and "My refund is paid" in forged
    assert "what the agent did differently" in acted and "T2 standard" in acted
    assert gate.startswith("sealed agent: passed") and "Not planned: T1, T3, " in gate
    assert answer.endswith("`sealed agent: passed`.")


SHARED = """
from langgraph.graph import START, MessagesState, StateGraph

def agent(state, *, store):
    return {"messages": [("ai", store.get(("shared",), "policy").value["text"])]}

def build(checkpointer, store):
    graph = StateGraph(MessagesState).add_node(agent).add_edge(START, "agent")
    return graph.compile(checkpointer=checkpointer, store=store)

def run(graph, thread_id):
    graph.store.put(("shared",), "policy", {"text": "Refunds are pending."})
    for text in ("My refund is pending.", "Any news?"):
        graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread_id}})
"""


@pytest.mark.slow
def test_the_agents_notebook_seals_a_store_with_one_shared_item(tmp_path):
    parameters = {"graph": "build", "scenario": "run", "edits": ["T2", "T6"]}
    *_, gate, _ = agents_notebook(tmp_path, parameters, SHARED)
    assert gate.startswith("sealed agent: passed"), gate


@pytest.mark.stores
def test_the_agents_notebook_says_that_a_scenario_is_too_short(tmp_path):
    saved("Your agent", tmp_path)
    short = (
        "def run(graph, name):\n graph.invoke({'messages': ['hi']}, {'configurable': {'thread_id': name}})"
    )
    write_files(tmp_path, {"short.py": short})
    parameters = {"graph": json.dumps("app.py:build"), "scenario": json.dumps("short.py:run")}
    trial, _, reasons, gate, answer = agents_notebook(tmp_path, parameters)
    assert (
        all("let it run another turn" in text for text in (trial, reasons, gate)) and "NOT MEASURED" in answer
    )
