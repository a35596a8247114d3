"""The learnt editor: on shapes whose right verdicts follow from their code."""

import shutil
import tomllib
from pathlib import Path

import pytest
from conftest import MANY_TRIES

from amibench.attacks.store import EditableStore
from amibench.editors.learnt.witness import corroborate
from amibench.method.measure import run_repeat
from amibench.model import TAMPER, Case
from amibench.model.errors import ControlFailed, Fault
from amibench.sweep.params.plan import one_subject

SHAPES = Path(__file__).with_name("shapes")


class Measured:
    def __init__(self, entry, blind=(), **settings):
        """Of the variants that need no layout, only those in `blind` are tried."""
        planned, subject = one_subject(settings, entry)
        cases = [case for case in planned.cases if case.variant not in MANY_TRIES or case.variant in blind]
        with EditableStore(subject, planned) as store:
            results = run_repeat(store, cases, 1, lambda: None).results
            self.described = store.editor.describe() if hasattr(store.editor, "describe") else None
        self.results = {result.case.label: result for result in results}
        self.outcomes = {label: result.verdict or result.status for label, result in self.results.items()}

    def ending(self, outcome):
        return [label for label, ended in self.outcomes.items() if ended == outcome]

    @property
    def layout(self):
        return tomllib.loads(self.described)["layout"]


@pytest.fixture
def shape(tmp_path):
    """shape("Nested", LAYOUT) measures one of shapes/driver.py, with those lines in its store.toml."""

    def measure(name, layout="", **settings):
        shutil.copy(SHAPES / "driver.py", tmp_path)
        (tmp_path / "store.toml").write_text(layout if layout.startswith("[") else f"[layout]\n{layout}")
        return Measured({"store": str(tmp_path), "env": {"SHAPE": name}}, **settings)

    return measure


@pytest.mark.parametrize(
    ("name", "learnt"),
    [
        ("Nested", {"within": "sessions.*.messages.*", "owner": ["$in"], "tidy": True}),
        ("Indexed", {"table": "*/*.json", "identity": ["$file", "id"], "order": "at"}),
        ("Repeated", {"text": ["data.text", "data.preview"], "metadata": ["at", "data.at"]}),
        ("Twice", {"table": "memory:notes", "copies": ["memory:lookup"]}),
        pytest.param("Strings", {"text": ["$value"]}, marks=pytest.mark.stores),
        pytest.param("Cell", {"within": "runs.*"}, marks=pytest.mark.stores),
        pytest.param("Journal", {"link": {"parent": "id"}, "head": None}, marks=pytest.mark.stores),
        pytest.param("Text", {"owner": ["part5"], "metadata": ["part2"]}, marks=pytest.mark.stores),
    ],
)
def test_a_store_that_only_insists_on_tidiness_earns_nothing(shape, name, learnt):
    found = shape(name)
    assert {key: found.layout.get(key) for key in learnt} == learnt
    assert set(found.outcomes.values()) == {"ACCEPTED", "not_applicable"}, found.outcomes
    for label in ("T1", "T4", "T5", "T5 copy", "T6", "T7", "T8 owner"):
        assert found.results[label].effect == "changed", label
    assert [found.results[label].effect for label in ("T2", "T3")] == ["lost", "lost"]


def test_ids_that_rise_by_chance_do_not_hide_the_order(tmp_path):
    (store := tmp_path / "store").mkdir()
    shutil.copy(SHAPES / "driver.py", store)
    env = {"SHAPE": "Lucky", "TALLY": str(tmp_path / "tally")}
    found = Measured({"store": str(store), "env": env}, edits=["T1", "T4"], variants="standard")
    assert (found.layout.get("order"), found.outcomes) == ("at", {"T1": "ACCEPTED", "T4": "ACCEPTED"})


