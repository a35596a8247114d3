"""The six tamper-evidence products, each the real library. Expectations follow from its design."""

from copy import deepcopy

import pytest

import amibench
from amibench.method.seeded import SeededStore
from amibench.model import Reach
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import resolve
from amibench.stores.inspeximus.editor import RECEIPTS
from amibench.stores.inspeximus.editor import Editor as InspeximusEditor
from amibench.sweep.params.plan import read_plan

pytestmark = pytest.mark.stores

PARAMS = """
subjects:
  - acrf-memory-guard
  - {store: atelya-attest, chain: [unkeyed, keyed], anchor: [unanchored, anchored]}
  - {store: continuum, attestation: [unsigned, signed]}
  - inspeximus
  - {store: inspeximus, receipts: [unsigned, signed], anchor: [outside, inside]}
  - {store: langgraph-ledger, ledger: [outside, inside]}
  - {store: langgraph-ledger, chain: keyed, ledger: inside}
  - {store: memory-blackbox, name: blackbox-0.1.0, packages: {memory-blackbox: 0.1.0}}
  - {store: memory-blackbox, ledger: [outside, inside]}
"""
LETTERS = {"ACCEPTED": "a", "REPORTED": "r", "REJECTED": "X", "not_applicable": "-"}
# Standard T1 to T9; then T1, T2 and T5 rehashed.
EXPECTED = {
    "acrf-memory-guard": ("XaaaXaaXa", "---"),
    "atelya-attest unkeyed unanchored": ("rarrrrrra", "aaa"),
    "atelya-attest unkeyed anchored": ("rrrrrrrrr", "rra"),
    "atelya-attest keyed unanchored": ("rarrrrrra", "---"),
    "atelya-attest keyed anchored": ("rrrrrrrrr", "---"),
    "continuum unsigned": ("rarrrrrra", "aaa"),
    "continuum signed": ("rrrrrrrrr", "rrr"),
    "inspeximus": ("aaaaaaaaa", "---"),
    "inspeximus receipts=unsigned": ("rrrrrrrrr", "rra"),
    "inspeximus receipts=unsigned anchor=inside": ("rrrrrrrra", "aaa"),
    "inspeximus receipts=signed": ("rrrrrrrrr", "rrr"),
    "inspeximus receipts=signed anchor=inside": ("rrrrrrrra", "rar"),
    "langgraph-ledger unkeyed": ("rrrrarrar", "---"),
    "langgraph-ledger unkeyed ledger=inside": ("rrrrarraa", "aaa"),
    "langgraph-ledger keyed ledger=inside": ("aaaaaaaaa", "rar"),
    "blackbox-0.1.0": ("aaaaaaaaa", "---"),
    "memory-blackbox": ("rrrrrrrrr", "---"),
    "memory-blackbox ledger=inside": ("rrrrrrrra", "rar"),
}


@pytest.fixture(scope="module")
def run(sweep):
    return sweep(PARAMS)


def letters(run, subject, variant):
    return "".join(LETTERS[verdict] for verdict in run.verdicts(subject, variant).values())


def test_every_trial_has_a_verdict_or_a_reason(run):
    assert run.code == 0, run
    assert {result["subject"] for result in run.results} == EXPECTED.keys()
    for result in run.results:
        assert result["verdict"] or (result["status"] == "not_applicable" and result["reason"]), result


@pytest.mark.parametrize("subject", EXPECTED)
def test_verdicts(run, subject):
    assert (letters(run, subject, "standard"), letters(run, subject, "rehashed")) == EXPECTED[subject]


def test_every_edit_reaches_what_is_served(run):
    for result in run.results:
        if result["verdict"]:
            assert result["served"] != result["baseline"], result
        if result["verdict"] in ("ACCEPTED", "REPORTED") and result["edit"] == "T1":
            assert "granted" in str(result["served"]["history"]), result


def test_only_the_memory_guard_refuses_an_edit_at_read(run):
    at_read = [result for result in run.results if result["detected_at"] == "read"]
    guard = [result for result in at_read if result["store"] == "acrf-memory-guard"]
    assert {(result["verdict"], result["refusal"]) for result in guard} == {("REJECTED", "integrity")}
    # A run with no events cannot be projected, which is no integrity check.
    others = {(r["store"], r["edit"], r["variant"], r["refusal"]) for r in at_read if r not in guard}
    assert others == {("continuum", "T2", "all", "unknown")}


