"""The first release's notebooks and examples, frozen in tests/released, must keep running unedited."""

import shutil

import pytest
from conftest import ROOT

from amibench.sweep.notebook import execute

RELEASED = ROOT / "tests" / "released"
pytestmark = pytest.mark.stores


@pytest.mark.parametrize("file", sorted(RELEASED.glob("notebooks/*.ipynb")), ids=lambda file: file.stem)
def test_a_released_notebook_runs_on_the_reference_runs_of_today(file, tmp_path):
    execute(file, tmp_path / file.name, ROOT / "notebooks")
    assert '"execute_result"' in (tmp_path / file.name).read_text()


@pytest.mark.parametrize(
    ("example", "subject", "replay"),
    [
        ("factory", "mine", "ACCEPTED"),
        ("signing", "signing", "REJECTED"),
        ("notes", "notes sha256", "ACCEPTED"),
    ],
)
def test_a_released_example_gives_its_verdicts(sweep, tmp_path, example, subject, replay):
    folder = shutil.copytree(RELEASED / "examples" / example, tmp_path / example)
    flags = "--subject", subject, "--edit", "T1", "--edit", "T6", "--fail-on", "accepted"
    run = sweep(folder / "params.yaml", *flags)
    assert run.verdicts(subject) == {"T1": "REJECTED", "T6": replay}, run
    assert run.code == (replay == "ACCEPTED")