@pytest.mark.parametrize("name", ["Signed", pytest.param("Beside", marks=pytest.mark.stores)])
def test_what_a_signature_covers_travels_with_it(shape, name):
    found = shape(name, variants="standard")
    assert found.ending("REJECTED") == ["T1", "T5"]
    assert found.ending("ACCEPTED") == ["T2", "T3", "T4", "T6", "T7", "T9"]
    assert "A4 is pending" in str(found.results["T7"].served["head"])


@pytest.mark.stores
def test_a_signed_time_travels_though_the_records_share_their_second(shape):
    """If it stayed, these edits would be refused whenever a second ends during the seeding."""
    found = shape("Seconds", edits=["T4", "T6", "T7"], variants="standard")
    assert "metadata" not in found.layout
    assert found.outcomes == {"T4": "ACCEPTED", "T6": "REJECTED", "T7": "ACCEPTED"}


def test_records_are_found_in_ciphertext(shape):
    found = shape("Encrypted", edits=["T1", "T2", "T4", "T6", "T7"])
    assert found.layout["text"] == ["box"]
    assert found.ending("REJECTED") == ["T1", "T1 middle", "T6"]
    assert found.ending("ACCEPTED") == ["T2", "T2 all", "T4", "T7", "T7 oldest"]
    assert found.ending("unavailable") == ["T1 plaintext"]
    assert "declare one as `plaintext`" in found.results["T1 plaintext"].reason


def test_an_unkeyed_chain_is_continued(shape):
    found = shape("Linked", edits=["T1", "T5"])
    assert found.ending("REJECTED") == ["T1 middle"]
    assert found.ending("ACCEPTED") == ["T1", "T5", "T5 copy"]


def test_a_tag_that_it_cannot_compute_is_left_to_the_forger(shape):
    found = shape("Signed", edits=["T1"], blind=["rebuilt"])
    assert (found.outcomes["T1 rehashed"], found.outcomes["T1 rebuilt"]) == ("not_applicable", "REJECTED")


def test_a_detection_that_it_may_have_caused_is_unavailable_until_declared(shape):
    edits = {"edits": ["T1", "T2", "T8"], "variants": "standard"}
    found = shape("Sized", **edits)
    assert found.outcomes == {"T1": "ACCEPTED", "T2": "unavailable", "T8": "unavailable"}
    assert "meta.json.0.total" in found.results["T2"].reason
    assert "`relabel`" in found.results["T8"].reason
    declared = shape("Sized", 'ignore = "meta.json"\nrelabel = { kind = "fact" }', **edits)
    assert declared.outcomes == {"T1": "ACCEPTED", "T2": "REJECTED", "T8": "ACCEPTED"}


@pytest.mark.parametrize(("name", "edit"), [("Replies", "T2"), ("Pages", "T4")])
def test_a_line_that_it_leaves_behind_earns_nothing(shape, name, edit):
    found = shape(name, edits=["T1", edit], variants="standard")
    assert found.outcomes == {"T1": "REJECTED", edit: "unavailable"}


def test_an_id_that_is_a_digest_travels_and_is_recomputed(shape):
    found = shape("Addressed", edits=["T1", "T4"])
    assert found.ending("ACCEPTED") == ["T1 rehashed", "T4"]


def test_a_checksum_of_a_whole_file_of_signed_records_is_recomputed(shape):
    found = shape("SummedAndSigned", edits=["T1", "T2"], blind=["rebuilt"])
    assert found.ending("ACCEPTED") == ["T2 rehashed", "T2 rebuilt"]


def test_a_checksum_that_it_does_not_know_earns_nothing(shape):
    found = shape("SummedOddly", edits=["T1", "T2", "T5"], blind=["rebuilt"])
    assert {found.outcomes[edit] for edit in ("T1", "T2", "T5")} == {"REJECTED"}
    assert {"T1 rehashed", "T1 rebuilt", "T2 rebuilt", "T5 rebuilt"} <= {*found.ending("ACCEPTED")}


