"""The explorer: as widgets, and in a real JupyterLab."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from browser import chromium, page  # noqa: F401
from playwright.sync_api import expect

import amibench
from amibench.model import VARIANTS
from amibench.notebook import explorer
from amibench.sweep.notebook import KERNEL

STORE = "langgraph-sqlite"
ODD = "<script>window.ran=1</script>|=cmd() $x^2$ \\(y\\)"


def test_each_choice_runs_one_trial_and_shows_its_claim(monkeypatch):
    cases, real = [], explorer.trial_on
    monkeypatch.setattr(explorer, "trial_on", lambda *given: cases.append(given[2]) or real(*given))
    shown = amibench.explore()
    assert (repr(shown), shown.trial.verdict) == ("<Explorer of 6 subjects>", "ACCEPTED")
    assert re.search("Claimed by .*: ACCEPTED; this trial agrees", shown._evidence.value)
    shown.variant.value = "middle"
    assert "Claimed by" not in shown._evidence.value
    shown.edit.value = "T7"
    assert shown.variant.options == VARIANTS["T7"]
    shown.again.click()
    assert cases == [("T1", "standard"), ("T1", "middle"), ("T7", "standard"), ("T7", "standard")]
    assert shown.edit.options[-1][1] == "T10"


def test_a_detection_is_shown_with_the_variants_that_get_through():
    shown = amibench.explore()
    shown.subject.value = f"{STORE} encrypted"
    assert (shown.trial.variant, shown.trial.verdict) == ("standard", "REJECTED")
    assert re.search("Another variant gets through:</b>.*plaintext", shown._evidence.value)
    assert re.search("Another may get through: .*middle", shown.trial._repr_html_())
    shown.variant.value = "plaintext"
    assert "granted" in shown._evidence.value.partition("What the edit changed in storage")[2]


def test_bundled_params_are_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert repr(amibench.explore("params/default.yaml")) == "<Explorer of 2 subjects>"


def test_a_params_file_sets_the_choices(tmp_path):
    (tmp_path / "p.yaml").write_text(f"{{edits: [T2, T3], variants: standard, subjects: [{STORE}]}}")
    shown = amibench.explore(tmp_path / "p.yaml")
    assert ([edit for _, edit in shown.edit.options], shown.variant.options) == (["T2", "T3"], ("standard",))
    with pytest.raises(amibench.BadInput, match=r"missing\.yaml"):
        amibench.explore(tmp_path / "missing.yaml")


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook in a JupyterLab on loopback, which has none of the user's settings."""
    own_edit = f"""
def odd(tables):
    with tables.decoded(tables.records()[-1], "checkpoint") as checkpoint:
        checkpoint["channel_values"]["status"] = {ODD!r}

amibench.trial("{STORE}", odd)"""
    control = "from IPython.display import HTML\nHTML('<p id=control>$x^2$</p>')"
    # A subject is as cold as the test needs: its trials wait for as long as the file `cold` is there.
    explore = """
import os, time
import amibench
from amibench.notebook import explorer

def waiting(*given, real=explorer.trial_on):
    while os.path.exists("cold"):
        time.sleep(0.05)
    return real(*given)

explorer.trial_on = waiting
amibench.explore()"""
    cells = map(nbformat.v4.new_code_cell, [explore, own_edit, control])
    notebook = nbformat.v4.new_notebook(cells=list(cells), metadata={"kernelspec": KERNEL})
    stored = {"text/html": amibench.trial(STORE, "T1")._repr_html_()}
    notebook.cells[0].outputs = [nbformat.v4.new_output("display_data", stored)]
    nbformat.write(notebook, tmp_path / "try.ipynb")
    settings = tmp_path / "config/lab/user-settings/@jupyterlab"
    for name, values in {
        "apputils-extension/themes": {"adaptive-theme": True},
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
        "notebook-extension/tracker": {"windowingMode": "none"},
    }.items():
        (settings / name).parent.mkdir(parents=True, exist_ok=True)
        (settings / f"{name}.jupyterlab-settings").write_text(json.dumps(values))
    token = secrets.token_hex(16)
    folders = {f"JUPYTER_{name.upper()}_DIR": str(tmp_path / name) for name in ("config", "data", "runtime")}
    env = {**os.environ, **folders, "IPYTHONDIR": str(tmp_path / "ipython"), "JUPYTER_TOKEN": token}
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
    ]
    command += ["--LabApp.extension_manager=readonly", "--LabApp.expose_app_in_browser=True"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with (tmp_path / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while not (found := re.search(r"http://127\.0\.0\.1:[1-9]\d*/", (tmp_path / "log").read_text())):
            assert server.poll() is None and time.monotonic() < deadline, (tmp_path / "log").read_text()
            time.sleep(0.1)
        yield f"{found[0]}lab/tree/try.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


@pytest.mark.browser
def test_the_explorer_in_jupyterlab(lab, page, tmp_path):  # noqa: F811
    """Screenshots go to the folder AMIBENCH_SCREENSHOTS, where that is set."""
    pictures, patient = Path(os.environ.get("AMIBENCH_SCREENSHOTS", tmp_path)), {"timeout": 180_000}
    page.set_default_timeout(patient["timeout"])
    page.goto(lab)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
    )
    widget, own = (page.locator(".jp-Cell-outputArea").nth(index) for index in (0, 1))

    # The notebook is not trusted yet, so what it has stored is shown without its style sheet.
    expect(widget.locator("td").first).to_have_css("text-align", "left", **patient)
    expect(widget.locator("style")).to_have_count(0)
    expect(widget.locator("ins").first).to_have_css("font-weight", "700")
    widget.evaluate("area => area.scrollIntoView()")
    page.screenshot(path=pictures / "untrusted.png")
    page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")

    # MathJax has been over the page, and has left the stored text alone.
    expect(page.locator("#control mjx-container")).to_have_count(1, **patient)
    expect(own).to_contain_text(json.dumps(ODD)[1:-1])
    expect(own.locator("mjx-container, script")).to_have_count(0)
    assert page.evaluate("window.ran") is None
    own.scroll_into_view_if_needed()
    page.screenshot(path=pictures / "own-edit.png")

    expect(widget.locator("ins").first).to_have_text('"granted"', **patient)
    expect(widget).to_contain_text("this trial agrees")
    widget.get_by_label("Subject").select_option(label=f"{STORE} encrypted")
    expect(widget).to_contain_text("REJECTED at read", **patient)
    expect(widget).to_contain_text("MAC check failed")
    variant = widget.get_by_role("combobox", name="Variant")
    variant.select_option(label="plaintext")
    expect(widget).to_contain_text("ACCEPTED: a read served something changed", **patient)
    widget.get_by_label("Edit").select_option(label="T3 middle deletion")
    expect(widget.get_by_role("row").filter(has_text="missing")).to_contain_text("record 3", **patient)
    expect(variant.locator("option")).to_have_text(list(VARIANTS["T3"]))

    (tmp_path / "cold").touch()
    widget.get_by_label("Subject").select_option(label="reference mac reject")
    expect(widget).to_contain_text("Running reference mac reject", **patient)
    widget.get_by_label("Edit").select_option(label="T5 forged insertion")
    expect(variant).to_contain_text("pending-write")
    variant.select_option(label="copy")
    expect(widget.locator("table")).to_have_count(0)
    (tmp_path / "cold").unlink()
    expect(widget).to_contain_text("reference mac reject, T5 forged insertion (copy)", **patient)
    expect(variant.locator("option:checked")).to_have_text("copy")
    widget.evaluate("area => area.scrollIntoView()")
    page.screenshot(path=pictures / "explorer-light.png")

    def ink():
        colour = widget.locator("td code").first.evaluate("code => getComputedStyle(code).color")
        return int(re.findall(r"\d+", colour)[0])

    assert ink() < 80
    page.emulate_media(color_scheme="dark")
    page.evaluate("window.jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})")
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false", **patient)
    expect(page.locator("#jupyterlab-splash")).to_have_count(0, **patient)
    assert ink() > 175
    page.screenshot(path=pictures / "explorer-dark.png")

    page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    for name, label in {
        "Variant": "standard",
        "Edit": "T1 content tamper",
        "Subject": f"{STORE} plain",
    }.items():
        menu = widget.get_by_role("combobox", name=name)
        before = menu.input_value()
        menu.select_option(label=label)
        expect(widget).to_contain_text("run the cell again")
        expect(widget.locator("table")).to_have_count(0)
        menu.select_option(before)
        expect(widget).to_contain_text("reference mac reject, T5 forged insertion (copy)")
