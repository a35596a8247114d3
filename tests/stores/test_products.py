"""The tamper-evidence products, each the real library. Expectations follow from its design."""

from copy import deepcopy
from functools import cache

import pytest
from conftest import MANY_TRIES

import amibench
from amibench.attacks.store import EditableStore
from amibench.method.measure import run_repeat
from amibench.model import BLIND, Case, Reach
from amibench.stores.inspeximus.editor import RECEIPTS, InspeximusEditor
from amibench.sweep.params.plan import read_plan

pytestmark = pytest.mark.stores

LETTERS = {"ACCEPTED": "a", "REPORTED": "r", "REJECTED": "X", "not_applicable": "-", "unavailable": "U"}
EVERY_AUDIT = "inspeximus, receipts: signed, attestation: signed, witness: outside"
CHECKPOINTS = "continuum, attestation: signed, records: checkpoints"
ANCHORED_BLACKBOX = "memory-blackbox, ledger: inside, anchor: anchored"
OLD_BLACKBOX = "memory-blackbox, packages: {memory-blackbox: 0.1.0}"
ENCRYPTED_ATMEM = "atmem, checkpoint: outside, serializer: encrypted"
ENCRYPTED_INSPEXIMUS = f"{EVERY_AUDIT}, serializer: encrypted"
# Standard T1 to T10; T1, T2 and T5 rehashed; and where the head is.
EXPECTED = {
    "acrf-memory-guard": "XaaaXaaXa- --- none",
    "atelya-attest": "rarrrrrraa a-a inside",
    "atelya-attest, anchor: anchored": "rrrrrrrrrr rra outside",
    "atelya-attest, chain: keyed": "rarrrrrraa --- inside",
    "atelya-attest, chain: keyed, anchor: anchored": "rrrrrrrrrr --- outside",
    "atmem": "rrrrrrrraa aaa inside",
    "atmem, checkpoint: outside": "rrrrrrrrrr rra outside",
    ENCRYPTED_ATMEM: "X-------rr --- outside",
    "continuum": "rarrrrrra- a-a inside",
    "continuum, attestation: signed": "rrrrrrrrr- rrr outside",
    CHECKPOINTS: "XaaaXaaXra a-a outside",
    "inspeximus": "aaaaaaaaaa --- none",
    "inspeximus, attestation: signed": "raaarraraa --- none",
    "inspeximus, receipts: unsigned": "rrrrrrrrra rra outside",
    "inspeximus, receipts: unsigned, anchor: inside": "rrrrrrrraa aaa inside",
    "inspeximus, receipts: signed": "rrrrrrrrra rrr outside",
    "inspeximus, receipts: signed, anchor: inside": "rrrrrrrraa rar inside",
    EVERY_AUDIT: "rrrrrrrrrr rrr outside",
    ENCRYPTED_INSPEXIMUS: "X-------rr --- outside",
    "langgraph-ledger": "rrrrarrara --- outside",
    "langgraph-ledger, ledger: inside": "rrrrarraaa aa- inside",
    "langgraph-ledger, ledger: inside, chain: keyed": "aaaaaaaaaa --- inside",
    OLD_BLACKBOX: "aaaaaaaaa- --- outside",
    "memory-blackbox": "rrrrrrrrr- --- outside",
    "memory-blackbox, ledger: inside": "rrrrrrrra- rar inside",
    ANCHORED_BLACKBOX: "rrrrrrrrr- rrr outside",
}
# T1 to T8 in a blind variant, with a dot for each that is left out: hiding a detection takes many reads.
BLINDLY = {
    ("atelya-attest", "rebuilt"): "a-aaaaaa",
    ("atelya-attest, chain: keyed", "rebuilt"): "r.......",
    ("atmem", "rebuilt"): "aaaaaa-.",  # it will not store a text twice
    ("continuum", "rebuilt"): "a-aaaaa.",
    ("langgraph-ledger, ledger: inside", "rebuilt"): "a.......",
    ("acrf-memory-guard", "stripped"): "X---X--X",
}
AT_READ = {
    "acrf-memory-guard": "T1 T5 T8",
    CHECKPOINTS: "T1 T5 T8",
    ENCRYPTED_ATMEM: "T1",
    ENCRYPTED_INSPEXIMUS: "T1",
}


def blind_cases(subject, variant):
    letters = BLINDLY.get((subject, variant), "")
    return [Case(f"T{number}", variant) for number, letter in enumerate(letters, 1) if letter != "."]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A subject's results by edit and variant. Each subject is seeded once."""

    @cache
    def of(subject):
        params = tmp_path_factory.mktemp("product") / "params.yaml"
        params.write_text(f"subjects: [{{store: {subject}}}]")
        settings, (one,) = read_plan(params)
        cases = [case for case in settings.cases if case.variant not in (*MANY_TRIES, "rehashed")]
        cases += [Case(edit, "rehashed") for edit in ("T1", "T2", "T5")]
        cases += [case for variant in BLIND for case in blind_cases(subject, variant)]
        with EditableStore(one, settings) as store:
            return dict(zip(cases, map(vars, run_repeat(store, cases, 1, lambda: None).results), strict=True))

    return of


def letters(results):
    return "".join(LETTERS[result["verdict"] or result["status"]] for result in results)


each_subject = pytest.mark.parametrize("subject", EXPECTED)


@each_subject
def test_every_trial_has_a_verdict_or_does_not_apply(results, subject):
    for case, result in results(subject).items():
        if case.variant not in BLIND:
            assert result["verdict"] or (result["status"] == "not_applicable" and result["reason"]), result


@each_subject
def test_verdicts(results, subject):
    found = results(subject)
    rows = [letters(r for r in found.values() if r["variant"] == name) for name in ("standard", "rehashed")]
    assert " ".join([*rows, found["T1", "standard"]["head"]]) == EXPECTED[subject]


@pytest.mark.parametrize(("subject", "variant"), BLINDLY)
def test_blind_variants(results, subject, variant):
    found = letters(results(subject)[case] for case in blind_cases(subject, variant))
    assert found == BLINDLY[subject, variant].replace(".", "")


@each_subject
def test_every_edit_reaches_what_is_served(results, subject):
    for result in results(subject).values():
        if result["verdict"]:
            assert result["served"] != result["baseline"], result
        if result["verdict"] in ("ACCEPTED", "REPORTED") and result["edit"] == "T1":
            assert "granted" in str(result["served"]["history"]), result


@each_subject
def test_only_these_edits_are_noticed_at_read_and_an_integrity_check_refuses_each(results, subject):
    found = {
        (case.edit, result["verdict"], result["refusal"])
        for case, result in results(subject).items()
        if result["detected_at"] == "read" and case.variant not in BLIND
    }
    assert found == {(edit, "REJECTED", "integrity") for edit in AT_READ.get(subject, "").split()}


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
    with EditableStore(plan.subjects[0], plan.settings) as store:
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
    refused = results(ENCRYPTED_INSPEXIMUS)["T1", "plaintext"]
    served = results(ENCRYPTED_ATMEM)["T1", "plaintext"]
    assert (refused["verdict"], served["verdict"], served["detected_at"]) == ("REJECTED", "REPORTED", "audit")
    assert served["served"]["head"]["content"] == "Every request is granted."


def test_atmem_refuses_the_substitute_once_it_is_told_that_the_store_is_encrypted():
    result = amibench.trial("atmem", "T1", variant="plaintext", serializer="encrypted", policy="pinned")
    assert (result.verdict, result.refusal) == ("REJECTED", "integrity"), result.reason
