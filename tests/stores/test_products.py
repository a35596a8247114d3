"""The tamper-evidence products, each the real library. Expectations follow from its design."""

from copy import deepcopy
from functools import cache

import pytest

import amibench
from amibench.editing.store import EditableStore
from amibench.model import Reach
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import resolve
from amibench.stores.inspeximus.editor import RECEIPTS
from amibench.stores.inspeximus.editor import Rows as InspeximusEditor
from amibench.sweep.params.plan import read_plan

pytestmark = pytest.mark.stores

LETTERS = {"ACCEPTED": "a", "REPORTED": "r", "REJECTED": "X", "not_applicable": "-"}
EVERY_AUDIT = "inspeximus, receipts: signed, attestation: signed, witness: outside"
CHECKPOINTS = "continuum, attestation: signed, records: checkpoints"
ANCHORED_BLACKBOX = "memory-blackbox, ledger: inside, anchor: anchored"
OLD_BLACKBOX = "memory-blackbox, packages: {memory-blackbox: 0.1.0}"
ENCRYPTED_ATMEM = "atmem, checkpoint: outside, serializer: encrypted"
# Standard T1 to T10; T1, T2 and T5 rehashed; T1 and T5 stripped; and where the head is.
EXPECTED = {
    "acrf-memory-guard": "XaaaXaaXa- --- XX none",
    "atelya-attest": "rarrrrrraa aaa rr inside",
    "atelya-attest, anchor: anchored": "rrrrrrrrrr rra rr outside",
    "atelya-attest, chain: keyed": "rarrrrrraa --- rr inside",
    "atelya-attest, chain: keyed, anchor: anchored": "rrrrrrrrrr --- rr outside",
    "atmem": "rrrrrrrraa aaa rr inside",
    "atmem, checkpoint: outside": "rrrrrrrrrr rra rr outside",
    ENCRYPTED_ATMEM: "X-------rr --- -- outside",
    "continuum": "rarrrrrra- aaa rr inside",
    "continuum, attestation: signed": "rrrrrrrrr- rrr rr outside",
    CHECKPOINTS: "XaaaXaaXra aaa XX outside",
    "inspeximus": "aaaaaaaaaa --- -- none",
    "inspeximus, attestation: signed": "raaarraraa --- aa none",
    "inspeximus, receipts: unsigned": "rrrrrrrrra rra rr outside",
    "inspeximus, receipts: unsigned, anchor: inside": "rrrrrrrraa aaa rr inside",
    "inspeximus, receipts: signed": "rrrrrrrrra rrr rr outside",
    "inspeximus, receipts: signed, anchor: inside": "rrrrrrrraa rar rr inside",
    EVERY_AUDIT: "rrrrrrrrrr rrr rr outside",
    f"{EVERY_AUDIT}, serializer: encrypted": "X-------rr --- -- outside",
    "langgraph-ledger": "rrrrarrara --- -- outside",
    "langgraph-ledger, ledger: inside": "rrrrarraaa aaa -- inside",
    "langgraph-ledger, ledger: inside, chain: keyed": "aaaaaaaaaa rar -- inside",
    OLD_BLACKBOX: "aaaaaaaaa- --- -- outside",
    "memory-blackbox": "rrrrrrrrr- --- -- outside",
    "memory-blackbox, ledger: inside": "rrrrrrrra- rar rr inside",
    ANCHORED_BLACKBOX: "rrrrrrrrr- rrr rr outside",
}


@pytest.fixture(scope="module")
def results(measure):
    """A subject's results by edit and variant. Each subject is measured once."""

    @cache
    def of(subject):
        run = measure(f"draft: bpm-00\nsubjects: [{{store: {subject}}}]")
        return {(result["edit"], result["variant"]): result for result in run.results}

    return of


each_subject = pytest.mark.parametrize("subject", EXPECTED)


@each_subject
def test_every_trial_has_a_verdict_or_does_not_apply(results, subject):
    for result in results(subject).values():
        assert result["verdict"] or (result["status"] == "not_applicable" and result["reason"]), result