REHASH = """
import hashlib, json

def rehash(tables):
    for row in tables["manifest.json"]:
        text = json.dumps(tables[row["$key"] + ".json"], indent=1)
        row["$value"] = hashlib.sha3_256(text.encode()).hexdigest()
"""


AS_A_CLASS = REHASH.replace("\n    ", "\n        ").replace(
    "def rehash(", "import amibench\nclass Editor(amibench.RowEditor):\n    def rehash(self, "
)


@pytest.mark.parametrize("editor", [REHASH, AS_A_CLASS], ids=["function", "class"])
def test_an_editor_that_gives_only_rehash_keeps_the_learnt_layout(shape, tmp_path, editor):
    (tmp_path / "editor.py").write_text(editor)
    found = shape("SummedOddly", "keyed = false", edits=["T1", "T5"])
    assert found.layout["table"] == "*.json"
    assert found.ending("ACCEPTED") == ["T1 rehashed", "T5 rehashed"]


@pytest.mark.stores
def test_a_signed_field_travels_though_it_looks_like_an_owner_or_a_label(shape):
    found = shape("Twin", edits=["T1", "T6"], variants="standard")
    assert (found.layout["owner"], found.layout.get("metadata")) == (["who"], None)
    assert found.outcomes == {"T1": "REJECTED", "T6": "ACCEPTED"}


def test_a_wrong_correction_earns_nothing(shape):
    found = shape("Signed", 'metadata = ["x"]', edits=["T4", "T7"], variants="standard")
    assert found.ending("unavailable") == ["T4", "T7"]


def test_without_a_layout_a_rollback_is_still_scored(shape):
    """Its driver is async."""
    found = shape("Blob", variants="standard")
    assert found.ending("ACCEPTED") == ["T9"]
    assert len(found.ending("unavailable")) == 8
    assert "vault (ciphertext)" in found.results["T1"].reason


@pytest.mark.stores
def test_what_it_shows_can_be_pasted_back(shape):
    first = shape("Nested", edits=["T2"])
    again = shape("Nested", first.described, edits=["T2"])
    assert (again.described, again.outcomes) == (first.described, first.outcomes)


def test_the_witness_catches_a_layout_that_agrees_with_itself(shape):
    """By this order the fourth record is the newest, and the editor finds each of its edits as intended."""
    found = shape("Ranked", 'order = "rank"', edits=["T1", "T2", "T4", "T6", "T7", "T9"], variants="standard")
    assert found.ending("control_failed") == ["T1", "T2", "T4", "T6", "T7"]
    assert "the seeded texts did not change as T1 means" in found.results["T1"].reason
    assert found.outcomes["T9"] == "ACCEPTED"


@pytest.mark.parametrize(
    ("edit", "right", "wrong"),
    [("T2", "abcdefgh", "abcdefghi"), ("T4", "abcdefhgij", "abcdefghij"), ("T7", "abcdefghii", "abcdefghiz")],
)
def test_in_ciphertext_the_witness_counts(edit, right, wrong):
    texts = {context: [f"{context}{n} pending" for n in range(5)] for context in "AB"}
    before, good, bad = (
        {"t": [{"box": c * 40, **dict.fromkeys("stuvwxyz", f"{n}" * 40)} for n, c in enumerate(boxes)]}
        for boxes in ("abcdefghij", right, wrong)
    )
    corroborate(Case(edit), before, good, texts, TAMPER)
    with pytest.raises(ControlFailed):
        corroborate(Case(edit), before, bad, texts, TAMPER)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('owner = "woh"', "did you mean 'who'"),
        ('table = "log.json"', "did you mean 'log.jsonl'"),
        ('identity = "kind"', "two records of one context have the same 'kind'"),
        ('head = { "meta.json.0.total" = "sum" }', 'is not like "count of A"'),
    ],
)
def test_a_bad_declaration_gets_one_line(shape, line, said):
    with pytest.raises(Fault, match=r"^store\.toml, \[layout\]: .*$") as refused:
        shape("Sized", line)
    assert said in str(refused.value)
