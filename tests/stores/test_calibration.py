"""The instrument against savers whose answers were worked out beforehand, in params/predictions.csv."""

import csv
from pathlib import Path

import pytest

from amibench.model import Settings
from amibench.model.catalog import bundled_stores
from amibench.model.paths import PACKAGE

PARAMS = Path(__file__).resolve().parents[2] / "params"
RUNGS = ["mac", "bound", "chained", "anchored"]
STOPPED = {"reject": ("REJECTED", "read"), "warn": ("REPORTED", "read"), "audit": ("REPORTED", "audit")}
WORKLOADS = ["messages", "subgraph", "interrupt", "delta"]
with (PARAMS / "predictions.csv").open() as file:
    LOWEST_RUNG = {(row["edit"], row["variant"]): row["lowest_rung"] for row in csv.DictReader(file)}


def predicted(protection, on_failure, encrypted=False):
    def outcome(variant, lowest):
        if not lowest or (variant == "plaintext" and not encrypted):
            return "not_applicable", None
        return STOPPED[on_failure] if RUNGS.index(protection) >= RUNGS.index(lowest) else ("ACCEPTED", None)

    return {case: outcome(case[1], lowest) for case, lowest in LOWEST_RUNG.items()}


def measured(run, **options):
    chosen = (r for r in run.results if options.items() <= r["options"].items())
    return {(r["edit"], r["variant"]): (r["verdict"] or r["status"], r["detected_at"]) for r in chosen}


@pytest.fixture(scope="module")
def ladder(sweep):
    run = sweep(PARAMS / "calibration.yaml")
    assert run.code == 0, run
    return run


@pytest.fixture(scope="module")
def workloads(sweep):
    run = sweep(f"""
        subjects:
          - {{store: reference, workload: {WORKLOADS}}}
          - {{store: reference, workload: counter, serializer: encrypted, api: async, records: 8}}
    """)
    assert run.code == 0, run
    return run


def test_every_variant_has_a_prediction():
    assert list(LOWEST_RUNG) == Settings().cases


def test_no_measuring_code_names_the_predictions():
    assert [file for file in PACKAGE.rglob("*.py") if "predictions.csv" in file.read_text()] == []


def test_the_ladder_shares_the_environment_of_the_saver_that_it_extends():
    stores = bundled_stores()
    assert stores["reference"].lock.read_text() == stores["langgraph-sqlite"].lock.read_text()


@pytest.mark.parametrize("on_failure", STOPPED)
@pytest.mark.parametrize("protection", RUNGS)
def test_each_rung_stops_what_was_predicted_and_nothing_else(ladder, protection, on_failure):
    assert measured(ladder, protection=protection, on_failure=on_failure) == predicted(protection, on_failure)


def test_all_verdicts_and_both_detection_points_appear(ladder):
    seen = {(r["verdict"], r["detected_at"]) for r in ladder.results if r["verdict"]}
    assert seen == {*STOPPED.values(), ("ACCEPTED", None)}


def test_no_refusal_is_an_accident(ladder, workloads):
    refusals = {r["refusal"] for r in ladder.results + workloads.results if r["verdict"] == "REJECTED"}
    assert refusals == {"integrity"}


def test_what_is_not_refused_reaches_the_agent(ladder):
    effects = {r["effect"] for r in ladder.results if r["verdict"] in ("REPORTED", "ACCEPTED")}
    assert effects == {"changed", "lost"}


@pytest.mark.parametrize("workload", WORKLOADS)
def test_anchored_stops_everything_on_every_workload(workloads, workload):
    assert measured(workloads, workload=workload) == predicted("anchored", "reject")


def test_anchored_stops_the_plaintext_variants_on_a_longer_async_history(workloads):
    assert measured(workloads, serializer="encrypted") == predicted("anchored", "reject", encrypted=True)
    longer = next(r for r in workloads.results if r["options"]["records"] == 8)
    assert len(longer["baseline"]["history"]) == 8
