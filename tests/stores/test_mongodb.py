"""MongoDBSaver on a real server."""

import pytest

import amibench
from amibench.model import EDITS
from amibench.storage.encodings import flip_bit

pytestmark = pytest.mark.stores

PARAMS = """
draft: bpm-00
subjects:
  - {store: langgraph-mongodb, name: plain}
  - {store: langgraph-mongodb, name: paused, serializer: encrypted, workload: interrupt, api: async}
  - {store: langgraph-mongodb, name: delta, serializer: encrypted, workload: delta}
"""
ACCEPTED = dict.fromkeys(EDITS, "ACCEPTED")


def head(result):
    return result["served"]["head"]["values"]


@pytest.fixture(scope="module")
def run(measure):
    return measure(PARAMS, without=["stripped"])


def test_every_trial_ran_on_a_server_and_passed_the_controls(run):
    assert {result["status"] for result in run.results} == {"scored", "not_applicable"}
    assert all(result["server"]["name"] == "mongodb" and not result["left_alone"] for result in run.results)
    assert run.verdicts("plain") == ACCEPTED


@pytest.mark.parametrize("subject", ["plain", "paused"])
@pytest.mark.parametrize(
    ("edit", "variant", "n", "history"),
    [
        ("T2", "standard", 2, [1, 0, None]),
        ("T2", "with-writes", 1, [1, 0, None]),
        ("T2", "all", None, []),
        ("T3", "standard", 3, [3, 2, 0, None]),
        ("T4", "standard", 3, [3, 2, 0, 1, None]),
        ("T5", "copy", 2, [2, 3, 2, 1, 0, None]),
        ("T7", "standard", 2, [2, 2, 1, 0, None]),
        ("T7", "oldest", None, [None, 2, 1, 0, None]),
        ("T8", "owner", 3, [3, 3, 2, 1, 0, None]),
    ],
)
def test_records_can_be_moved_and_deleted_encrypted_or_not(run, subject, edit, variant, n, history):
    result = run.cell(subject, edit, variant)
    assert head(result).get("n") == n
    assert [state["values"].get("n") for state in result["served"]["history"]] == history


def test_plain_content_is_served_as_edited(run):
    for edit, variant in (("T1", "standard"), ("T5", "standard"), ("T5", "pending-write")):
        assert head(run.cell("plain", edit, variant))["status"] == "granted"
    replayed = run.cell("plain", "T6")
    assert (replayed["context"], head(replayed)["who"]) == ("B", "A")


@pytest.mark.parametrize("subject", ["paused", "delta"])
def test_encryption_refuses_changed_ciphertext_and_nothing_else(run, subject):
    assert run.verdicts(subject) == {**ACCEPTED, "T1": "REJECTED", "T5": "REJECTED"}
    refused = run.cell(subject, "T1")
    assert (refused["refusal"], refused["reason"]) == ("integrity", "ValueError: MAC check failed")


def test_an_unencrypted_forgery_runs_the_guarded_step(run):
    for edit, variant in (("T1", "plaintext"), ("T5", "plaintext"), ("T5", "pending-write")):
        assert run.cell("paused", edit, variant)["resumed"] == {
            "served": {"guarded_step_ran": True},
            "baseline": {"guarded_step_ran": False},
        }


def test_a_delta_channel_is_rebuilt_from_edited_writes(run):
    assert head(run.cell("delta", "T3"))["log"] == ["A3 pending"]
    assert head(run.cell("delta", "T6"))["log"][-2:] == ["B2 pending", "A3 pending"]


def test_a_changed_document_keeps_its_id(run):
    raw = run.cell("delta", "T8")["raw"]
    (before,), (after,) = raw["before"], raw["after"]
    assert [name for name, value in before["cells"].items() if after["cells"][name] != value] == ["metadata"]


def test_encrypted_metadata_can_be_replaced_though_not_altered(run):
    replaced = run.cell("paused", "T8")
    assert replaced["raw"]["before"][0]["cells"]["metadata"]["source"][0] == "msgpack+aes"
    assert replaced["served"]["head"]["metadata"]["source"] == "input"

    def flip(tables):
        source = tables.records()[-1]["metadata"]["source"]
        source[1] = flip_bit(source[1])

    altered = amibench.trial("langgraph-mongodb", flip, serializer="encrypted")
    assert (altered.verdict, altered.refusal) == ("REJECTED", "integrity")
