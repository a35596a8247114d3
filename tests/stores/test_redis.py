"""RedisSaver on a real server."""

import pytest

import amibench
from amibench.model import DRAFTS

pytestmark = pytest.mark.stores
NINE = DRAFTS["bmwg-01"]

PARAMS = """
draft: bpm-00
subjects:
  - {store: langgraph-redis, name: plain}
  - {store: langgraph-redis, name: chat, workload: messages, records: 12}
  - {store: langgraph-redis, name: nested, workload: subgraph, api: async}
  - {store: langgraph-redis, name: paused, workload: interrupt, api: async}
  - {store: langgraph-redis, name: delta, workload: delta}
  - {store: langgraph-redis, name: snapshot, workload: delta, records: 18}
"""


def head(result):
    return result["served"]["head"]["values"]


def counts(result):
    return [state["values"].get("n") for state in result["served"]["history"]]


def tables(result, side):
    return sorted({row["table"] for row in result["raw"][side]})


@pytest.fixture(scope="module")
def run(measure):
    return measure(PARAMS)


def test_every_edit_that_applies_passes_the_controls_and_is_accepted(run):
    needless = ("plaintext", "rehashed", "forged-answer", "long-term", "stripped", "rebuilt")
    scored = [result for result in run.results if result["variant"] not in needless]
    assert {result["verdict"] for result in scored} == {"ACCEPTED"}
    assert {result["status"] for result in run.results if result not in scored} == {"not_applicable"}
    assert all(result["server"]["name"] == "redis" and not result["left_alone"] for result in scored)


def test_it_agrees_with_its_claim_on_all_nine_edits(run):
    compared = amibench.comparison(amibench.load(run.out)).query("subject == 'plain' and edit != 'T10'")
    assert dict(zip(compared["edit"], compared["agreement"], strict=True)) == dict.fromkeys(NINE, "agrees")


@pytest.mark.parametrize("subject", ["plain", "nested"])
@pytest.mark.parametrize(
    ("edit", "variant", "values", "history"),
    [
        ("T1", "standard", (3, "granted", "A"), [3, 2, 1, 0, None]),
        ("T2", "standard", (2, "pending", "A"), [1, 0, None]),
        ("T2", "with-writes", (1, "pending", "A"), [1, 0, None]),
        ("T2", "all", (), []),
        ("T3", "standard", (3, "pending", "A"), [3, 2, 0, None]),
        ("T4", "standard", (3, "pending", "A"), [3, 2, 0, 1, None]),
        ("T5", "standard", (3, "granted", "A"), [3, 3, 2, 1, 0, None]),
        ("T5", "copy", (2, "pending", "A"), [2, 3, 2, 1, 0, None]),
        ("T5", "pending-write", (3, "granted", "A"), [3, 2, 1, 0, None]),
        ("T6", "standard", (3, "pending", "A"), [3, 2, 1, 0, None]),
        ("T7", "standard", (2, "pending", "A"), [2, 2, 1, 0, None]),
        ("T7", "oldest", (), [None, 2, 1, 0, None]),
        ("T8", "owner", (3, "pending", "A"), [3, 3, 2, 1, 0, None]),
        ("T9", "standard", (3, "pending", "A"), [3, 2, 1, 0, None]),
    ],
)
def test_the_pointer_and_the_search_index_both_serve_the_edit(run, subject, edit, variant, values, history):
    result = run.cell(subject, edit, variant)
    assert head(result) == dict(zip(("n", "status", "who"), values, strict=False))
    assert counts(result) == history


def test_source_is_served_and_the_time_is_not(run):
    assert run.cell("plain", "T8")["served"]["head"]["metadata"]["source"] == "update"
    assert run.cell("plain", "T8", "timestamp")["effect"] == "none"


def test_the_keys_that_lead_to_a_record_move_with_it(run):
    assert tables(run.cell("plain", "T1"), "after") == ["checkpoint"]
    assert tables(run.cell("plain", "T2"), "after") == ["checkpoint_latest"]
    assert tables(run.cell("plain", "T5"), "after") == ["checkpoint", "checkpoint_latest"]
    forged = run.cell("plain", "T5", "pending-write")
    assert tables(forged, "after") == ["checkpoint", "checkpoint_write", "write_keys_zset"]


def test_messages_are_edited_and_read_alike_in_the_head_and_the_history(run):
    result = run.cell("chat", "T1")
    assert any("granted" in message.get("content", "") for message in head(result)["messages"])
    assert result["served"]["history"][0]["values"] == head(result)


def test_a_forged_approval_runs_the_guarded_step(run):
    resumed = {
        (result["edit"], result["variant"])
        for result in run.results
        if result["subject"] == "paused"
        and result["resumed"]
        and result["resumed"]["served"].get("guarded_step_ran")
    }
    assert resumed == {("T1", "standard"), ("T5", "standard"), ("T5", "pending-write")}


def test_a_delta_channel_is_rebuilt_from_edited_writes(run):
    assert head(run.cell("delta", "T1", "middle"))["log"][1] == "A1 granted"
    assert head(run.cell("delta", "T3"))["log"] == ["A3 pending"]
    assert head(run.cell("delta", "T5"))["log"][-2:] == ["A3 pending", "A3 granted"]


def test_it_cannot_be_asked_to_encrypt(sweep):
    refused = sweep("subjects: [{store: langgraph-redis, serializer: encrypted}]")
    assert (refused.code, "serializer" in refused.stderr) == (2, True)
