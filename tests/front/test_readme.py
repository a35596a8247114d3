"""The README says what the reference runs say, and the manual's links lead somewhere."""

import json
import re
import runpy

import pytest
from conftest import ROOT
from PIL import Image

from amibench.analysis.overview import Overview
from amibench.report.picture import draw_stores, pick_stores

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(ROOT / "scripts/readme.py")


@pytest.fixture(scope="module")
def reference():
    return Overview(ROOT / "outputs/reference")


def test_the_table_and_the_findings_are_those_of_the_reference_run(script, reference):
    readme = (ROOT / "README.md").read_text()
    stale = readme.replace("We reproduced ", "We reproduced 9").replace("| ACCEPTED |", "| REJECTED |")
    assert stale != readme == script["update"](stale, reference)


def test_the_picture_has_one_row_for_each_store(reference):
    shown = [(answer.role, answer.store) for answer in pick_stores(reference)]
    assert sorted(shown) == sorted({(row.role, row.store) for row in reference.rows})
    assert Image.open(ROOT / "outputs/reference/stores.png").size == tuple(
        map(int, draw_stores(reference).bbox.size)
    )


def test_an_edit_that_needs_the_next_write_is_told_apart(script, tmp_path):
    subject = {"format": 1, "subject": "chain", "store": "atelya-attest", "options": {}, "packages": {}}
    trial = subject | {"edit": "T1", "repeat": 1, "status": "scored", "effect": "changed"}
    lines = [
        trial | {"variant": "standard", "verdict": "REPORTED", "detected_at": "audit"},
        trial | {"variant": "next-write", "verdict": "ACCEPTED"},
    ]
    (tmp_path / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    products, other_ways = script["list_findings"](Overview(tmp_path))[2:4]
    assert "Of 1 product made to detect tampering, none can refuse" in products
    assert "none still missed some way of making an edit**, and 1 missed an edit only if" in other_ways


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_has_its_file_and_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)(?:#([^)]+))?\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), f"{target}#{anchor}"
