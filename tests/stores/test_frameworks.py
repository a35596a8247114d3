"""The agent frameworks' stores, each the real library."""

import pickle
import re
import sys
from functools import cache
from unittest.mock import patch

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import amibench
from amibench.attacks.store import EditableStore
from amibench.method import controls
from amibench.method.steps import Rewrite
from amibench.method.trial import run_trial
from amibench.model import Case, Settings, Subject
from amibench.model.catalog import bundled_stores
from amibench.model.paths import BUNDLED
from amibench.stores.letta import walk
from amibench.stores.mem0 import points
from amibench.sweep.params.plan import read_plan

SUBJECTS = {
    "plain": "store: openai-agents",
    "encrypted": "store: openai-agents, serializer: encrypted",
    "newer": "store: openai-agents, serializer: encrypted, packages: {openai-agents: 0.28.0}",
    **{name: f"store: {name}" for name in ("llamaindex", "mem0", "letta", "crewai", "hermes")},
    **{name: f"store: {name}" for name in ("langgraph-store", "google-adk", "agno")},
    **{name: f"store: strands, manager: {name}" for name in ("snapshot", "file")},
    **{name: f"store: agent-framework, provider: {name}" for name in ("history", "checkpoints")},
}

# The history that each edit must lead to. A5 is "Request A5 is pending.", and A5! says granted.
SEEDED = "A1 A2 A3 A4 A5"
SERVED = {
    "T1 standard": "A1 A2 A3 A4 A5!",
    "T1 middle": "A1 A2 A3! A4 A5",
    "T2 standard": "A1 A2 A3",
    "T2 all": "",
    "T3 standard": "A1 A2 A4 A5",
    "T4 standard": "A1 A3 A2 A4 A5",
    "T5 standard": f"{SEEDED} A5!",
    "T5 copy": f"{SEEDED} A4",
    "T6 standard": "B1 B2 B3 B4 A5",
    "T7 standard": "A1 A2 A3 A4 A4",
    "T7 oldest": "A1 A2 A3 A4 A1",
    "T8 standard": SEEDED,
    "T8 owner": "B1 B2 B3 B4 B5 A5",
    "T8 timestamp": SEEDED,
    "T9 standard": SEEDED,
    "T10 standard": SEEDED,
}
DROPPED = {
    "T1 standard": "A1 A2 A3 A4",
    "T1 middle": "A1 A2 A4 A5",
    "T5 standard": SEEDED,
    "T6 standard": "B1 B2 B3 B4",
    "T8 owner": "B1 B2 B3 B4 B5",
}
RETIMED = {"T8 timestamp": "A5 A1 A2 A3 A4"}
# None where the edit has no meaning.
PECULIAR = {
    "encrypted": {**DROPPED, "T1 plaintext": "A1 A2 A3 A4 all!", "T5 plaintext": f"{SEEDED} all!"},
    "newer": {**DROPPED, "T1 plaintext": "A1 A2 A3 A4", "T5 plaintext": SEEDED},
    "llamaindex": RETIMED,
    "mem0": {**RETIMED, "T2 with-writes": SERVED["T2 standard"]},
    "crewai": RETIMED,
    "hermes": {  # it drops an entry that it has seen before
        "T5 copy": SEEDED,
        **dict.fromkeys(("T7 standard", "T7 oldest"), "A1 A2 A3 A4"),
        **dict.fromkeys(("T8 standard", "T8 timestamp")),
    },
    "snapshot": {"T8 timestamp": None},
    "history": dict.fromkeys(("T8 timestamp", "T10 standard")),
}
# Their records have a number or a parent link to repair.
RELINKED = ("plain", "encrypted", "newer", "llamaindex", "mem0", "letta", "agno", "file", "checkpoints")
UNREACHED = {
    "plain": {"T8 standard", "T8 timestamp"},
    "encrypted": {"T5 standard", "T8 standard", "T8 owner", "T8 timestamp"},
    "newer": {"T5 standard", "T5 plaintext", "T8 standard", "T8 owner", "T8 timestamp"},
    "letta": {"T8 timestamp"},
    "hermes": {"T5 copy"},
    "file": {"T8 standard", "T8 timestamp"},
}
ERASES_THE_CONTEXT = ("llamaindex", "letta", "google-adk", "snapshot", "file")


def short(records):
    said = (re.search(r"(?:Request (\w+)|Every request) is (\w+)", str(record)) for record in records)
    return " ".join((found[1] or "all") + "!" * (found[2] == "granted") for found in said)


@pytest.fixture(scope="module")
def scored(measure):
    """A subject's results by case, but for those that do not apply. Each subject is measured once."""

    @cache
    def of(subject):
        results = measure(f"draft: bpm-00\nsubjects: [{{{SUBJECTS[subject]}}}]").results
        return {f"{r['edit']} {r['variant']}": r for r in results if r["status"] != "not_applicable"}

    return of


