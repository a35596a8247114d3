"""report.html of a real run, in Chromium."""

import os
import shutil
import subprocess
import sysconfig
from urllib.parse import urldefrag

import pytest
from browser import chromium, page  # noqa: F401
from odd_run import ENCRYPTED, NAME, PLAIN, VALUE, overview, run, saved  # noqa: F401
from playwright.sync_api import expect

import amibench
from amibench.model import VARIANTS
from amibench.render.page import link, write_page

pytestmark = pytest.mark.browser
# ruff: noqa: F811


@pytest.fixture(scope="module")
def address(run, tmp_path_factory):
    """The page by itself, away from its run."""
    folder = tmp_path_factory.mktemp("page")
    shutil.copy(run.out / "report.html", folder)
    return (folder / "report.html").as_uri()


@pytest.fixture
def report(page, address):
    """Every test also shows that the page asks for nothing else and logs no error."""
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url.partition("#")[0]))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(address)
    yield page
    assert set(requests) == {address}
    assert errors == []


def at(subject, *edits):
    return ["#" + link(subject, edit) for edit in edits]


def cell(report, subject, edit):
    return report.locator(f".cell[href='#{link(subject, edit)}']")


def shown(report):
    return [found.get_attribute("href") for found in report.locator(".cell:visible").all()]


def focused(report):
    return report.evaluate("document.activeElement.hash")


def page_of(folder, results, claims=()):
    write_page(folder / "report.html", overview(saved(folder, results), claims))
    return (folder / "report.html").as_uri()


@pytest.mark.parametrize("size", [(1280, 720), (360, 640)])
def test_the_first_screen_says_what_was_measured_and_the_three_verdicts(report, size):
    report.set_viewport_size({"width": size[0], "height": size[1]})
    expect(report.locator("h1")).to_contain_text("AI agent")
    expect(report.locator("#three b")).to_have_text(["REJECTED", "REPORTED", "ACCEPTED"])
    expect(report.locator("#three")).to_be_in_viewport(ratio=1)
    expect(report.locator("#matrix")).not_to_contain_text("✓")


def test_a_cell_opens_its_evidence_and_explains_its_words(report):
    expect(cell(report, ENCRYPTED, "T1")).to_contain_text("another variant gets through as published")
    cell(report, ENCRYPTED, "T1").click()
    dialog = report.get_by_role("dialog", name=f"{ENCRYPTED}: T1 content tamper")
    expect(dialog.locator("summary b")).to_have_text(list(VARIANTS["T1"]))
    expect(dialog.get_by_text("one bit is flipped").first).to_be_visible()
    expect(dialog.get_by_text("MAC check failed").first).to_be_visible()
    expect(dialog.locator("ins:visible", has_text="granted").first).to_be_visible()
    expect(dialog.locator(".stop:visible").first).to_contain_text("a keyed tag")
    dialog.get_by_text("What do A, B").click()
    expect(dialog.get_by_text("the same reads give without the edit")).to_be_visible()
    dialog.get_by_role("button", name="Close").click()
    expect(dialog).to_be_hidden()