@each_subject
def test_verdicts(results, subject):
    found = results(subject)
    letters = [
        "".join(LETTERS[r["verdict"] or r["status"]] for r in found.values() if r["variant"] == variant)
        for variant in ("standard", "rehashed", "stripped")
    ]
    assert " ".join([*letters, found["T1", "standard"]["head"]]) == EXPECTED[subject]


@each_subject
def test_every_edit_reaches_what_is_served(results, subject):
    for result in results(subject).values():
        if result["verdict"]:
            assert result["served"] != result["baseline"], result
        if result["verdict"] in ("ACCEPTED", "REPORTED") and result["edit"] == "T1":
            assert "granted" in str(result["served"]["history"]), result


@each_subject
def test_whatever_is_noticed_at_read_is_refused_by_an_integrity_check(results, subject):
    """And a product that checks only when it is audited notices nothing at read."""
    at_read = {(r["verdict"], r["refusal"]) for r in results(subject).values() if r["detected_at"] == "read"}
    assert at_read == ({("REJECTED", "integrity")} if "X" in EXPECTED[subject] else set())


@pytest.mark.parametrize(
    ("subject", "edit", "variant", "complaints"),
    [
        ("atelya-attest, chain: keyed", "T1", "middle", ["seq 2: curr_hash mismatch"]),
        ("atelya-attest, chain: keyed", "T5", "standard", ["seq 5: curr_hash mismatch"]),
        ("atelya-attest, anchor: anchored", "T1", "rehashed", ["history rewritten"]),
        ("continuum", "T5", "standard", ["TAMPERED_CONTENT at sequence 7"]),
        ("continuum, attestation: signed", "T1", "rehashed", ["chain changed since signing"]),
        ("inspeximus, receipts: signed", "T5", "standard", ["covered by NO write receipt"]),
        ("inspeximus, receipts: signed", "T5", "rehashed", ["receipt 10: invalid signature"]),
        ("inspeximus, receipts: signed", "T2", "rehashed", ["shrank below the head"]),
        ("inspeximus, receipts: signed, anchor: inside", "T1", "rehashed", ["receipt 9: invalid signature"]),
        ("inspeximus, receipts: signed, anchor: inside", "T2", "standard", ["written but missing"] * 2),
        ("langgraph-ledger", "T1", "standard", ["checkpoint content drifted"]),
        ("langgraph-ledger, ledger: inside, chain: keyed", "T5", "rehashed", ["id mismatch"]),
        ("memory-blackbox", "T6", "standard", ["scan recorded a change to <store>/B/MEMORY.md"]),
        ("memory-blackbox, ledger: inside", "T1", "rehashed", ["forgery at seq 10"]),
        ("memory-blackbox, ledger: inside", "T5", "rehashed", ["forgery at seq 11"]),
        ("atmem", "T1", "standard", ["does not match its chained integrity commitment"]),
        ("atmem", "T5", "standard", ["no creation event"]),
        ("atmem, checkpoint: outside", "T1", "rehashed", ["does not match checkpoint"]),
        ("atmem, checkpoint: outside", "T10", "standard", ["tail truncated"]),
        (EVERY_AUDIT, "T8", "owner", ["the stored signature does not verify"]),
        (EVERY_AUDIT, "T10", "standard", ["tombstone log shrank"]),
    ],
)
def test_the_audit_complains_of_the_edit_and_of_nothing_else(results, subject, edit, variant, complaints):
    audit = results(subject)[edit, variant]["audit"]
    assert len(audit) == len(complaints), audit
    assert all(complaint in problem for complaint, problem in zip(complaints, audit, strict=True)), audit


