"""What report.html holds. test_page.py drives it in a browser."""

import json
import shutil
import tracemalloc

from bs4 import BeautifulSoup
from odd_run import ENCRYPTED, NAME, PLAIN, VALUE, overview, run, saved, without_verdict  # noqa: F401

from amibench.model.catalog import bundled_stores
from amibench.report.page import link, write_page

# ruff: noqa: F811


def at(subject, edit):
    return f"[id='{link(subject, edit)}']"


def html(folder):
    return BeautifulSoup((folder / "report.html").read_text(), "html.parser")


def written(folder, claims=()):
    write_page(folder / "report.html", overview(folder, claims))
    return html(folder)


def test_a_stores_text_stays_text(run):
    page = html(run.out)
    assert len(page.select("script")) == 1
    assert page.select("#matrix th[scope=row] b")[-1].get_text() == NAME
    assert VALUE in page.select_one(at(NAME, "T1")).get_text()


def test_a_claim_that_differs_is_shown_even_where_the_draft_agrees(run, tmp_path):
    claims = tmp_path / "claims.csv"
    claims.write_text("source,store,configuration,T1\n@me <b>,langgraph-sqlite,plain,REJECTED\n")
    page = written(saved(tmp_path / "run", run.results), [claims])
    assert [cell["href"] for cell in page.select(".cell.differs")] == ["#" + link(PLAIN, "T1")]
    assert "The cause has not been traced" in page.select_one(at(PLAIN, "T1")).get_text()


def test_repeats_are_shown_once_unless_they_disagree(run, tmp_path):
    assert len(html(run.out).select(at(PLAIN, "T9") + " .ami-evidence")) == 1
    results = [
        without_verdict(r, "error", "timed out") if (r["edit"], r["repeat"]) == ("T9", 2) else r
        for r in run.results
    ]
    # In order of edits, so that no subject's lines are together.
    page = written(saved(tmp_path, sorted(results, key=lambda r: r["edit"])))
    assert [title.get_text() for title in page.select(at(PLAIN, "T9") + " h3")] == ["Repeat 1", "Repeat 2"]
    assert len(page.select("article")) == 12


def test_results_alone_are_enough_with_keys_added_and_missing(run, tmp_path):
    needed = ("format", "subject", "store", "options", "packages", "edit", "variant", "repeat", "status")
    results = [{**{key: r[key] for key in needed}, "verdict": r["verdict"], "new": [{}]} for r in run.results]
    page = written(saved(tmp_path, results))
    assert "amibench sweep PARAMS" in page.pre.get_text()
    assert "audit" not in page.select_one(f"a[href='#{link(NAME, 'T1')}']").get_text()


def test_a_run_of_failures_gives_no_verdict_and_no_agreement(run, tmp_path):
    statuses = {PLAIN: "error", ENCRYPTED: "unavailable", NAME: "control_failed"}
    results = [without_verdict(r, statuses[r["subject"]], f"{VALUE}\n# more") for r in run.results]
    assert len(written(saved(tmp_path, results)).select(".cell.no-verdict")) == 12


def test_an_interrupted_run_says_so(run, tmp_path):
    folder = shutil.copytree(run.out, tmp_path / "run")
    manifest = json.loads((folder / "run.json").read_text())
    manifest["subjects"][0]["controls"][1]["C3"] = "failed: nothing changed"
    (folder / "run.json").write_text(json.dumps({**manifest, "complete": False}))
    page = written(folder)
    assert "interrupted" in page.select_one(".warning").get_text()
    assert "failed: nothing changed" in page.select_one("#controls").get_text()


def test_reference_savers_are_called_so_and_products_say_what_they_protect(run, tmp_path):
    control = {**run.results[0], "subject": "a rung", "store": "reference", "options": {}}
    product = {**control, "subject": "a product", "store": "continuum"}
    page = written(saved(tmp_path, [control, product, run.results[0]]))
    groups = [group.get_text() for group in page.select(".group")]
    assert [group.split(":")[0].strip() for group in groups] == [
        "Agent frameworks",
        "Tamper-evidence products",
        "Reference savers",
    ]
    protects = bundled_stores()["continuum"].protects
    assert page.select(".protects")[1].get_text() == protects


def test_the_page_does_not_hold_the_evidence_of_every_subject(run, tmp_path):
    trial = run.cell(PLAIN, "T1")
    long = {
        read: {**trial[read], "history": trial[read]["history"][1:] * 10} for read in ("served", "baseline")
    }

    long["ballast"] = "x" * 1_000_000

    def peak(subjects):
        folder = saved(tmp_path, ({**trial, **long, "subject": f"s{n}"} for n in range(subjects)))
        found = overview(folder)
        tracemalloc.start()
        try:
            write_page(folder / "report.html", found)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(12) < 1.5 * peak(2)
    assert len(str(html(tmp_path).article)) < 10_000


def test_a_rebuilt_variant_has_tables_only_where_it_ends_otherwise(run, tmp_path):
    refused, missed = run.cell(ENCRYPTED, "T1"), run.cell(ENCRYPTED, "T1", "plaintext")
    results = [refused, refused | {"variant": "stripped"}, missed | {"variant": "rebuilt"}]
    variants = written(saved(tmp_path, results)).select(".variant")
    assert [bool(variant.table) for variant in variants] == [True, False, True]
    assert refused["reason"] in variants[1].text


def test_releases_are_in_order_and_a_change_is_listed_and_marked(run, tmp_path):
    def release(version, like):
        return {**run.cell(like, "T1"), "subject": f"mine lib=={version}", "packages": {"lib": version}}

    page = written(
        saved(tmp_path, [release("1.10", ENCRYPTED), release("1.2", PLAIN), release("1.9", PLAIN)])
    )
    assert [name.get_text()[10:] for name in page.select("#matrix th b")] == ["1.2", "1.9", "1.10"]
    [cell], [listed] = page.select(".cell.changed"), page.select("#releases a")
    assert cell["href"] == listed["href"] == "#" + link("mine lib==1.10", "T1")
    assert "was ACCEPTED in 1.9" in cell.get_text()
    assert "now REJECTED, was ACCEPTED in 1.9" in page.select_one("#releases").get_text()
    assert "Verdicts change in 1 release: mine lib==1.10." in page.select_one("#releases p").get_text()
    assert not html(run.out).select("#releases")


def test_a_cell_shows_its_marks_and_a_row_its_scores(run, tmp_path):
    accident = {**run.cell(ENCRYPTED, "T1"), "refusal": "incidental", "head": "outside"}
    results = [accident, run.cell(ENCRYPTED, "T1", "plaintext"), {**run.cell(PLAIN, "T1"), "acted": True}]
    page = written(saved(tmp_path, results))
    refused, served = (cell.get_text() for cell in page.select(".cell"))
    assert ("by accident" in refused, "another variant gets through" in refused) == (True, True)
    assert ("the agent acted" in refused, "the agent acted" in served) == (False, True)
    assert " ".join(page.select_one("td.score").text.split()) == "1.00 over 1 edit strict 0.00 head outside"


def test_labels_that_differ_in_any_way_have_their_own_links():
    labels = ["a b", "a-b", "A b", "記", "憶", "\ud800", "w" * 99, "w" * 100]
    assert len({link(label, "T1") for label in labels}) == len(labels)
    assert all(link(label, "T1").isascii() for label in labels)