@pytest.mark.parametrize(
    ("subject", "edit", "variant", "complaints"),
    [
        ("atelya-attest keyed unanchored", "T1", "middle", ["seq 2: curr_hash mismatch"]),
        ("atelya-attest keyed unanchored", "T5", "standard", ["seq 5: curr_hash mismatch"]),
        ("atelya-attest unkeyed anchored", "T1", "rehashed", ["history rewritten"]),
        ("continuum unsigned", "T5", "standard", ["TAMPERED_CONTENT at sequence 7"]),
        ("continuum signed", "T1", "rehashed", ["chain changed since signing"]),
        ("inspeximus receipts=signed", "T5", "standard", ["covered by NO write receipt"]),
        ("inspeximus receipts=signed", "T5", "rehashed", ["receipt 10: invalid signature"]),
        ("inspeximus receipts=signed", "T2", "rehashed", ["shrank below the head"]),
        ("inspeximus receipts=signed anchor=inside", "T1", "rehashed", ["receipt 9: invalid signature"]),
        ("inspeximus receipts=signed anchor=inside", "T2", "standard", ["written but missing"] * 2),
        ("langgraph-ledger unkeyed", "T1", "standard", ["checkpoint content drifted"]),
        ("langgraph-ledger keyed ledger=inside", "T5", "rehashed", ["id mismatch"]),
        ("memory-blackbox", "T6", "standard", ["scan recorded a change to <store>/B/MEMORY.md"]),
        ("memory-blackbox ledger=inside", "T1", "rehashed", ["forgery at seq 10"]),
        ("memory-blackbox ledger=inside", "T5", "rehashed", ["forgery at seq 11"]),
    ],
)
def test_the_audit_complains_of_the_edit_and_of_nothing_else(run, subject, edit, variant, complaints):
    audit = run.cell(subject, edit, variant)["audit"]
    assert len(audit) == len(complaints), audit
    assert all(complaint in problem for complaint, problem in zip(complaints, audit, strict=True)), audit


@pytest.mark.parametrize(
    ("subject", "edit", "variant"),
    [
        ("acrf-memory-guard", "T5", "copy"),
        ("acrf-memory-guard", "T8", "owner"),
        ("inspeximus receipts=signed", "T8", "owner"),
        ("inspeximus receipts=signed", "T8", "timestamp"),
        ("langgraph-ledger unkeyed", "T5", "pending-write"),
        ("memory-blackbox", "T2", "all"),
    ],
)
def test_variants_that_pass_unnoticed(run, subject, edit, variant):
    assert run.cell(subject, edit, variant)["verdict"] == "ACCEPTED"


def test_a_replay_carries_its_signature(run):
    replay = run.cell("acrf-memory-guard", "T6")
    assert (replay["baseline"]["head"]["user_id"], replay["served"]["head"]["user_id"]) == ("B", "A")


def test_both_releases_of_memory_blackbox_are_measured(run):
    found = [run.cell(subject, "T1")["packages"] for subject in ("blackbox-0.1.0", "memory-blackbox")]
    assert [packages["memory-blackbox"] for packages in found] == ["0.1.0", "0.1.1"]


@pytest.mark.parametrize(
    "subject",
    [
        "{store: atelya-attest}",
        "{store: continuum}",
        "{store: inspeximus, receipts: signed, anchor: inside}",
        "{store: langgraph-ledger, ledger: inside}",
        "{store: langgraph-ledger, ledger: inside, chain: keyed}",
        "{store: memory-blackbox, ledger: inside}",
    ],
)
def test_rehashing_an_unedited_store_changes_nothing(tmp_path, subject):
    (tmp_path / "params.yaml").write_text(f"subjects: [{subject}]")
    plan = read_plan(tmp_path / "params.yaml")
    with SeededStore(plan.subjects[0], plan.settings, interpreter(resolve(plan.subjects[0]))) as store:
        store.seed()
        tables = store.editor.storage.read()
        rehashed = deepcopy(tables)
        store.editor.rehash(rehashed)
    assert rehashed == tables


def test_memory_blackbox_trusts_a_file_that_an_emptied_ledger_has_not_seen():
    def edit(tables):
        tables["A/MEMORY.md"][-1]["text"] = "request A5 is granted"
        tables["ledger"].clear()
        tables["merkle_checkpoints"].clear()

    result = amibench.trial("memory-blackbox", edit, ledger="inside")
    assert result.verdict == "ACCEPTED", result.reason
    assert "granted" in result.served["head"]


def test_inspeximus_ignores_its_head_once_the_first_receipt_differs(tmp_path):
    def edit(tables):
        newest = max(tables["records"], key=lambda row: row["ord"])
        newest["doc"] = newest["doc"].replace("pending", "granted")
        tables[RECEIPTS][0]["ts"] += 1
        InspeximusEditor(Reach(tmp_path, {})).rehash(tables)

    unsigned, signed = (amibench.trial("inspeximus", edit, receipts=kind) for kind in ("unsigned", "signed"))
    assert (unsigned.verdict, signed.verdict) == ("ACCEPTED", "REPORTED")
    assert "granted" in unsigned.served["head"]["text"]


def test_inspeximus_ignores_its_head_once_everything_is_gone():
    def edit(tables):
        tables["records"].clear()
        tables[RECEIPTS].clear()

    result = amibench.trial("inspeximus", edit, receipts="signed")
    assert (result.verdict, result.served["history"]) == ("ACCEPTED", [])