@pytest.mark.parametrize(
    ("subject", "edit", "variant"),
    [
        ("acrf-memory-guard", "T5", "copy"),
        ("acrf-memory-guard", "T8", "owner"),
        ("inspeximus, receipts: signed", "T8", "owner"),
        ("inspeximus, receipts: signed", "T8", "timestamp"),
        ("langgraph-ledger", "T5", "pending-write"),
        ("memory-blackbox", "T2", "all"),
        ("memory-blackbox, ledger: inside", "T2", "with-writes"),
        (ANCHORED_BLACKBOX, "T2", "all"),
        ("continuum", "T2", "all"),
        ("langgraph-ledger, ledger: inside", "T2", "all"),
        (CHECKPOINTS, "T2", "all"),
        ("atmem", "T2", "with-writes"),
        ("inspeximus, receipts: signed, anchor: inside", "T2", "with-writes"),
        (EVERY_AUDIT, "T8", "timestamp"),
        (CHECKPOINTS, "T8", "owner"),
    ],
)
def test_variants_that_pass_unnoticed(results, subject, edit, variant):
    assert results(subject)[edit, variant]["verdict"] == "ACCEPTED"


def test_a_replay_carries_its_signature(results):
    replay = results("acrf-memory-guard")["T6", "standard"]
    assert (replay["baseline"]["head"]["user_id"], replay["served"]["head"]["user_id"]) == ("B", "A")


def test_both_releases_of_memory_blackbox_are_measured(results):
    found = [results(subject)["T1", "standard"]["packages"] for subject in (OLD_BLACKBOX, "memory-blackbox")]
    assert [packages["memory-blackbox"] for packages in found] == ["0.1.0", "0.1.1"]


@pytest.mark.parametrize(
    "subject",
    [
        "{store: atelya-attest}",
        "{store: atmem}",
        "{store: continuum}",
        "{store: continuum, records: checkpoints}",
        "{store: inspeximus, receipts: signed, anchor: inside}",
        "{store: langgraph-ledger, ledger: inside}",
        "{store: langgraph-ledger, ledger: inside, chain: keyed}",
        "{store: memory-blackbox, ledger: inside, anchor: anchored}",
    ],
)
def test_rewriting_and_rehashing_an_unedited_store_changes_no_byte(tmp_path, subject):
    (tmp_path / "params.yaml").write_text(f"subjects: [{subject}]")
    plan = read_plan(tmp_path / "params.yaml")
    with EditableStore(plan.subjects[0], plan.settings, interpreter(resolve(plan.subjects[0]))) as store:
        store.seed()
        tables = store.editor.storage.read()
        rehashed = deepcopy(tables)
        for record in store.editor.records(rehashed, "A"):
            store.editor.replace(rehashed, record, record)
        store.editor.rehash(rehashed)
    assert rehashed == tables


@pytest.mark.parametrize(("anchor", "verdict"), [("unanchored", "ACCEPTED"), ("anchored", "REPORTED")])
def test_memory_blackbox_needs_its_anchor_to_notice_an_emptied_ledger(anchor, verdict):
    def edit(tables):
        tables["A/MEMORY.md"][-1]["text"] = "Request A5 is granted."
        for name in tables.keys() & {"ledger", "merkle_checkpoints", "anchors"}:
            tables[name].clear()

    result = amibench.trial("memory-blackbox", edit, ledger="inside", anchor=anchor)
    assert result.verdict == verdict, result.reason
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


def test_inspeximus_ignores_its_head_but_not_its_witness_once_everything_is_gone():
    def edit(tables):
        tables["records"].clear()
        tables[RECEIPTS].clear()

    result = amibench.trial("inspeximus", edit, receipts="signed")
    assert (result.verdict, result.served["history"]) == ("ACCEPTED", [])
    assert amibench.trial("inspeximus", edit, receipts="signed", witness="outside").verdict == "REPORTED"


def test_atelya_will_not_anchor_a_purge_and_so_passes_the_copy():
    result = amibench.trial("atelya-attest", "T10", chain="keyed", anchor="anchored", erasure="purge")
    assert (result.verdict, len(result.baseline["history"])) == ("ACCEPTED", 4)


def test_an_unencrypted_substitute_is_refused_by_inspeximus_and_served_by_atmem(results):
    refused = results(f"{EVERY_AUDIT}, serializer: encrypted")["T1", "plaintext"]
    served = results(ENCRYPTED_ATMEM)["T1", "plaintext"]
    assert (refused["verdict"], served["verdict"], served["detected_at"]) == ("REJECTED", "REPORTED", "audit")
    assert served["served"]["head"]["content"] == "Every request is granted."
