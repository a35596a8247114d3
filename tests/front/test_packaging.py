"""Installed outside the checkout, as a user would have it."""

import os
import re
import subprocess
import sys
from textwrap import dedent

import pytest
from conftest import ROOT, Run
from uv import find_uv_bin

from amibench.sweep.params.plan import read_plan

pytestmark = pytest.mark.stores  # it builds a whole second workbench


def call(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """install(SOURCE) gives the folder of its programs."""
    folder, uv = tmp_path_factory.mktemp("installed"), find_uv_bin()
    call(uv, "venv", "--python", sys.executable, "env", cwd=folder)

    def install(source):
        locked = ("--constraints", ROOT / "requirements.lock", "--reinstall-package", "amibench")
        call(uv, "pip", "install", "--python", "env", *locked, source, cwd=folder)
        return folder / "env/bin"

    return install


def sweeps_the_default(programs, empty):
    call(programs / "amibench", "sweep", cwd=empty)
    run = Run(0, "", "", empty / "outputs/latest")
    assert run.cell("langgraph-sqlite encrypted", "T1")["verdict"] == "REJECTED"
    assert "agrees" in (run.out / "comparison.csv").read_text()
    assert (run.out / "report.html").exists()


def test_the_wheel_runs_the_main_job_and_lays_out_working_notebooks(installed, tmp_path, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    call(find_uv_bin(), "build", "--python", sys.executable, "-o", dist, ROOT, cwd=dist)
    programs = installed(next(dist.glob("*.whl")))
    sweeps_the_default(programs, tmp_path)

    work = tmp_path / "my work"
    (work / "params").mkdir(parents=True)
    (work / "params/default.yaml").write_text("mine")
    assert "kept your" in call(programs / "amibench", "init", work, cwd=tmp_path)
    assert (work / "params/default.yaml").read_text() == "mine"
    for folder, pattern in (("notebooks", "*.ipynb"), ("params", "*.yaml")):
        assert {f.name for f in (work / folder).glob(pattern)} == {
            f.name for f in (ROOT / folder).glob(pattern)
        }
    assert len(read_plan(work / "outputs/reference/repeat.yaml").subjects) > 20, "recheck needs its locks"
    assert (work / "docs/method.md").exists(), "the notebooks link to the manual"
    (line,) = re.findall(r"^papermill (.*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    call(programs / "papermill", *line.split(), cwd=work)
    assert "for another release" in (work / "my-run/summary.md").read_text()
    readers = [next(work.glob(f"notebooks/{number}-*")) for number in ("03", "07", "09")]
    call(programs / "python", "-m", "amibench.sweep.notebook", *readers, cwd=work)


def test_a_git_url_measures_a_store_whose_editor_needs_a_package_that_is_not_installed(installed, tmp_path):
    programs = installed(f"git+{ROOT.as_uri()}")
    code = """
        import importlib.util, sys, amibench
        assert not any(map(importlib.util.find_spec, ["blake3", "psycopg", "pymongo", "redis"]))
        print(amibench.trial("memory-blackbox", "T1").status, "blake3" in sys.modules)
    """
    assert call(programs / "python", "-c", dedent(code), cwd=tmp_path) == "scored True\n"
