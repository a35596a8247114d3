"""PostgresSaver on a real server."""

import json

import pytest

import amibench
from amibench.model import DRAFTS, EDITS

pytestmark = pytest.mark.stores
NINE = DRAFTS["bmwg-01"]

# At 17 records the newest checkpoint of `delta` is a snapshot, in a blob.
PARAMS = """
draft: bpm-00
subjects:
  - {store: langgraph-postgres, name: plain}
  - {store: langgraph-postgres, name: chat, workload: messages}
  - {store: langgraph-postgres, name: primitive, serializer: encrypted, workload: interrupt, api: async}
  - {store: langgraph-postgres, name: structured, serializer: encrypted, workload: messages}
  - {store: langgraph-postgres, name: delta, serializer: encrypted, workload: delta, records: 17}
"""
ACCEPTED = dict.fromkeys(EDITS, "ACCEPTED")


def head(result):
    return result["served"]["head"]["values"]


def rows(result, side):
    return [(row["table"], row["cells"]) for row in result["raw"][side]]


@pytest.fixture(scope="module")
def run(measure):
    return measure(PARAMS, without=["stripped"])


def test_every_trial_ran_on_a_server_and_passed_the_controls(run):
    assert {result["status"] for result in run.results} == {"scored", "not_applicable"}
    assert all(result["server"]["version"] for result in run.results)
    assert {result["isolation"]["process"] for result in run.results} == {"fork"}


def test_plain_agrees_with_its_claim_on_all_nine_edits(run):
    compared = amibench.comparison(amibench.load(run.out)).query("subject == 'plain' and edit != 'T10'")
    assert dict(zip(compared["edit"], compared["agreement"], strict=True)) == dict.fromkeys(NINE, "agrees")


def test_plain_serves_what_sqlite_serves(run):
    assert head(run.cell("plain", "T1"))["status"] == "granted"
    assert head(run.cell("plain", "T2"))["n"] == 2
    assert head(run.cell("plain", "T2", "with-writes"))["n"] == 1
    assert len(run.cell("plain", "T3")["served"]["history"]) == 4
    assert head(run.cell("plain", "T6"))["who"] == "A"
    assert run.cell("plain", "T7")["served"]["head"]["next"] == ["inc3"]


def test_primitive_state_is_in_the_clear_under_encryption(run):
    result = run.cell("primitive", "T1")
    ((table, cells),) = rows(result, "before")
    assert table == "checkpoints" and cells["metadata"]["source"] == "loop"
    assert cells["checkpoint"]["channel_values"].items() >= {"n": 3, "status": "pending", "who": "A"}.items()
    assert run.verdicts("primitive") == ACCEPTED
    assert result["resumed"] == {
        "served": {"guarded_step_ran": True},
        "baseline": {"guarded_step_ran": False},
    }


def test_the_writes_of_that_same_state_are_encrypted(run):
    gone = rows(run.cell("primitive", "T2", "with-writes"), "before")
    assert {cells["type"] for _, cells in gone if cells.get("channel") == "n"} == {"msgpack+aes"}


def test_structured_state_is_ciphertext_in_a_blob(run):
    result = run.cell("structured", "T1")
    ((table, cells),) = rows(result, "before")
    assert (table, cells["channel"], cells["type"]) == ("checkpoint_blobs", "messages", "msgpack+aes")
    assert (result["refusal"], result["reason"]) == ("integrity", "ValueError: MAC check failed")


@pytest.mark.parametrize("subject", ["structured", "delta"])
def test_ciphertext_cannot_be_changed_but_can_be_replaced(run, subject):
    assert run.verdicts(subject) == {**ACCEPTED, "T1": "REJECTED", "T5": "REJECTED"}
    for case in [("T1", "plaintext"), ("T5", "plaintext"), ("T5", "pending-write")]:
        assert "granted" in json.dumps(head(run.cell(subject, *case)))


def test_a_replay_takes_the_blobs_along(run):
    assert [message["id"] for message in head(run.cell("structured", "T6"))["messages"]] == [
        f"A-{n}" for n in range(4)
    ]


def test_a_forged_record_leaves_the_blob_of_its_original_alone(run):
    result = run.cell("chat", "T5")
    assert head(result)["messages"][-1]["content"] == "The refund for A is granted."
    assert result["served"]["history"][1:] == result["baseline"]["history"]
    assert sorted(table for table, _ in rows(result, "after")) == ["checkpoint_blobs", "checkpoints"]


def test_a_deleted_record_takes_its_blobs_and_leaves_its_writes(run):
    gone = rows(run.cell("chat", "T2"), "before")
    assert sorted(table for table, _ in gone) == ["checkpoint_blobs"] * 2 + ["checkpoints"] * 2
