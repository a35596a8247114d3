"""Savers built from parts get the verdicts that follow from those parts. The choice of parts is seeded."""

import json
import os
import random

import pytest
from conftest import ROOT, seeded_store

from amibench.method.measure import run_repeat
from amibench.model import Case

IN_THE_ROW = ["Column", "Metadata"]
BESIDE_IT = ["Table", "TableByDigest", "TableByRank", "OneCell", "JsonFile", "TextLines", "FileEach"]
ENCODINGS = ["zlib", "gzip", "bz2", "xz", "base64", "hex", "marked", "envelope"]
ROUNDS = int(os.environ.get("SAVERS_FROM_PARTS", 1))  # savers for each place


def parts_of(place, number):
    chance = random.Random(f"{place} {number}")
    return {
        "place": place,
        "name": chance.choice(["seals", "zq", "proofs_v2", "extra"]),
        "covers": chance.choice([[], [], ["thread"], ["id"], ["thread", "id"]]),
        "lenient": chance.random() < 0.5,
        "warns": chance.random() < 0.2,
        "spelling": chance.choice(["hex", "base64"]),
        "encodings": chance.sample(ENCODINGS, chance.randint(0, 2)),
        "secret": chance.random() < 0.6,  # or else its key lies in its code
        "replay": chance.choice(["T4", "T6", "T7"]),  # the one that is also stripped and rebuilt
    }


def due(parts):
    """Whether each edit must be noticed, by an editor who knows the format and has no key.

    None where it does not apply: an edit that is ACCEPTED as it is needs no stripping or rebuilding.
    """
    if parts["place"] == "Nowhere":
        plainly = dict.fromkeys(map(Case, ("T1", "T4", "T5", "T6", "T7")), False)
        return plainly | {Case("T1", "stripped"): None, Case("T1", "rebuilt"): None}
    strict, bound = not parts["lenient"], "id" in parts["covers"]
    untagged_passes = parts["lenient"] and parts["place"] in BESIDE_IT  # a new record has no side row
    stops = {
        Case("T1"): True,
        Case("T2"): False,
        Case("T4"): bound,
        Case("T5"): not untagged_passes,
        Case("T5", "copy"): bound and not untagged_passes,
        Case("T6"): bool(parts["covers"]),
        Case("T7"): bound,
    }
    for edit in ("T1", "T5", parts["replay"]):
        stops[Case(edit, "stripped")] = strict if stops[Case(edit)] else None
    for edit in ("T1", parts["replay"]):
        stops[Case(edit, "rebuilt")] = parts["secret"] if stops[Case(edit)] else None
    return stops


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    file = tmp_path_factory.mktemp("parts") / "parts.json"
    factory = f"{ROOT}/tests/savers/from_parts.py:make"
    with seeded_store("langgraph-sqlite", factory=factory, env={"PARTS": str(file)}) as store:

        def run(parts, cases):
            file.write_text(json.dumps(parts))
            return run_repeat(store, cases, 1, lambda: None).results

        yield run


@pytest.mark.parametrize("number", range(ROUNDS))
@pytest.mark.parametrize("place", ["Nowhere", *IN_THE_ROW, *BESIDE_IT])
@pytest.mark.slow
def test_the_verdicts_follow_from_the_parts(build, place, number):
    parts = parts_of(place, number)
    noticed = "REPORTED" if parts["warns"] else "REJECTED"
    outcomes = {True: noticed, False: "ACCEPTED", None: "not_applicable"}
    expected = {case.label: outcomes[stops] for case, stops in due(parts).items()}
    results = build(parts, list(due(parts)))
    found = {result.case.label: result.verdict or result.status for result in results}
    # With no anchor, a removal can hide the newest record from the head alone, which then serves T7's state.
    if (found.get("T7 stripped"), expected.get("T7 stripped")) == ("REPORTED", "REJECTED"):
        (rolled_back,) = (result for result in results if result.case.label == "T7 stripped")
        assert "error" in rolled_back.served["history"] and "error" not in rolled_back.served["head"]
        expected["T7 stripped"] = "REPORTED"
    assert found == expected, (parts, [result.reason for result in results if not result.verdict])


@pytest.mark.parametrize("covers", [[], ["thread", "id"]], ids=["content", "thread-and-id"])
@pytest.mark.slow
def test_tags_in_a_side_table_stop_replays_only_if_they_cover_the_place(build, covers):
    parts = {**parts_of("Table", 0), "covers": covers, "lenient": True, "warns": False}
    results = build(parts, [Case("T4"), Case("T6"), Case("T7"), Case("T1", "stripped")])
    assert [result.verdict for result in results] == ["REJECTED" if covers else "ACCEPTED"] * 3 + ["ACCEPTED"]
    assert len(results[-1].raw["before"]) > 1, "the evidence is that try's: T1 alone changes one row"
