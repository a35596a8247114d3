"""A maintainer's saver or store, through the command line: the examples, and what the docs promise."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import indent

import pytest
import yaml

import amibench

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
SAVERS = ROOT / "tests" / "savers"
PAGE = (ROOT / "docs" / "own-store.md").read_text()
EDITS = [f"T{number}" for number in range(1, 10)]
ONLY_CONTENT = {edit: "REJECTED" if edit in ("T1", "T5") else "ACCEPTED" for edit in EDITS}


def recipe(example, tmp_path_factory, gaps=True):
    """Run the recipe's own shell steps, less the install, in a copy of an example."""
    folder = shutil.copytree(EXAMPLES / example, tmp_path_factory.mktemp("recipe") / "my repository")
    if not gaps:
        params = folder / "params.yaml"
        params.write_text(re.sub(r" +gaps: .*\n", "", params.read_text()))
    job = yaml.safe_load((EXAMPLES / "github-actions.yml").read_text())["jobs"]["check"]
    steps = {step["name"]: step["run"] for step in job["steps"] if "run" in step}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "GITHUB_STEP_SUMMARY": str(folder / "page.md")}
    checked, _ = (
        subprocess.run(["bash", "-ec", steps[name]], cwd=folder, env=env, capture_output=True, text=True)
        for name in ("check", "summary")
    )
    assert (folder / "page.md").exists(), checked.stderr
    results = map(json.loads, (folder / "integrity" / "results.jsonl").read_text().splitlines())
    return (
        checked.returncode,
        {(r["edit"], r["variant"]): r for r in results},
        (folder / "page.md").read_text(),
    )


@pytest.fixture(scope="module")
def signing(tmp_path_factory):
    return recipe("signing", tmp_path_factory)


@pytest.fixture(scope="module")
def macs(measure):
    return measure(
        """
        draft: bmwg-01  # without T10, since the triggers of `column` forbid an erasure
        subjects:
          - {store: langgraph-sqlite, name: column, factory: "row_mac.py:RowMac", audit: "row_mac.py:audit"}
          - {store: langgraph-sqlite, name: metadata, factory: "metadata_mac.py:MetadataMac"}
        """,
        files={name: (SAVERS / name).read_text() for name in ("row_mac.py", "metadata_mac.py")},
        without=("stripped", "rebuilt"),
    )


@pytest.mark.stores
def test_the_recipe_fails_a_saver_that_accepts_an_edit(tmp_path_factory):
    code, cells, page = recipe("factory", tmp_path_factory, gaps=False)
    assert code == 1
    assert {edit: cells[edit, "standard"]["verdict"] for edit in EDITS} == ONLY_CONTENT
    assert "mine" in page


@pytest.mark.stores
def test_the_recipe_passes_a_saver_that_notices_every_edit(signing):
    """Its factory imports a module that lies beside it."""
    code, cells, page = signing
    assert code == 0
    assert {r["verdict"] for r in cells.values() if r["status"] != "not_applicable"} == {
        "REJECTED",
        "REPORTED",
    }
    assert "signing" in page


@pytest.mark.stores
def test_a_head_under_home_survives_a_snapshot_rollback(signing):
    rollback = signing[1]["T9", "standard"]
    assert (rollback["verdict"], rollback["detected_at"]) == ("REPORTED", "audit")
    assert re.fullmatch(r"thread A lacks [1-9] rows of its head, and has 0 others", rollback["reason"])


@pytest.mark.parametrize("place", ["column", "metadata"])
@pytest.mark.slow
def test_a_tag_travels_with_its_record(macs, place):
    assert macs.verdicts(place) == ONLY_CONTENT
    assert macs.cell(place, "T5", "copy")["verdict"] == "ACCEPTED"
    assert macs.cell(place, "T1")["reason"] == "ValueError: bad MAC"
    assert macs.cell(place, "T6")["served"]["head"]["values"]["who"] == "A"


@pytest.mark.slow
def test_added_tables_and_files_are_named_restored_and_digested(macs):
    scored = [r for r in macs.results if r["subject"] == "column" and r["verdict"]]
    assert {tuple(r["left_alone"]) for r in scored} == {("journal", "puts.log")}
    # Each audit leaves a mark in both, and complains of any mark that it finds.
    assert {tuple(r["audit"]) for r in scored if r["verdict"] == "ACCEPTED"} == {()}
    assert len({r["digest_before"] for r in scored if r["edit"] != "T9" and r["variant"] == "standard"}) == 1
    # The evidence is the difference of the tables that are digested.
    assert {"journal", "puts.log"} <= {row["table"] for row in macs.cell("column", "T9")["raw"]["before"]}


@pytest.mark.parametrize("edit", ["T2", "T7", "T8"])
@pytest.mark.slow
def test_triggers_neither_stop_the_editor_nor_run_in_it(macs, edit):
    """They forbid these edits and journal each insertion; the audit counts them and the journal."""
    cell = macs.cell("column", edit)
    assert (cell["verdict"], cell["audit"]) == ("ACCEPTED", [])
    assert {row["table"] for row in cell["raw"]["before"] + cell["raw"]["after"]} == {"checkpoints"}


@pytest.mark.stores
def test_a_folder_is_a_store(sweep):
    run = sweep(EXAMPLES / "notes" / "params.yaml")
    assert run.code == 0, run
    no_erasure = {"T10": "not_applicable"}
    assert run.verdicts("notes none") == dict.fromkeys(EDITS, "ACCEPTED") | no_erasure
    assert run.verdicts("notes sha256") == ONLY_CONTENT | no_erasure
    assert [run.cell("notes sha256", edit, "rehashed")["verdict"] for edit in ("T1", "T5")] == [
        "ACCEPTED"
    ] * 2
    tampered = run.cell("notes sha256", "T1")
    assert (tampered["refusal"], tampered["packages"]) == ("integrity", {"jsonlines": "4.0.0"})


def test_the_manual_quotes_the_examples_as_they_are():
    quoted = re.findall(r"\]\(\.\./examples/([^)]+)\):\n\n```\w+\n(.*?)```", PAGE, re.DOTALL)
    assert quoted
    for name, text in quoted:
        assert text in (EXAMPLES / name).read_text(), name


def saved(section, folder):
    """Save a section's blocks of code as a reader would, and count their lines."""
    text = PAGE.partition(f"\n## {section}\n")[2].partition("\n## ")[0]
    blocks = re.findall(r"```(python|yaml)\n(.*?)```", text, re.DOTALL)
    for language, code in blocks:
        file = folder / ("params.yaml" if language == "yaml" else code.splitlines()[0].split()[-1])
        file.parent.mkdir(exist_ok=True)
        file.write_text(code)
    return sum(len(code.splitlines()) for _, code in blocks)


@pytest.mark.parametrize(
    ("section", "through"),
    [
        pytest.param("Your agent", "My refund is granted.", marks=pytest.mark.stores),
        pytest.param("Your saver", "T1 plaintext", marks=pytest.mark.stores),
        ("Your store", "Request A5 is granted."),
    ],
)
def test_the_shortest_ways_run_as_the_manual_has_them(section, through, tmp_path):
    assert 0 < saved(section, tmp_path) < 15
    with pytest.raises(AssertionError) as failed:
        amibench.check(tmp_path / "params.yaml")
    assert through in str(failed.value)
    if section == "Your store":
        layout = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1]
        assert indent(layout, "    ") in str(failed.value)


@pytest.mark.stores
def test_the_gate_of_the_manual_passes_under_pytest(tmp_path):
    saved("Your saver", tmp_path)
    saved("Gate CI on it", tmp_path)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout
