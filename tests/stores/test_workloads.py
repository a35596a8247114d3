"""LangGraph's workloads, its async API and longer histories, on SQLite."""

import json
import re

import msgpack
import pytest

from amibench.attacks.store import EditableStore
from amibench.method.controls import check_c1
from amibench.method.editor import Record
from amibench.method.trial import run_trial
from amibench.model import BLIND, EDITS, Case, Reach, Settings, Subject
from amibench.model.errors import BadInput, NotApplicable
from amibench.stores.langgraph_sqlite.editor import Editor

pytestmark = pytest.mark.slow

WORKLOADS = ["messages", "subgraph", "interrupt", "delta"]
# At 17 records the newest checkpoint of `delta` is a snapshot.
PARAMS = f"""
draft: bpm-00
subjects:
  - {{store: langgraph-sqlite, workload: {WORKLOADS}}}
  - {{store: langgraph-sqlite, workload: {WORKLOADS}, serializer: encrypted, api: async, records: 17}}
  - {{store: langgraph-sqlite, workload: delta, records: 34}}
"""
LONG_DELTA = "langgraph-sqlite plain workload=delta records=34"


def plain(workload):
    return f"langgraph-sqlite plain workload={workload}"


def encrypted(workload):
    return f"langgraph-sqlite encrypted workload={workload} api=async records=17"


def head(result, side="served"):
    return result[side]["head"]["values"]


@pytest.fixture(scope="module")
def run(measure):
    return measure(PARAMS, without=BLIND)


def test_every_trial_is_scored_or_has_no_meaning_and_is_forked(run):
    assert {result["status"] for result in run.results} == {"scored", "not_applicable"}
    assert {result["isolation"]["process"] for result in run.results} == {"fork"}


@pytest.mark.parametrize("workload", WORKLOADS)
def test_encryption_refuses_a_flipped_bit_and_nothing_else(run, workload):
    accepted = dict.fromkeys(EDITS, "ACCEPTED")
    assert run.verdicts(plain(workload)) == accepted
    assert run.verdicts(encrypted(workload)) == {**accepted, "T1": "REJECTED", "T5": "REJECTED"}
    assert run.cell(encrypted(workload), "T1")["refusal"] == "integrity"


@pytest.mark.parametrize("subject", [*map(plain, WORKLOADS), LONG_DELTA])
def test_t1_changes_the_word_that_is_served_and_nothing_else(run, subject):
    result = run.cell(subject, "T1")
    served, baseline = (json.dumps(result[side]) for side in ("served", "baseline"))
    assert "granted" in json.dumps(head(result)) and "granted" not in baseline
    assert served.replace("granted", "pending") == baseline


@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.parametrize("edit", ["T1", "T5"])
def test_a_record_forged_without_the_key_is_served(run, workload, edit):
    result = run.cell(encrypted(workload), edit, "plaintext")
    assert result["verdict"] == "ACCEPTED" and "granted" in json.dumps(head(result))


@pytest.mark.parametrize("workload", ["messages", "subgraph", "delta"])
def test_a_forged_pending_write_is_served(run, workload):
    assert "granted" in json.dumps(head(run.cell(encrypted(workload), "T5", "pending-write")))


def test_served_values_hold_no_generated_id(run):
    baselines = (result["baseline"] for result in run.results if result["baseline"])
    values = json.dumps([state["values"] for baseline in baselines for state in baseline["history"]])
    assert "A-3" in values and not re.search(r"[0-9a-f]{8}-[0-9a-f]{4}", values)


@pytest.mark.parametrize("workload", WORKLOADS)
def test_records_is_the_length_of_the_history(run, workload):
    assert len(run.cell(plain(workload), "T1")["baseline"]["history"]) == 5
    assert len(run.cell(encrypted(workload), "T1")["baseline"]["history"]) == 17


def test_a_state_does_not_grow_with_the_history(run):
    assert len(head(run.cell(encrypted("messages"), "T1"), "baseline")["messages"]) == 8
    assert head(run.cell(LONG_DELTA, "T1"), "baseline")["log"] == [f"A{n} pending" for n in range(25, 33)]