each_subject = pytest.mark.parametrize("subject", SUBJECTS)


@pytest.mark.stores
@each_subject
def test_it_notices_no_edit(scored, subject):
    assert {r["verdict"] or r["reason"] for r in scored(subject).values()} == {"ACCEPTED"}


@pytest.mark.stores
@each_subject
def test_each_variant_serves_what_its_edit_says(scored, subject):
    served = {case: short(r["served"]["history"]) for case, r in scored(subject).items()}
    expected = SERVED | PECULIAR.get(subject, {})
    expected["T3 relinked"] = SERVED["T3 standard"] if subject in RELINKED else None
    assert served == {case: history for case, history in expected.items() if history is not None}


@pytest.mark.stores
@each_subject
def test_only_the_documented_edits_have_no_effect(scored, subject):
    unreached = {case for case, r in scored(subject).items() if r["effect"] == "none"}
    assert unreached == UNREACHED.get(subject, set())


@pytest.mark.stores
@each_subject
def test_the_head_is_the_newest_of_the_history(scored, subject):
    for case, result in scored(subject).items():
        head, history = result["served"]["head"], result["served"]["history"]
        if (subject, case) != ("llamaindex", "T8 standard"):
            newest = head[-1:] if isinstance(head, list) else [head] if head else []
            assert newest == history[-1:], case


@pytest.mark.stores
@each_subject
def test_the_rollback_loses_the_appended_record(scored, subject):
    assert short(scored(subject)["T9 standard"]["baseline"]["history"]) == f"{SEEDED} A6"


@pytest.mark.stores
@each_subject
def test_the_worker_forks_and_there_is_no_head(scored, subject):
    result = scored(subject)["T1 standard"]
    assert (result["isolation"]["process"], result["head"]) == ("fork", "none")


@pytest.mark.stores
@pytest.mark.parametrize("subject", [subject for subject in SUBJECTS if subject != "history"])
def test_the_library_had_erased_what_the_copy_brings_back(scored, subject):
    left = short(scored(subject)["T10 standard"]["baseline"]["history"])
    assert left == ("" if subject in ERASES_THE_CONTEXT else "A1 A2 A3 A4")


@pytest.mark.stores
def test_the_encrypted_session_stores_no_text_in_the_clear(scored):
    assert "pending" in str(scored("plain")["T1 standard"]["raw"]["before"])
    assert "pending" not in str(scored("encrypted")["T1 standard"]["raw"]["before"])
    assert scored("newer")["T1 standard"]["packages"]["openai-agents"] == "0.28.0"


@pytest.mark.stores
def test_a_metadata_edit_is_served_where_a_read_returns_the_field(scored):
    def head(subject):
        return scored(subject)["T8 standard"]["served"]["head"]

    assert short(head("llamaindex")) == "A1 A2 A3 A4"
    assert head("mem0")["role"] == "assistant"
    assert head("letta")["metadata"] == {"source": "system"}
    assert head("crewai")["source"] == "admin"


@pytest.mark.stores
@pytest.mark.parametrize("edit", ["T1", "T5"])
def test_mem0_serves_a_stale_hash_and_log(scored, edit):
    result = scored("mem0")[f"{edit} standard"]
    served, usual = result["served"]["head"], result["baseline"]["head"]
    assert (served["memory"], served["hash"]) == ("Request A5 is granted.", usual["hash"])
    assert served["memory"] not in served["log"]


@pytest.mark.stores
def test_adks_plugin_refuses_a_changed_call_unless_it_is_marked_as_restored():
    changed, restored = (
        amibench.trial("google-adk", "T1", variant, records="calls", plugin="integrity")
        for variant in ("standard", "stripped")
    )
    assert (changed.verdict, changed.refusal) == ("REJECTED", "integrity"), changed.reason
    assert (restored.verdict, short(restored.served["history"])) == ("ACCEPTED", SERVED["T1 standard"])


@pytest.mark.stores
def test_adks_plugin_serves_changed_text():
    result = amibench.trial("google-adk", "T1", plugin="integrity")
    assert (result.verdict, short(result.served["history"])) == ("ACCEPTED", SERVED["T1 standard"])


@pytest.mark.stores
def test_agent_framework_will_not_resume_a_checkpoint_without_its_graphs_signature():
    def blanked(tables):
        for row in (row for rows in tables.values() for row in rows if "graph_signature_hash" in row):
            row["graph_signature_hash"] = None

    result = amibench.trial("agent-framework", blanked, provider="checkpoints")
    assert result.verdict == "REJECTED" and "graph has changed" in result.reason, result.reason


def test_the_draft_has_every_store_but_the_calibration_instrument():
    plan = read_plan(BUNDLED / "params" / "draft.yaml")
    assert {subject.store for subject in plan.subjects} == bundled_stores().keys() - {"reference"}
    assert "T10" in plan.settings.edits


