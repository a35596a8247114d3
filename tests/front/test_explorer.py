"""A trial's evidence as HTML, and the explorer: as widgets, and in a real JupyterLab."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from html import unescape
from pathlib import Path

import nbformat
import pytest
from browser import chromium, page  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

import amibench
from amibench.front import explorer
from amibench.render.alignment import aligned
from amibench.render.evidence import evidence_html
from amibench.sweep.notebook import KERNEL

STORE = "langgraph-sqlite"
ODD = "<script>window.ran=1</script>|=cmd() $x^2$ \\(y\\)"
OUR_TAGS = {"div", "p", "b", "i", "br", "ul", "li", "code", "del", "ins"}
OUR_TAGS |= {"table", "caption", "thead", "tbody", "tr", "th", "td"}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("<>&\"'a$ \u202e\ud800"),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("<b>", max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)


def shown(baseline, served, **more):
    reads = [{"head": None, "history": history} for history in (baseline, served)]
    return evidence_html({"verdict": "ACCEPTED", "baseline": reads[0], "served": reads[1], **more})


def marks(html, tag):
    return [unescape(text) for text in re.findall(f"<{tag}>(.*?)</{tag}>", html)]


def differences(html):
    return re.findall(r'<tr class="differs"><th>(.*?)</th>', html)


def evidence(*arguments, **options):
    return evidence_html(json.loads(json.dumps(vars(amibench.trial(STORE, *arguments, **options)))))


def test_only_the_changed_field_is_marked():
    html = evidence("T1")
    assert differences(html) == ["≠ checkpoint", "≠ head", "≠ record 1"]
    assert (marks(html, "del"), marks(html, "ins")) == (3 * ['"pending"'], 3 * ['"granted"'])


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (("T3",), ["- deleted", "- record 3"]),
        (("T3", "relinked"), ["- deleted", "≠ parent_checkpoint_id", "- record 3"]),
        (("T4",), ["≠ checkpoint", "≠ checkpoint", "≠ record 3", "≠ record 4"]),
        (("T5",), ["+ inserted", "≠ head", "+ record"]),
    ],
)
def test_missing_moved_and_added_records_show_as_such(case, expected):
    assert differences(evidence(*case)) == expected


def test_a_refusal_shows_the_flipped_digit_and_the_exception():
    html = evidence("T1", serializer="encrypted")
    assert differences(html) == ["≠ checkpoint", "! head", "! history"]
    assert int(marks(html, "del")[0], 16) ^ int(marks(html, "ins")[0], 16) == 1
    assert "ValueError: MAC check failed" in marks(html, "ins")


def test_a_changed_record_is_paired_with_its_like_beside_a_missing_one():
    records = [{"n": n, "text": f"note {n}"} for n in range(4)]
    served = [records[0], {"n": 2, "text": "other"}, records[3]]
    assert differences(shown(records, served)) == ["- record 2", "≠ record 3"]


def test_signals_audit_and_resumed_are_shown():
    signal = {"at": "head", "origin": "log", "text": "odd row"}
    resumed = {"baseline": {"ran": False}, "served": {"ran": True}}
    html = shown([], [], signals=[signal], audit=["bad hash"], resumed=resumed)
    assert {"head, log: odd row", "bad hash"} <= set(marks(html, "code"))
    assert (differences(html), marks(html, "ins")) == (["≠ resumed"], ["true"])


def test_a_long_history_is_capped_and_says_so():
    records = [{"n": n, "text": "x" * 5000} for n in range(1000)]
    one, all_lost = shown(records, records[:700] + records[701:]), shown(records, [])
    assert differences(one) == ["- record 701"]
    assert "700 records are the same" in one
    assert "990 more records differ and are not shown" in all_lost
    assert max(len(one), len(all_lost)) < 6000


def test_a_difference_deep_in_a_long_value_is_not_what_is_cut():
    old = {**dict.fromkeys(map(str, range(50)), 0), "text": "a" * 900 + "X" + "b" * 900}
    html = shown([old], [{**old, "text": old["text"].replace("X", "Y")}])
    assert (marks(html, "del"), marks(html, "ins")) == (["X"], ["Y"])


@given(VALUES, VALUES, st.text("<>&\"'img "))
def test_whatever_is_stored_stays_text(old, new, word):
    rows = {
        side: [{"table": word, "cells": {word: value}}] for side, value in (("before", old), ("after", new))
    }
    signal = dict.fromkeys(("at", "origin", "text"), word)
    words = dict.fromkeys(("reason", "context", "effect", "refusal", "detected_at"), word)
    html = shown([old], [new], raw=rows, signals=[signal], audit=[word], left_alone=[word], **words)
    rest = re.sub(rf'</?({"|".join(OUR_TAGS)})( (class|colspan)="[\w -]+")?>', "", str(html))
    assert not set(rest) & set("<>\u202e\ud800")
    assert html.count("<b>") == html.count("</b>")


@given(st.lists(st.integers(0, 4)), st.lists(st.integers(0, 4)))
def test_alignment_keeps_every_record_once_and_in_order(old, new):
    pairs = aligned(old, new)
    assert [i for i, _ in pairs if i is not None] == list(range(len(old)))
    assert [j for _, j in pairs if j is not None] == list(range(len(new)))


def test_showing_evidence_needs_no_pandas():
    code = "import sys, amibench.render.display; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_each_choice_runs_one_trial_and_shows_its_claim(monkeypatch):
    cases, real = [], explorer.trial_on
    monkeypatch.setattr(explorer, "trial_on", lambda *given: cases.append(given[2]) or real(*given))
    shown = amibench.explore()
    assert (repr(shown), shown.trial.verdict) == ("<Explorer of 6 subjects>", "ACCEPTED")
    assert re.search("Claimed by .*: ACCEPTED; ✓ this trial agrees", shown.children[-1].value)
    shown.variant.value = "middle"
    assert "Claimed by" not in shown.children[-1].value
    shown.edit.value = "T7"
    assert shown.variant.options == ("standard", "oldest")
    shown.again.click()
    assert cases == [("T1", "standard"), ("T1", "middle"), ("T7", "standard"), ("T7", "standard")]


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
    cells = map(nbformat.v4.new_code_cell, ["import amibench\namibench.explore()", own_edit, control])
    notebook = nbformat.v4.new_notebook(cells=list(cells), metadata={"kernelspec": KERNEL})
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
    page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
    widget, own = (page.locator(".jp-Cell-outputArea").nth(index) for index in (0, 1))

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
    widget.get_by_label("Variant").select_option(label="plaintext")
    expect(widget).to_contain_text("ACCEPTED: a read served something changed", **patient)
    widget.get_by_label("Edit").select_option(label="T3 middle deletion")
    expect(widget.get_by_role("row").filter(has_text="missing")).to_contain_text("record 3", **patient)
    expect(widget.get_by_label("Variant").locator("option")).to_have_text(["standard", "relinked"])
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
