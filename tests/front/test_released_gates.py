"""A gate that rightly passed in a release still passes, unedited, with its keys in code.

tests/released/70ddb5c has that release's signing example, the results that it saved, and its manual's gate.
"""

import gzip
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, write_files

RELEASED = ROOT / "tests" / "released"
SECOND = RELEASED / "70ddb5c"
pytestmark = pytest.mark.stores


@pytest.fixture
def copy(tmp_path):
    return lambda folder: shutil.copytree(folder, tmp_path / folder.name)


def test_the_gate_of_the_manual_passes_under_pytest(copy):
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=copy(SECOND / "manual"), capture_output=True, text=True)
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout


def test_the_example_passes_and_so_does_a_comparison_with_what_the_release_saved(cli, copy):
    folder = copy(SECOND / "examples/signing")
    checked = cli("check", "params.yaml", "--out", "integrity", cwd=folder)
    assert checked.code == 0, checked
    saved = (SECOND / "expected/signing.jsonl.gz").read_bytes()
    (folder / "expected.jsonl").write_bytes(gzip.decompress(saved))
    compared = cli("compare", "expected.jsonl", "integrity", cwd=folder)
    assert compared.code == 0, compared


def test_a_constant_key_and_a_list_of_edits_pass_as_the_first_manual_advised(sweep, copy):
    folder = copy(RELEASED / "examples/signing")
    private = (folder / "private.py").read_text() + '\n\ndef key():\n    return b"a key for a test"\n'
    params = (
        "edits: [T1, T6]\nsubjects: [{store: langgraph-sqlite, name: mine, factory: signing_saver.py:make}]"
    )
    write_files(folder, {"private.py": private})
    run = sweep(params, "--fail-on", "accepted", folder=folder)
    assert run.code == 0, run
    assert run.verdicts("mine", "rebuilt") == {"T1": "unavailable", "T6": "unavailable"}
