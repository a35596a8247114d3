"""report.html of a real run, in Chromium."""

import shutil

import pytest
from browser import chromium, page  # noqa: F401
from odd_run import ENCRYPTED, NAME, VALUE, run  # noqa: F401
from playwright.sync_api import expect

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


def shown(report):
    return [cell.get_attribute("href") for cell in report.locator(".cell:visible").all()]


def focused(report):
    return report.evaluate("document.activeElement.hash")


def test_a_cell_opens_its_evidence_and_command(report):
    cell = report.locator("a[href='#s2-T1']")
    expect(cell).to_contain_text("REJECTED")
    expect(cell).to_contain_text("✓ replication")
    cell.click()
    dialog = report.get_by_role("dialog", name=f"{ENCRYPTED}: T1 content tamper")
    expect(dialog.locator("summary b")).to_have_text(["standard", "middle", "plaintext", "rehashed"])
    expect(dialog.get_by_text("MAC check failed").first).to_be_visible()
    expect(dialog.locator("ins:visible", has_text="granted").first).to_be_visible()
    expect(dialog.locator("pre")).to_have_text(
        f"amibench sweep repeat.yaml --subject '{ENCRYPTED}' --edit T1 --out again"
    )
    dialog.get_by_role("button", name="Close").click()
    expect(dialog).to_be_hidden()


def test_filters_combine_and_clear(report):
    report.get_by_role("searchbox").fill("ENCRYPTED sqlite")
    assert shown(report) == ["#s2-T1", "#s2-T2", "#s2-T5", "#s2-T9"]
    expect(report.locator(".protects:visible")).to_contain_text("No integrity claim")
    report.select_option("[name=note]", "variants")
    assert shown(report) == ["#s2-T1", "#s2-T5"]
    report.select_option("[name=edit]", "T5")
    assert shown(report) == ["#s2-T5"]
    report.select_option("[name=verdict]", "accepted")
    expect(report.get_by_role("status")).to_have_text("0 of 12 cells")
    report.get_by_role("button", name="Clear").click()
    expect(report.get_by_role("status")).to_have_text("12 of 12 cells")
    report.select_option("[name=verdict]", "audit")
    assert shown(report) == ["#s3-T1", "#s3-T5"]


def test_the_keyboard_alone_is_enough(report):
    report.get_by_role("button", name="Clear").focus()
    path = []
    for key in ("Tab", "ArrowDown", "End", "ArrowLeft"):
        report.keyboard.press(key)
        path.append(focused(report))
    assert path == ["#s1-T1", "#s2-T1", "#s2-T9", "#s2-T5"]
    report.keyboard.press("Enter")
    standard = report.locator("dialog details").first
    expect(standard).to_have_attribute("open", "")
    report.keyboard.press("Tab")
    report.keyboard.press("Enter")
    expect(standard).not_to_have_attribute("open", "")
    report.keyboard.press("Escape")
    expect(report.locator("dialog")).to_be_hidden()
    assert focused(report) == "#s2-T5"


def test_a_stores_text_is_shown_and_not_run(report):
    expect(report.get_by_role("rowheader", name=NAME)).to_be_visible()
    report.locator("a[href='#s3-T1']").click()
    expect(report.locator("dialog li", has_text=VALUE).first).to_be_visible()
    assert report.locator("script").count() == 1
    assert report.title() != "ran"


def test_an_address_opens_its_cell(report, address):
    report.goto(f"{address}#s1-T9")
    report.reload()
    expect(report.get_by_role("dialog")).to_contain_text("the scorecard's, not the draft's")


@pytest.mark.parametrize("width", [320, 768, 1030])
def test_nothing_scrolls_sideways_on_a_small_screen(report, width):
    report.set_viewport_size({"width": width, "height": 640})
    fits = "box => box.scrollWidth <= box.clientWidth"
    assert report.locator("html").evaluate(fits)
    cell = report.locator("a[href='#s3-T5']")
    assert min(cell.bounding_box()[side] for side in ("width", "height")) >= 44
    assert cell.get_by_text("T5 forged insertion").is_visible() == (width < 1024)
    cell.click()
    assert report.get_by_role("dialog").evaluate(fits)


def test_cells_open_without_scripts(chromium, address):
    with chromium.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(address)
        expect(plain.locator("article:visible")).to_have_count(0)
        plain.locator("a[href='#s1-T2']").click()
        expect(plain.locator("article:visible h2")).to_contain_text("T2 tail truncation")
