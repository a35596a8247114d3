"""report.html of a real run, in Chromium."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from urllib.parse import urldefrag

import pytest
from browser import chromium, page  # noqa: F401
from conftest import ROOT
from odd_run import ENCRYPTED, NAME, PLAIN, VALUE, costed, overview, run, saved, without_verdict  # noqa: F401
from playwright.sync_api import expect

import amibench
from amibench.model import VARIANTS
from amibench.report.page import link, write_page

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
    for _ in range(40):
        if page.evaluate("document.activeElement.textContent") != "Copy":
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    installed = {**os.environ, "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    subprocess.run(command, shell=True, cwd=tmp_path, env=installed | {"TMPDIR": str(tmp_path)}, check=True)
    again = amibench.verdicts(amibench.load(next(tmp_path.glob("*/results.jsonl"))))
    assert again.to_dict("index") == {NAME: {"T1": run.cell(NAME, "T1")["verdict"]}}


def test_filters_combine_and_clear(report):
    report.get_by_role("searchbox").fill("ENCRYPTED sqlite")
    assert shown(report) == at(ENCRYPTED, "T1", "T2", "T5", "T9")
    expect(report.locator(".protects:visible")).to_contain_text("No integrity claim")
    report.select_option("[name=note]", "gets_through")
    assert shown(report) == at(ENCRYPTED, "T1", "T5")
    report.select_option("[name=edit]", "T5")
    report.select_option("[name=verdict]", "accepted")
    assert shown(report) == []  # a filter for a verdict shows only results that say it
    report.get_by_label("In any variant").check()
    assert shown(report) == at(ENCRYPTED, "T5")
    expect(report.get_by_role("status")).to_have_text("1 of 12 results, 1 of them by another variant")
    report.get_by_label("In any variant").uncheck()
    expect(report.get_by_role("status")).to_have_text("0 of 12 results; 1 more match in another variant")
    report.get_by_role("button", name="Clear").click()
    expect(report.get_by_role("status")).to_have_text("12 of 12 results")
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


def test_forward_opens_the_cell_though_the_browser_tells_of_its_closing_late(report):
    report.evaluate("""() => addEventListener("close", (event) => {
        event.stopPropagation();
        addEventListener("popstate", () => event.target.dispatchEvent(new Event("close")), { once: true });
        history.back = () => (window.wentBack = true);
        history.forward();
    }, { capture: true, once: true })""")
    cell(report, PLAIN, "T2").click()
    report.evaluate("history.back()")
    report.wait_for_function("() => Object.hasOwn(history, 'back') && document.querySelector('dialog').open")
    assert not report.evaluate("window.wentBack")


def test_filters_that_the_browser_restores_are_applied(report):
    report.select_option("[name=verdict]", "rejected")
    report.go_back()
    report.go_forward()
    expect(report.locator("[name=verdict]")).to_have_value("rejected")
    expect(report.get_by_role("status")).to_have_text("2 of 12 results")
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
    report.get_by_role("link", name="Score", exact=True).focus()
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
    expect(report.locator("#matrix").get_by_role("rowheader", name=NAME)).to_be_visible()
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


@pytest.fixture(scope="module")
def tab(chromium):
    """One for the tests below, each of which goes to its own address."""
    with chromium.new_context() as context:
        yield context.new_page()


def visit(tab, address, width=1280):
    tab.goto("about:blank")
    tab.set_viewport_size({"width": width, "height": 720})
    tab.goto(address)
    return tab


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    file = tmp_path_factory.mktemp("reference") / "report.html"
    write_page(file, overview(ROOT / "outputs/reference"))
    return file.as_uri()


@pytest.fixture(scope="module")
def mended(run, tmp_path_factory):
    """Real trials, put together into the cases that a page once told wrongly."""
    refused, audited = run.cell(ENCRYPTED, "T1"), run.cell(NAME, "T1")
    changed = refused["raw"]["before"][0]["table"]
    results = [
        refused | {"left_alone": [changed, "untouched"]},
        audited | {"variant": "middle"},
        without_verdict(audited, "not_applicable", "it has no `tail`") | {"edit": "T2"},
        audited | {"edit": "T2", "variant": "all"},
        without_verdict(audited, "not_applicable", "no side table")
        | {"edit": "T2", "variant": "with-writes"},
    ]
    mine = {"subject": "mine", "store": "langgraph-postgres", "options": {"factory": "mine.py:make"}}
    return page_of(tmp_path_factory.mktemp("mended"), [result | mine for result in results])


def test_the_reference_page_opens_in_two_seconds_and_answers_by_keyboard_on_a_phone(tab, reference):
    visit(tab, "about:blank", 360)
    meter = tab.context.new_cdp_session(tab)
    meter.send("Performance.enable", {"timeDomain": "threadTicks"})  # its own work, however busy the machine
    tab.goto(reference)
    assert tab.locator("html").evaluate("box => box.scrollWidth <= box.clientWidth")
    spent = {found["name"]: found["value"] for found in meter.send("Performance.getMetrics")["metrics"]}
    assert 0.01 < spent["TaskDuration"] < 2
    stopping, audited = (tab.locator("#leaders > div").nth(number) for number in (0, 1))
    expect(stopping.locator("li b").first).to_have_text("Stops:")
    expect(audited).to_contain_text(re.compile("Gets through: .*Cost: ", re.DOTALL))
    stopping.locator("a").first.focus()
    tab.keyboard.press("Enter")
    expect(tab.locator("tr:target th")).to_contain_text(stopping.locator("a").first.inner_text())
    expect(tab.locator("tr:target th")).to_be_in_viewport()


def test_the_reference_page_states_its_result_in_few_words_and_keeps_the_rest_folded(tab, reference):
    visit(tab, reference)
    expect(tab.locator("#result")).to_contain_text(re.compile(r"in \d+ configurations.* noticed no edit"))
    expect(tab.locator("#result")).to_be_in_viewport(ratio=1)
    expect(tab.locator("#edits li")).to_have_count(10)
    assert len(tab.locator("body").inner_text().split()) <= 2500
    rows = tab.locator("tr[data-subject]:visible")
    few = rows.count()
    tab.get_by_role("checkbox", name="Show all").check()
    assert few < rows.count() == tab.locator("tr[data-subject]").count()
    tab.locator("nav").get_by_role("link", name="Limits").click()
    expect(tab.locator("#limits li").first).to_be_in_viewport()
    store = tab.locator(".store", has_text="CONTINUUM")
    expect(store.get_by_text("Cost:").first).to_be_hidden()
    store.locator("summary").click()
    expect(store.get_by_text("Cost:").first).to_be_visible()


def test_a_claim_that_something_gets_through_opens_at_its_variant(report):
    evidence = report.locator("#ranking").get_by_role("link", name=f"Evidence for {ENCRYPTED}")
    variant = evidence.get_attribute("href").partition("--")[2]
    evidence.click()
    for _ in range(2):
        named = report.locator(f"dialog .variant[id$='--{variant}']")
        expect(named.locator("summary")).to_contain_text("ACCEPTED")
        expect(named.locator(".did")).to_be_in_viewport()
        report.reload()


def test_closing_a_result_after_a_section_link_keeps_the_place_and_the_focus(report):
    report.locator("nav").get_by_role("link", name="Verdicts").click()
    report.get_by_role("link", name=f"Evidence for {NAME}").last.click()
    place = report.evaluate("scrollY")
    report.keyboard.press("Escape")
    expect(report).to_have_url(re.compile("#verdicts$"))
    expect(report.get_by_role("link", name=f"Evidence for {NAME}").last).to_be_focused()
    assert report.evaluate("scrollY") == place


def test_the_key_has_only_marks_that_the_matrix_uses(report):
    expect(report.locator("#key")).to_contain_text("another variant gets through")
    expect(report.locator("#key")).not_to_contain_text(re.compile("MIXED|the agent acted|by accident"))


def test_a_tie_for_the_most_refusals_is_named(tab, run, tmp_path):
    refused, missed = run.cell(ENCRYPTED, "T1"), run.cell(ENCRYPTED, "T1", "plaintext")
    visit(tab, page_of(tmp_path, [refused, missed, refused | {"subject": "firm"}]))
    expect(tab.locator("#leaders > div").first).to_contain_text(
        re.compile(f"firm.*ties with {ENCRYPTED}", re.DOTALL)
    )


def test_no_verdict_breaks_inside_the_word_or_leaves_its_cell(tab, reference):
    broken = """words => words.filter(word => /^[A-Z]+$/.test(word.textContent)).filter(word =>
        word.getClientRects().length > 1
        || word.getBoundingClientRect().right > word.parentNode.getBoundingClientRect().right).length"""
    visit(tab, reference)
    for width in (1025, 1200, 1366, 1920):
        tab.set_viewport_size({"width": width, "height": 720})
        assert tab.locator(".cell b").evaluate_all(broken) == 0, width


def test_the_ranking_sorts_by_points_and_by_cost(tab, run, tmp_path):
    refused, audited, missed = run.cell(ENCRYPTED, "T1"), run.cell(NAME, "T1"), run.cell(PLAIN, "T1")
    edits = {"few": [refused], "many": [audited] * 3 + [missed], "brittle": [refused] * 2}
    results = [
        trial | {"subject": name, "edit": f"T{number}"}
        for name, trials in edits.items()
        for number, trial in enumerate(trials, 1)
    ]
    results += [missed | {"subject": "brittle", "edit": edit, "variant": "rehashed"} for edit in ("T1", "T2")]
    first = {result["subject"]: result for result in reversed(results)}
    costed(tmp_path / "cost", (first["few"], 9.0), (first["brittle"], 10.0))
    visit(tab, page_of(tmp_path / "run", results))
    names = tab.locator(".ranking tbody th")
    expect(names).to_contain_text(["many", "few", "brittle"])
    tab.get_by_label("Strict score").focus()
    tab.keyboard.press("ArrowRight")
    expect(names).to_contain_text(["brittle", "many", "few"])
    tab.keyboard.press("ArrowRight")
    expect(names).to_contain_text(["few", "brittle", "many"])
    expect(tab.locator("[aria-sort=ascending]")).to_have_text("Cost")
    assert tab.locator("#ranking img").evaluate("chart => chart.naturalWidth") > 500


def test_back_from_a_link_opened_afresh_returns_to_the_matrix(tab, address):
    visit(tab, address + at(ENCRYPTED, "T5")[0])
    expect(tab.get_by_role("dialog")).to_be_visible()
    tab.go_back()
    expect(tab).to_have_url(address)
    expect(tab.get_by_role("dialog")).to_be_hidden()
    expect(cell(tab, ENCRYPTED, "T5")).to_be_in_viewport()


def test_the_keyboard_scrolls_the_evidence_and_not_the_page_behind(tab, address):
    cell(visit(tab, address), ENCRYPTED, "T5").click()
    before, evidence = tab.evaluate("scrollY"), tab.locator("#scrolled")
    for key in ("ArrowDown", "PageDown", "End"):
        tab.keyboard.press(key)
    expect(evidence.get_by_role("button", name="Copy")).to_be_in_viewport()
    assert evidence.evaluate("box => box.scrollTop") > 0
    assert tab.evaluate("scrollY") == before


def test_evidence_says_that_no_audit_ran_and_lists_no_changed_table_as_left_alone(tab, mended):
    standard = visit(tab, mended + at("mine", "T1")[0]).locator("dialog .variant").first
    expect(standard).to_contain_text("No audit ran.")
    expect(standard.locator("p", has_text="left alone")).to_have_text("The attacker left alone: untouched")


def test_cells_and_lists_tell_the_standard_variant_from_the_others(tab, mended):
    visit(tab, mended)
    expect(cell(tab, "mine", "T1")).to_contain_text("another variant is only reported")
    expect(cell(tab, "mine", "T1")).not_to_contain_text("gets through")
    expect(cell(tab, "mine", "T2")).to_contain_text("all is REPORTED (audit)")
    expect(tab.locator(".group")).to_have_text("Your own and other stores")
    tab.get_by_role("link", name="1 result has no verdict").click()
    expect(tab.locator("#no-verdict + table td")).to_have_text(
        ["not_applicable", "it has no tail", "T2", "mine"]
    )
    cell(tab, "mine", "T2").click()
    expect(tab.locator("dialog code", has_text="tail").first).to_have_text("tail")
    assert "`" not in tab.locator("dialog .variant").first.inner_text()


def test_the_filter_takes_a_phrase(tab, mended):
    visit(tab, mended).get_by_role("searchbox").fill("LangGraph on PostgreSQL")
    assert shown(tab) == at("mine", "T1", "T2")
    tab.get_by_role("searchbox").fill("LangGraph on Redis")
    assert shown(tab) == []


def test_the_filter_finds_another_form_of_a_word(report):
    report.get_by_role("searchbox").fill("encryption")
    assert shown(report) == at(ENCRYPTED, "T1", "T2", "T5", "T9")


def test_a_moved_page_of_a_checkout_gives_a_command_that_leaves_the_run_alone(tab, run, tmp_path):
    folder = shutil.copytree(run.out, tmp_path / "checkout/outputs/kept")
    manifest = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(manifest | {"program": "../../.venv/bin/amibench"}))
    (program := tmp_path / "checkout/.venv/bin/amibench").parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\ntest -f "$2" && echo "$8"')
    program.chmod(0o755)
    write_page(tmp_path / "moved.html", overview(folder))
    visit(tab, (tmp_path / "moved.html").as_uri() + at(PLAIN, "T1")[0])
    command = tab.locator("dialog pre").inner_text()
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    out = subprocess.check_output(command, shell=True, cwd=tmp_path / "checkout", env=env, text=True)
    assert Path(out.strip()).parent == tmp_path


def test_the_page_of_releases_says_what_is_unchanged_and_shares_its_evidence(tab, run, tmp_path):
    trial = run.cell(PLAIN, "T1")
    results = [
        trial | {"subject": f"mine lib=={at}", "packages": {"lib": at}} for at in ("1.1", "1.2", "1.10")
    ]
    write_page(tmp_path / "report.html", overview(saved(tmp_path, results)), lean=True)
    visit(tab, (tmp_path / "report.html").as_uri())
    expect(tab.locator("#releases")).to_contain_text("In 3 of the 3 rows, no verdict changes")
    expect(tab.locator("#releases li")).to_have_text(
        "mine: unchanged over 3 releases of lib, from 1.1 to 1.10."
    )
    cell(tab, "mine lib==1.10", "T1").click()
    tab.get_by_role("link", name="its evidence").click()
    expect(tab.get_by_role("dialog", name="mine lib==1.1: T1")).to_contain_text("What was served")
