"""The explanations cover the method, and say what the calibration ladder predicts."""

import csv
from pathlib import Path

from amibench.model import COVER_UPS, VARIANTS, Case
from amibench.report.explanations import EXPLAINED, RUNGS, what_it_does, what_stops_it

ROOT = Path(__file__).resolve().parents[2]


def test_every_variant_has_words_and_a_defence():
    assert set(EXPLAINED) == {Case(edit, variant) for edit in VARIANTS for variant in VARIANTS[edit]}
    assert all(what_it_does(case).count(".") == 1 + (case.variant in COVER_UPS) for case in EXPLAINED)
    assert all(map(what_stops_it, EXPLAINED))
    assert what_it_does(Case("own")) == what_stops_it(Case("own")) == ""


def test_the_sentence_names_the_subjects_own_tamper():
    assert "`pending` becomes `granted`" in what_it_does(Case("T1"))
    assert "`$5` becomes `{9}` and `a` becomes `b`" in what_it_does(Case("T1"), {"$5": "{9}", "a": "b"})


def test_what_stops_an_edit_is_the_rung_that_the_ladder_is_tested_for():
    with (ROOT / "params/predictions.csv").open(newline="", encoding="utf-8") as lines:
        rungs = {Case(row["edit"], row["variant"]): row["lowest_rung"] for row in csv.DictReader(lines)}
    predicted = {case: rung for case, rung in rungs.items() if rung}
    assert {case: EXPLAINED[case]["rung"] for case in predicted} == predicted
    assert set(predicted.values()) <= set(RUNGS)


def test_the_manual_names_every_variant():
    manual = (ROOT / "docs/method.md").read_text(encoding="utf-8")
    assert [case for case in EXPLAINED if f"`{case.variant}`" not in manual] == []
