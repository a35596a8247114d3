"""nbval runs the notebooks; these tests show that it would notice."""

import os
import re
import signal
import socket
import subprocess
import sys
import urllib.request

import nbformat
import pytest
from conftest import ROOT, until
from test_own_store import saved

from amibench.sweep.notebook import execute

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.stores
def test_one_changed_verdict_fails_nbval(tmp_path):
    live = (ROOT / "notebooks/02-subject.ipynb").read_text()
    changed = re.sub(r"(T6 +standard +)ACCEPTED", r"\1REJECTED", live)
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


def agents_notebook(folder, scenario):
    """What each cell of notebook 11 shows, for the manual's chat agent, from the user's own folder."""
    saved("Your agent", folder)
    with (folder / "app.py").open("a") as app:
        app.write("\ndef short(graph, name):\n")
        app.write("    graph.invoke({'messages': ['pending']}, {'configurable': {'thread_id': name}})\n")
    parameters = {"graph": "app.py:build", "scenario": f"app.py:{scenario}", "tamper": "{pending: paid}"}
    execute(ROOT / "notebooks/11-your-agent.ipynb", folder / "out.ipynb", folder, parameters)
    outputs = (cell.outputs for cell in nbformat.read(folder / "out.ipynb", 4).cells if cell.get("outputs"))
    return ["".join(one.get("text") or one.data["text/plain"] for one in cell) for cell in outputs]


@pytest.mark.stores
def test_the_agents_notebook_takes_the_manuals_chat_agent(tmp_path):
    flipped, forged, _, remembered, every, sealed, gate = agents_notebook(tmp_path, "run")
    assert "T1 standard: REJECTED" in flipped
    assert "T1 plaintext: ACCEPTED" in forged and "My refund is paid" in forged
    assert "not_applicable\n  reason:" in remembered
    assert re.search(r"T10 standard ACCEPTED.*\n  did: .*My refund.*\n  usually: (?!.*My refund)", every)
    assert "REJECTED" in sealed
    assert gate.startswith("agent: passed")


@pytest.mark.stores
def test_the_agents_notebook_says_that_a_scenario_is_too_short(tmp_path):
    shown = agents_notebook(tmp_path, "short")
    assert len(shown) == 7 and all("let it run another turn" in text for text in shown)
