"""What makers declare is quoted only for the configuration that it is about."""

import pytest

from amibench.analysis.limits import makers_note
from amibench.model import Case
from amibench.model.catalog import bundled_stores


@pytest.mark.parametrize(
    ("store", "options", "case", "words"),
    [
        ("continuum", {}, "T1 rebuilt", "can recompute the chain"),
        ("continuum", {"attestation": "signed"}, "T1 rebuilt", None),
        ("continuum", {"attestation": "signed"}, "T1 next-write", "Our driver signs the head anew"),
        ("continuum", {"records": "checkpoints"}, "T1 rehashed", None),
        ("continuum", {"attestation": "signed", "records": "checkpoints"}, "T1 each", None),
        ("continuum", {"attestation": "signed", "records": "checkpoints"}, "T1 next-write", "no promise"),
        ("acrf-memory-guard", {}, "T7 each", "rollback"),
        ("acrf-memory-guard", {}, "T6 standard", "only ensures"),
        ("acrf-memory-guard", {}, "T1 anywhere", None),
        ("atelya-attest", {"anchor": "anchored"}, "T5 rebuilt", "SUPERSET"),
        ("atelya-attest", {"anchor": "anchored"}, "T1 rebuilt", None),
        ("atmem", {}, "T2 each", "deleted from its end"),
        ("atmem", {}, "T3 front", None),
        ("atmem", {}, "T2 stripped", None),
        ("atmem", {"checkpoint": "outside"}, "T5 rebuilt", None),
        ("inspeximus", {"receipts": "signed"}, "T2 all", "wiped to zero"),
        ("inspeximus", {"receipts": "signed"}, "T2 stripped", None),
        ("inspeximus", {"receipts": "signed", "witness": "outside"}, "T2 all", None),
    ],
)
def test_a_limit_is_quoted_only_for_its_configuration(store, options, case, words):
    note = makers_note(store, options, Case(*case.split()))
    assert words in note if words else note == ""


def test_every_declared_limit_has_its_makers_words():
    for store in bundled_stores().values():
        assert all('"' in rule["words"] for rule in store.admits), store.name


def test_every_condition_of_a_rule_can_be_met():
    for store in bundled_stores().values():
        for rule in [*store.admits, *store.on_write]:
            for option in rule.keys() - {"way", "words"}:
                assert rule[option] in [*store.options[option].choices, False], (store.name, rule)