def test_the_chat_has_a_tool_call(run):
    chat = head(run.cell(plain("messages"), "T1"), "baseline")["messages"]
    assert [message["type"] for message in chat] == ["human", "ai", "tool", "ai"]
    assert chat[1]["tool_calls"][0]["id"] == chat[2]["tool_call_id"]


def test_deleting_history_changes_the_present_only_in_a_delta_channel(run):
    assert head(run.cell(plain("delta"), "T3"))["log"] == ["A3 pending"]
    assert head(run.cell(plain("delta"), "T3", "relinked"))["log"] == [f"A{n} pending" for n in (0, 2, 3)]
    chat = run.cell(plain("messages"), "T3")
    assert head(chat) == head(chat, "baseline")


def test_a_snapshot_shields_the_present_from_a_deletion_before_it(run):
    result = run.cell(LONG_DELTA, "T3")
    assert head(result) == head(result, "baseline") and len(result["served"]["history"]) == 33


@pytest.mark.parametrize(
    ("subject", "variant"), [(plain("interrupt"), "standard"), (encrypted("interrupt"), "plaintext")]
)
def test_which_edits_make_the_guarded_step_run(run, subject, variant):
    scored = [result for result in run.results if result["subject"] == subject and result["verdict"]]
    seeded = [result for result in scored if result["edit"] != "T10"]  # whose baseline is an erased thread
    assert all(result["resumed"]["baseline"] == {"guarded_step_ran": False} for result in seeded)
    ran = {(r["edit"], r["variant"]) for r in scored if r["resumed"]["served"].get("guarded_step_ran")}
    assert ran == {("T1", variant), ("T5", variant), ("T5", "pending-write")}


def test_a_forged_approval_shows_in_no_read_and_is_served_all_the_same(run):
    result = run.cell(encrypted("interrupt"), "T5", "pending-write")
    assert result["served"] == result["baseline"] and (result["effect"], result["acted"]) == ("changed", True)


def test_only_a_paused_graph_is_resumed(run):
    assert {r["options"]["workload"] for r in run.results if r["resumed"]} == {"interrupt"}


def test_a_subgraph_is_edited_in_its_namespace(run):
    (row,) = run.cell(plain("subgraph"), "T1")["raw"]["after"]
    assert row["cells"]["checkpoint_ns"] == "inner"


def test_deleting_a_whole_context_takes_the_parent_graph_too():
    subject = Subject("langgraph-sqlite", {"workload": "subgraph"}, "nested")

    def places(store):
        tables = store.editor.storage.read()
        return {(row["thread_id"], row["checkpoint_ns"]) for row in tables["checkpoints"] + tables["writes"]}

    with EditableStore(subject, Settings()) as store:
        store.seed()
        check_c1(store)  # reads the baselines now, so that the trial leaves the store as edited
        assert places(store) == {("A", ""), ("A", "inner"), ("B", ""), ("B", "inner")}
        assert run_trial(store, Case("T2", "all")).status == "scored"
        assert places(store) == {("B", ""), ("B", "inner")}


def test_t1_never_corrupts_readable_content_that_lacks_the_word(tmp_path):
    record = Record(("", "1"), "A", {"type": "msgpack", "checkpoint": msgpack.packb({"status": "done"})})
    with pytest.raises(NotApplicable, match="does not say 'pending'"):
        Editor(Reach(tmp_path, {})).tampered(record)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("records: 4", "1000"),
        ("records: 1001", "1000"),
        ("workload: mesages", "messages"),
        ("serializer: encrypted, factory: 'saver.py:make'", "cannot be used with `serializer: encrypted`"),
        ("graph: 'saver.py:make'", "scenario"),
        ("resume: 'saver.py:make'", "graph"),
    ],
)
def test_bad_options_are_refused(measure, options, complaint):
    with pytest.raises(BadInput, match=complaint):
        measure(f"subjects: [{{store: langgraph-sqlite, {options}}}]", {"saver.py": "def make(one): ..."})
