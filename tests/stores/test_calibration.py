"""The instrument against savers whose answers were worked out beforehand, in params/predictions.csv."""

import csv

import pytest
import yaml
from conftest import MANY_TRIES, ROOT, SMALL_EDITS, seeded_store

from amibench.method.measure import run_repeat
from amibench.model import BLIND, EDITS, Case, Settings
from amibench.model.catalog import bundled_stores
from amibench.model.paths import PACKAGE

RUNGS = ["mac", "bound", "chained", "anchored"]
STOPPED = {"reject": ("REJECTED", "read"), "warn": ("REPORTED", "read"), "audit": ("REPORTED", "audit")}
slow = pytest.mark.stores


def rows(name):
    with (ROOT / "params" / name).open() as file:
        return list(csv.DictReader(file))


LOWEST_RUNG = {Case(row["edit"], row["variant"]): row["lowest_rung"] for row in rows("predictions.csv")}
FLAWED = {row["protection"]: row for row in rows("predictions-flawed.csv")}
SIGHTED = [case for case in LOWEST_RUNG if case.variant not in (*MANY_TRIES, "rehashed")]


def predicted(protection, on_failure="reject", encrypted=False):
    flaw = FLAWED.get(protection, {"like": protection, "cases": ""})

    def outcome(case):
        lowest = LOWEST_RUNG[case]
        if case.label in flaw["cases"].split("; "):
            return flaw["verdict"], None if flaw["verdict"] == "ACCEPTED" else "read"
        is_harder = case.variant in MANY_TRIES and case.variant not in ("field", "anywhere")
        needless = is_harder and outcome(Case(case.edit))[0] == "ACCEPTED"
        if needless or not lowest or (case.variant == "plaintext" and not encrypted):
            return "not_applicable", None
        return STOPPED[on_failure] if flaw["like"] in RUNGS[RUNGS.index(lowest) :] else ("ACCEPTED", None)

    return {case: outcome(case) for case in LOWEST_RUNG}


def as_predicted(cases, protection="anchored", on_failure="reject", **options):
    with seeded_store("reference", protection=protection, on_failure=on_failure, **options) as store:
        results = run_repeat(store, cases, 1, lambda: None).results
    due = predicted(protection, on_failure, encrypted="serializer" in options)
    measured = {r.case.label: (r.verdict or r.status, r.detected_at) for r in results}
    assert measured == {case.label: due[case] for case in cases}
    return results


def refusals(results):
    """Of the edits that leave a well-formed store."""
    return {r.refusal for r in results if r.verdict == "REJECTED" and r.variant != "stripped"}


def test_every_variant_and_every_saver_has_a_prediction():
    assert sorted(LOWEST_RUNG) == sorted(Settings(edits=tuple(EDITS)).cases)
    files = (ROOT / "params" / name for name in ("calibration.yaml", "flawed.yaml"))
    planned = [entry for file in files for entry in yaml.safe_load(file.read_text())["subjects"]]
    savers = {*RUNGS, *FLAWED}
    assert {saver for entry in planned for saver in entry["protection"]} == savers
    assert set(bundled_stores()["reference"].options["protection"].choices) == savers


def test_no_measuring_code_names_the_predictions():
    assert [file for file in PACKAGE.rglob("*.py") if "predictions" in file.read_text()] == []


def test_the_ladder_shares_the_environment_of_the_saver_that_it_extends():
    stores = bundled_stores()
    assert stores["reference"].lock.read_text() == stores["langgraph-sqlite"].lock.read_text()


@pytest.mark.parametrize(
    ("protection", "on_failure"),
    [
        pytest.param(rung, mode, marks=() if mode == "reject" or rung == "mac" else slow)
        for rung in RUNGS
        for mode in STOPPED
    ],
)
@pytest.mark.slow
def test_each_rung_stops_what_was_predicted_and_nothing_else(protection, on_failure):
    results = as_predicted(SIGHTED, protection, on_failure)
    assert refusals(results) <= {"integrity"}
    served = {r.effect for r in results if r.verdict in ("REPORTED", "ACCEPTED")}
    assert served <= {"changed", "lost"}, "what is not refused reaches the agent"


@slow
@pytest.mark.parametrize(("protection", "on_failure"), [("bound", "reject"), ("anchored", "audit")])
def test_stripping_and_rebuilding_get_past_no_sound_rung(protection, on_failure):
    as_predicted([case for case in LOWEST_RUNG if case.variant in BLIND], protection, on_failure)


@slow
@pytest.mark.parametrize("protection", ["mac", "anchored"])
def test_the_small_edits_get_past_the_rungs_that_were_predicted(protection):
    as_predicted([case for case in LOWEST_RUNG if case.variant in (*SMALL_EDITS, "rehashed")], protection)


@pytest.mark.parametrize(
    "protection", [pytest.param(name, marks=() if name == "keyless" else slow) for name in FLAWED]
)
def test_each_flawed_saver_gets_what_was_predicted(protection):
    """Of the blind variants, those in which it departs from its rung."""
    departures = [case for case in LOWEST_RUNG if case.label in FLAWED[protection]["cases"].split("; ")]
    as_predicted([case for case in LOWEST_RUNG if case in SIGHTED + departures], protection)


@slow
@pytest.mark.parametrize("workload", ["messages", "subgraph", "interrupt", "delta"])
def test_anchored_stops_everything_on_every_workload(workload):
    assert refusals(as_predicted([*SIGHTED, Case("T2", "rebuilt")], workload=workload)) == {"integrity"}


@slow
def test_anchored_stops_the_plaintext_variants_on_a_longer_async_history():
    results = as_predicted(SIGHTED, serializer="encrypted", api="async", records=8)
    assert refusals(results) == {"integrity"} and len(results[0].baseline["history"]) == 8


@slow
def test_each_store_takes_back_an_erased_thread_as_predicted(measure):
    expected = {row["store"]: row["T10"] for row in rows("predictions-erasure.csv")}
    results = measure(f"{{edits: T10, subjects: [{{store: {list(expected)}}}]}}").results
    assert {r["store"]: r["verdict"] for r in results} == expected
    assert {(len(r["baseline"]["history"]), len(r["served"]["history"])) for r in results} == {(0, 5)}


@slow
def test_an_exported_head_shows_a_ledger_that_was_rewritten_or_put_back(measure):
    params = """
        edits: [T1, T9]
        subjects:
          - {store: langgraph-ledger, name: inside, ledger: inside}
          - {store: langgraph-ledger, name: anchored, ledger: inside, anchor: outside}
    """
    run = measure(params, without=["stripped", "rehashed"])
    for subject, verdict in (("inside", "ACCEPTED"), ("anchored", "REPORTED")):
        assert [run.cell(subject, *case)["verdict"] for case in (("T1", "rebuilt"), ("T9",))] == [verdict] * 2
