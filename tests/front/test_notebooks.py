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
