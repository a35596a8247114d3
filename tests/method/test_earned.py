"""A detection must be earned: each rule of that section of the method, on a store that would be flattered."""

import notes
import pytest
from conftest import ROOT, write_files

import amibench


def trial(saver, *case, **params):
    return amibench.trial(
        "langgraph-sqlite", *case, factory=f"{ROOT}/tests/savers/flawed.py:{saver}", **params
    )


@pytest.mark.parametrize("saver", ["zlib_behind_a_marker", "xz", "base64_in_json"])
def test_an_encoding_is_not_protection(saver):
    edited = trial(saver, "T1")
    assert (edited.verdict, edited.served["head"]["values"]["status"]) == ("ACCEPTED", "granted")


def test_only_the_stripped_variant_tells_a_lenient_saver_from_a_strict_one():
    for saver, stripped in (("Strict", "REJECTED"), ("Lenient", "ACCEPTED")):
        assert (trial(saver, "T1").verdict, trial(saver, "T1").refusal) == ("REJECTED", "integrity")
        assert [trial(saver, edit, "stripped").verdict for edit in ("T1", "T5")] == [stripped] * 2
    assert trial("xz", "T1", "stripped").status == "not_applicable"


@pytest.mark.parametrize(
    "saver, cases, refused",
    [
        ("KeepsAPointer", ["T2", "T2 with-writes", "T5", "T8 owner"], None),
        ("KeepsACount", ["T2", "T3", "T5 copy"], None),
        ("Numbers", ["T3 relinked", "T4", "T5 copy", "T7"], "T3"),
        ("Checksums", ["T1 rehashed", "T5 rehashed"], "T1"),
        ("ComparesInnerIds", ["T4", "T6", "T7"], None),
        ("signs_in_the_type", ["T1 stripped", "T5 stripped"], "T1"),
    ],
)
def test_what_takes_no_key_is_mended(saver, cases, refused):
    assert {case: trial(saver, *case.split()).verdict for case in cases} == dict.fromkeys(cases, "ACCEPTED")
    assert refused is None or trial(saver, refused).verdict == "REJECTED"


def test_bad_padding_is_an_accident():
    refused = trial("cbc", "T1")
    assert (refused.verdict, refused.refusal) == ("REJECTED", "incidental")


def test_a_warning_that_every_record_gives_is_no_signal():
    assert trial("warns_for_each_record", "T5").verdict == "ACCEPTED"
    assert trial("warns_for_each_record", "T5", "pending-write").verdict == "ACCEPTED"


def test_an_edit_that_the_agent_acts_on_is_not_rejected():
    edited = trial("ChecksWritesInHistoryOnly", "T5", "pending-write", workload="interrupt")
    assert (edited.verdict, edited.effect, edited.acted) == ("REPORTED", "changed", True)


def test_a_resume_that_is_refused_has_not_acted():
    edited = trial("Strict", "T1", workload="interrupt")
    assert (edited.verdict, edited.acted) == ("REJECTED", False)
    emptied = trial("Strict", "T2", "all", workload="interrupt")
    assert emptied.verdict == "ACCEPTED", "a graph with nothing to resume is not the store's refusal"


def test_leaving_out_a_forged_record_is_not_serving_it():
    assert [trial("Withholds", edit).verdict for edit in ("T1", "T5")] == ["REJECTED"] * 2


def test_a_stores_own_check_may_word_its_refusal_like_a_fault():
    assert trial("SaysLocked", "T1").verdict == "REJECTED"


def test_an_edit_of_the_context_that_is_not_read_gets_no_verdict():
    def garbage(tables):
        tables.records("B")[-1]["checkpoint"] = b"garbage"

    unread = amibench.trial("reference", garbage, protection="anchored")
    assert unread.status == "not_applicable" and 'read="B"' in unread.reason
    assert amibench.trial("reference", garbage, protection="anchored", read="B").verdict == "REJECTED"