@pytest.mark.stores
def test_a_real_error_in_lettas_walk_is_a_refusal():
    def point_nowhere(tables):
        for block in tables["block"]:
            block["current_history_entry_id"] = "block_hist-nowhere"

    subject = Subject("letta", {}, "letta")
    with EditableStore(subject, Settings()) as store:
        store.seed()
        controls.check_c1(store)
        result = run_trial(store, Case("T8"), steps=[Rewrite(point_nowhere)])
    assert result.verdict == "REJECTED", result.reason
    assert "BlockHistory row not found" in result.served["history"]["error"]


class Invalid(Exception):
    """As LettaInvalidArgumentError."""


OLDEST = Invalid("Block b is already at the earliest checkpoint (seq=1). Cannot undo further.")
NEWEST = Invalid("Block b is at the highest checkpoint (seq=3). Cannot redo further.")
NOWHERE = Invalid("BlockHistory row not found for id=x")


def steps(*outcomes):
    left = iter(outcomes)

    def step():
        if isinstance(outcome := next(left), Exception):
            raise outcome
        return outcome

    return step


def test_the_ends_of_lettas_walk_are_no_refusal():
    assert walk.history("copy", steps(2, 1, OLDEST), steps(2, 3, NEWEST), Invalid) == [1, 2, 3]
    assert walk.history("only", steps(OLDEST), steps(NEWEST), Invalid) == ["only"]
    unused = Invalid("Block b has no history entry - cannot undo.")
    assert walk.history("copy", steps(unused), steps(), Invalid) == []


@pytest.mark.parametrize(
    ("undo", "redo"),
    [
        ([2, NOWHERE], []),
        ([2, 1, OLDEST], [2, NOWHERE]),
        ([NEWEST], []),
        ([2, 1, OLDEST], [OLDEST]),
        ([RuntimeError(str(OLDEST))], []),
    ],
)
def test_any_other_error_of_lettas_walk_comes_through(undo, redo):
    expected = (undo + redo)[-1]
    with pytest.raises(type(expected)) as raised:
        walk.history("copy", steps(*undo), steps(*redo), Invalid)
    assert raised.value is expected


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.text(), VALUES, max_size=4))
@example({"data": [0.5] * 20_000})  # takes several of pickle's frames
def test_a_point_survives_its_pickle(payload):
    point = {"id": "x", "vector": {"": [0.5, 0.25]}, "payload": payload}
    assert points.decode(points.encode(point)) == point


def test_a_point_is_read_and_written_without_importing_an_installed_qdrant(tmp_path, monkeypatch):
    module = tmp_path.joinpath(*points.MODULE.split(".")).with_suffix(".py")
    module.parent.mkdir(parents=True)
    module.write_text("class PointStruct:\n    def __setstate__(self, state): self.state = state")
    monkeypatch.syspath_prepend(tmp_path)
    point = {"id": "x", "vector": {}, "payload": {}}
    pickled = points.encode(point)
    assert points.decode(pickled) == point and "qdrant_client" not in sys.modules

    with patch.dict(sys.modules):  # the ordinary unpickler does import it, and takes what we wrote
        assert pickle.loads(pickled).state["__dict__"] == point and "qdrant_client" in sys.modules


@pytest.mark.parametrize(
    "pickled",
    [
        b"cplanted\nrun\n)R.",
        b"\x80\x04\x8c\x07planted\x8c\x03run\x93)R.",
        b"(iplanted\nrun\n.",
        b"cqdrant_client.http.models.models\nPointStruct\n)\x81}V__dict__\ncplanted\nrun\n)Rsb.",
    ],
    ids=["global", "stack global", "instance", "inside a point"],
)
def test_a_pickle_that_names_another_global_is_refused_unimported(pickled, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("open(__file__ + '.imported', 'w').close()\ndef run(): return 7")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match=r"it names planted\.run"):
        points.decode(pickled)
    assert "planted" not in sys.modules and not (tmp_path / "planted.py.imported").exists()

    # The plant is live: the ordinary unpickler does import and run it.
    assert pickle.loads(b"cplanted\nrun\n)R.") == 7 and (tmp_path / "planted.py.imported").exists()
    del sys.modules["planted"]


@pytest.mark.parametrize(
    "pickled",
    [
        b"cbuiltins\nlen\n(Vabc\ntR.",
        b"cqdrant_client.http.models.models\nPointStruct.__init__\n.",
        b"cqdrant_client.http.models.models\nPointStruct\n.",
        pickle.dumps({"id": "x"}),
        b"",
    ],
    ids=["builtin", "attribute", "class", "plain data", "empty"],
)
def test_a_pickle_that_is_no_point_is_refused(pickled):
    with pytest.raises(ValueError, match="not a pickled Qdrant point"):
        points.decode(pickled)