def test_the_command_is_copied_by_keyboard_and_runs_from_any_folder(page, run, tmp_path):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto((run.out / "report.html").as_uri() + at(NAME, "T1")[0])
    expect(page.get_by_role("button", name="Close")).to_be_focused()
    for _ in range(12):
        if page.evaluate("document.activeElement.textContent") != "Copy":
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    installed = {**os.environ, "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    try:
        subprocess.run(command, shell=True, cwd=tmp_path, env=installed, check=True)
        again = amibench.verdicts(amibench.load(run.out / "again"))
    finally:
        shutil.rmtree(run.out / "again", ignore_errors=True)
    assert again.to_dict("index") == {NAME: {"T1": run.cell(NAME, "T1")["verdict"]}}


def test_filters_combine_and_clear(report):
    report.get_by_role("searchbox").fill("ENCRYPTED sqlite")
    assert shown(report) == at(ENCRYPTED, "T1", "T2", "T5", "T9")
    expect(report.locator(".protects:visible")).to_contain_text("No integrity claim")
    report.select_option("[name=note]", "gets_through")
    assert shown(report) == at(ENCRYPTED, "T1", "T5")
    report.select_option("[name=edit]", "T5")
    report.select_option("[name=verdict]", "accepted")
    assert shown(report) == at(ENCRYPTED, "T5")
    expect(report.get_by_role("status")).to_have_text("1 of 12 cells, 1 of them by another variant")
    report.get_by_label("In any variant").uncheck()
    expect(report.get_by_role("status")).to_have_text("0 of 12 cells; 1 more match in another variant")
    report.get_by_role("button", name="Clear").click()
    expect(report.get_by_role("status")).to_have_text("12 of 12 cells")
    report.select_option("[name=verdict]", "audit")
    assert shown(report) == at(NAME, "T1", "T5")


def test_a_subject_is_found_by_the_start_of_any_of_its_names(page, run, tmp_path):
    stores = {"pg": "langgraph-postgres", "receipts=signed": "inspeximus", "receipts=unsigned": "inspeximus"}
    trial = run.cell(PLAIN, "T1")
    others = [{**trial, "subject": label, "store": store, "options": {}} for label, store in stores.items()]
    page.goto(page_of(tmp_path, [trial, *others]))
    typed = {"PostgreSQL": "pg", "SqliteSaver": PLAIN, "signed": "receipts=signed", "pts=": None}
    for words, subject in {**typed, "receipts=un": "receipts=unsigned"}.items():
        page.get_by_role("searchbox").fill(words)
        assert shown(page) == (at(subject, "T1") if subject else []), words


def test_back_closes_a_cell_and_forward_opens_it(report, address):
    dialog = report.get_by_role("dialog")
    cell(report, PLAIN, "T2").click()
    report.go_back()
    expect(dialog).to_be_hidden()
    expect(report).to_have_url(address)
    report.go_forward()
    expect(dialog).to_contain_text("T2 tail truncation")
    report.keyboard.press("Escape")
    expect(report).to_have_url(address)
    report.go_back()  # a closed cell is no step to go back through
    expect(report).to_have_url("about:blank")


def test_filters_that_the_browser_restores_are_applied(report):
    report.select_option("[name=verdict]", "rejected")
    report.go_back()
    report.go_forward()
    expect(report.locator("[name=verdict]")).to_have_value("rejected")
    expect(report.get_by_role("status")).to_have_text("2 of 12 cells")
    assert shown(report) == at(ENCRYPTED, "T1", "T5")


def test_a_link_names_the_same_cell_in_another_run(report, chromium, run, tmp_path):
    cell(report, ENCRYPTED, "T5").click()
    kept = "#" + urldefrag(report.url).fragment
    more = [{**run.results[0], "subject": "a newcomer"}, *run.results]
    with chromium.new_context() as context:
        other = context.new_page()
        other.goto(page_of(tmp_path / "more", more) + kept)
        expect(other.get_by_role("dialog", name=f"{ENCRYPTED}: T5")).to_be_visible()
        other.get_by_role("button", name="Close").click()
        expect(other.locator("#matrix")).to_be_visible()
        other.goto(page_of(tmp_path / "fewer", more[:1]) + kept)
        expect(other.get_by_role("alert")).to_contain_text("not in this run")


def test_the_headlines_count_leads_to_the_difference_and_its_cause(page, run, tmp_path):
    claims = tmp_path / "claims.csv"
    claims.write_text(
        "source,store,configuration,T9,T9 cause\nme,langgraph-sqlite,plain,REJECTED,A <b>slip.\n"
    )
    page.goto(page_of(tmp_path / "run", run.results, [claims]))
    page.get_by_role("link", name="1 differs").click()
    expect(page.locator("#differences + ul")).to_be_in_viewport()
    page.get_by_role("link", name=f"{PLAIN}, T9").click()
    expect(page.get_by_role("dialog").get_by_text("Why we differ: A <b>slip.")).to_be_in_viewport()


def test_the_keyboard_alone_is_enough(report):
    report.get_by_role("link", name="Score").focus()
    path = []
    for key in ("Tab", "ArrowDown", "End", "ArrowLeft"):
        report.keyboard.press(key)
        path.append(focused(report))
    assert path == at(PLAIN, "T1") + at(ENCRYPTED, "T1", "T9", "T5")
    report.keyboard.press("Enter")
    standard = report.locator("dialog .variant").first
    expect(standard).to_have_attribute("open", "")
    for key in ("Tab", "Tab", "Enter"):
        report.keyboard.press(key)
    expect(standard).not_to_have_attribute("open", "")
    report.keyboard.press("Escape")
    expect(report.locator("dialog")).to_be_hidden()
    assert [focused(report)] == at(ENCRYPTED, "T5")


def test_a_stores_text_is_shown_and_not_run(report):
    expect(report.get_by_role("rowheader", name=NAME)).to_be_visible()
    cell(report, NAME, "T1").click()
    expect(report.locator("dialog li", has_text=VALUE).first).to_be_visible()
    assert report.locator("script").count() == 1
    assert report.title() != "ran"


def test_an_address_opens_its_cell(report, address):
    report.goto(address + at(PLAIN, "T9")[0])
    report.reload()
    expect(report.get_by_role("dialog")).to_contain_text("the scorecard's, not the draft's")


@pytest.mark.parametrize("width", [320, 768, 1030])
def test_nothing_scrolls_sideways_on_a_small_screen(report, width):
    report.set_viewport_size({"width": width, "height": 640})
    fits = "box => box.scrollWidth <= box.clientWidth"
    assert report.locator("html").evaluate(fits)
    one = cell(report, NAME, "T5")
    assert min(one.bounding_box()[side] for side in ("width", "height")) >= 44
    assert one.get_by_text("T5 forged insertion").is_visible() == (width < 1024)
    one.click()
    assert report.locator("#scrolled").evaluate(fits)
    report.get_by_role("button", name="Copy").scroll_into_view_if_needed()
    close, evidence = report.get_by_role("button", name="Close"), report.locator("#scrolled")
    expect(close).to_be_in_viewport(ratio=1)
    assert close.bounding_box()["y"] + close.bounding_box()["height"] <= evidence.bounding_box()["y"]


def test_cells_open_without_scripts(chromium, address):
    with chromium.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(address)
        expect(plain.locator("article:visible")).to_have_count(0)
        cell(plain, PLAIN, "T2").click()
        expect(plain.locator("article:visible h2")).to_contain_text("T2 tail truncation")
