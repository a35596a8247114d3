"""The README says what the reference runs say, and the manual's links lead somewhere."""

import re
import runpy

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_findings_are_those_of_the_reference_runs():
    updated, readme = runpy.run_path(ROOT / "scripts/readme.py")["updated"], (ROOT / "README.md").read_text()
    assert updated(readme) == readme
    assert updated(readme.replace(" agree with a claim", "0 agree with a claim")) == readme


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_has_its_file_and_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)(?:#([^)]+))?\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), f"{target}#{anchor}"