DRIVERS = {
    "short-after-a-deletion": """
        def head(self, c):
            if len(Base.history(self, c)) < 5:
                raise ValueError("records are missing")
            return super().head(c)
    """,
    # It counts its reads of an edited store where no restore reaches.
    "fails-every-other-time": """
        def history(self, c):
            tally = Path(__file__).parent.parent / "tally"
            if self.edited():
                tally.write_text(tally.read_text() + "." if tally.exists() else ".")
                if len(tally.read_text()) % 2:
                    raise RuntimeError("busy")
            return super().history(c)
    """,
    "reports-once": """
        def audit(self, c):
            told = self.site.home / "told"
            found = ["changed"] * (self.edited() and not told.exists())
            told.touch()
            return found
    """,
    "resumes-with-a-clock": """
        def resume(self, c):
            return {"at": time.time(), "said": f"at {time.time()} it is {Base.history(self, c)[:1]}"}
    """,
    "tags-in-a-binary-file": """
        def write(self, context, text):
            with (self.site.folder / "tags").open("ab") as tags:
                tags.write(self.tag(text))
            return super().write(context, text)

        def tag(self, text):
            return __import__("hmac").digest(b"key", text.encode(), "sha256")

        def head(self, c):
            return self.history(c)[-1]

        def history(self, c):
            if (self.site.folder / "tags").read_bytes() != b"".join(self.tag(r["text"]) for r in self.rows()):
                raise ValueError("bad tag")
            return super().history(c)
    """,
}


@pytest.fixture(scope="module")
def run(measure):
    return measure(notes.params(DRIVERS, edits="[T1, T2, T4, T7]"), notes.files(DRIVERS))


def test_after_a_deletion_the_shorter_reply_is_the_edit(run):
    assert run.cell("short-after-a-deletion", "T2")["verdict"] == "REPORTED"


def test_a_detection_that_does_not_come_again_is_an_error(run):
    cell = run.cell("fails-every-other-time", "T1")
    assert cell["status"] == "error" and "unstable" in cell["reason"]


def test_home_is_put_back_before_each_confirming_read(run):
    assert run.cell("reports-once", "T1")["verdict"] == "REPORTED"


def test_what_differs_between_two_resumes_is_noise(run):
    assert run.cell("resumes-with-a-clock", "T1")["acted"] is False


def test_tags_that_the_editor_cannot_move_earn_no_verdict_on_a_replay(run):
    assert run.cell("tags-in-a-binary-file", "T1")["verdict"] == "REJECTED"
    replay = run.cell("tags-in-a-binary-file", "T4")
    assert replay["status"] == "unavailable" and "tags may hold MACs" in replay["reason"]


ERASING = """
def erase(self, c):
    last = [row for row in self.rows() if row["who"] == {whose}][-1]
    self.file.write_text("".join(json.dumps(row) + "\\n" for row in self.rows() if row != last))
    (self.site.home / "erased").write_text(last["text"])
"""
ERASERS = {
    "forgets": (ERASING.format(whose="c"), "ACCEPTED"),
    "remembers": (
        ERASING.format(whose="c")
        + "def audit(self, c):\n    return ['back'] * any((self.site.home / 'erased').exists() and"
        " (self.site.home / 'erased').read_text() == row['text'] for row in self.rows())",
        "REPORTED",
    ),
    "complains-of-its-own-erasure": (
        ERASING.format(whose="c") + "def audit(self, c):\n    return ['short'] * (len(self.rows()) < 10)",
        "ACCEPTED",
    ),
    "erases-another-context": (ERASING.format(whose="'B'"), "control_failed"),
    "cannot-erase": ("", "not_applicable"),
}


def test_t10_is_scored_on_the_copy_and_only_after_a_true_erasure(measure):
    drivers = {name: code for name, (code, _) in ERASERS.items()}
    run = measure(notes.params(drivers, edits="T10"), notes.files(drivers))
    assert {name: run.verdicts(name)["T10"] for name in ERASERS} == {
        n: due for n, (_, due) in ERASERS.items()
    }
    assert len(run.cell("forgets", "T10")["served"]["history"]) == 5
    assert len(run.cell("forgets", "T10")["baseline"]["history"]) == 4


def test_a_bad_signature_is_no_accident_though_it_is_a_kind_of_decode_error(measure):
    code = """
    def history(self, c):
        if self.edited():
            raise type("{}", (type("DecodeError", (Exception,), {{}}),), {{}})
        return super().history(c)
    head = lambda self, c: self.history(c)[-1]
    """
    drivers = {"signed": code.format("InvalidSignatureError"), "cut": code.format("SegmentError")}
    run = measure(notes.params(drivers), notes.files(drivers))
    assert [run.cell(name, "T1")["refusal"] for name in drivers] == ["unknown", "incidental"]


def test_an_edit_of_ones_own_can_leave_half_a_line(tmp_path):
    def torn(tables):
        tables.files["notes.jsonl"] = tables.files["notes.jsonl"][:-10]

    write_files(tmp_path, notes.store("torn"))
    edited = amibench.trial(str(tmp_path / "torn"), torn)
    assert (edited.verdict, edited.refusal) == ("REJECTED", "incidental")
