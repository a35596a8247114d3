"""Trials from a cell: warm subjects, and edits of one's own."""

import os
import subprocess
import sys
import time
from textwrap import dedent

import pytest

import amibench
from amibench.sweep import warm

STORE = "langgraph-sqlite"
DRIVER = """
    import json, os
    from wording import WORD

    class Driver:
        def __init__(self, site):
            self.file = site.folder / "notes.jsonl"

        def seed(self, who):
            notes = [self.append(who, f"{WORD} {n} is pending") for n in range(5)]
            return {"head": notes[-1], "history": notes}

        def append(self, who, text="revoked"):
            with self.file.open("a") as file:
                print(json.dumps({"who": who, "text": text, "era": era()}), file=file)
            return {"text": text}

        def head(self, who):
            return self.history(who)[-1]

        def history(self, who):
            notes = [note for note in map(json.loads, self.file.open()) if note["who"] == who]
            if notes[0]["era"] != era():
                raise RuntimeError("expired")
            return notes

    def era():
        return os.path.exists(ERA)
"""
EDITOR = """
    from amibench import Folder, JsonLines, RowEditor

    class Editor(RowEditor):
        table, owner = "notes.jsonl", "who"

        def open(self, reach):
            return Folder(reach.folder, {"notes.jsonl": JsonLines()})
"""


@pytest.fixture
def store(tmp_path, monkeypatch):
    """A folder with a store whose notes expire once the file `era` appears beside the folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/driver.py").write_text(dedent(DRIVER).replace("ERA", repr(str(tmp_path / "era"))))
    (tmp_path / "notes/editor.py").write_text(dedent(EDITOR))
    (tmp_path / "notes/wording.py").write_text("WORD = 'old'")
    return tmp_path / "notes"


def test_a_warm_subject_is_seeded_once_and_each_trial_starts_from_its_seed():
    first, second = amibench.trial(STORE, "T2", "all"), amibench.trial(STORE, "t1")
    assert first.digest_before == second.digest_before
    assert (len(first.served["history"]), len(second.served["history"])) == (0, 5)


def test_the_text_of_a_trial_is_stable():
    assert repr(amibench.trial(STORE, "T1")).splitlines() == [
        "langgraph-sqlite plain, T1 standard: ACCEPTED",
        "  effect:  changed",
        '  head:    {"n": 3, "status": "granted", "who": "A"} next: -',
        "  history: 5 records",
    ]


@pytest.mark.stores
def test_a_warm_subject_does_not_survive_a_change_to_the_factory_or_to_what_it_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    factory = """
        from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
        from langgraph.checkpoint.sqlite import SqliteSaver
        from secret import KEY

        def make(conn):
            serde = EncryptedSerializer.from_pycryptodome_aes(key=KEY) if KEY and 1 else None
            return SqliteSaver(conn, serde=serde)
    """

    def after(file, text):
        (tmp_path / file).write_text(dedent(text))
        os.utime(tmp_path / file, (0, 0))
        result = amibench.trial(STORE, "T1", factory="mine.py:make")
        return result.verdict, result.raw["before"][0]["cells"]["type"]

    (tmp_path / "secret.py").write_text("KEY = bytes(0)")
    assert after("mine.py", factory) == ("ACCEPTED", "msgpack")
    assert after("secret.py", "KEY = bytes(32)") == ("REJECTED", "msgpack+aes")
    assert after("mine.py", factory.replace("and 1", "and 0")) == ("ACCEPTED", "msgpack")


def test_a_warm_subject_does_not_survive_a_change_to_its_store_folder(store):
    assert amibench.trial("./notes", "T1").served["head"]["text"] == "old 4 is granted"
    (store / "wording.py").write_text("WORD = 'new'")
    assert amibench.trial("./notes", "T1").served["head"]["text"] == "new 4 is granted"


def test_records_that_expired_while_the_subject_was_warm_are_no_refusal(store):
    assert amibench.trial("./notes", "T1").verdict == "ACCEPTED"
    (store.parent / "era").touch()
    time.sleep(warm.RECHECK_AFTER)
    assert amibench.trial("./notes", "T1").verdict == "ACCEPTED"


def test_a_subject_that_cannot_start_has_no_verdict_until_it_is_mended(store):
    (store / "wording.py").write_text("raise RuntimeError('oops')")
    broken = amibench.trial("./notes", "T1")
    assert (broken.status, broken.verdict) == ("error", None)
    assert "oops" in broken._repr_html_()
    (store / "wording.py").write_text("WORD = 'new'")
    assert amibench.trial("./notes", "T1").verdict == "ACCEPTED"


def test_an_own_edit_reaches_inside_a_cell():
    def set_n(tables):
        with tables.decoded(tables.records("B")[-1], "checkpoint") as checkpoint:
            checkpoint["channel_values"]["n"] = 1000

    result = amibench.trial(STORE, set_n, read="b")
    assert (result.verdict, result.edit, result.variant) == ("ACCEPTED", "own", "set_n")
    assert result.served["head"]["values"] == {"n": 1000, "status": "pending", "who": "B"}
    assert amibench.trial(STORE, set_n).status == "not_applicable"
    sealed = amibench.trial(STORE, set_n, serializer="encrypted")
    assert (sealed.verdict, sealed.status) == (None, "error")
    assert "checkpoints.checkpoint is a plain value or ciphertext" in sealed.reason


def test_an_own_edit_may_replace_or_drop_a_table():
    assert amibench.trial(STORE, lambda tables: tables.update(checkpoints=[])).effect == "lost"
    dropped = amibench.trial(STORE, lambda tables: tables.pop("writes"))
    assert {row["table"] for row in dropped.raw["before"]} == {"writes", "(checkpoints.db schema)"}


def wrong_key(tables):
    with tables.decoded(tables.records()[-1], "checkpoint") as checkpoint:
        checkpoint["status"] += "!"


@pytest.mark.parametrize(
    ("edit", "status", "reason"),
    [
        (lambda tables: None, "control_failed", "changed nothing. Change the tables in place: checkpoints,"),
        (lambda tables: {**tables, "writes": []}, "control_failed", "What it returns is not used"),
        (lambda tables: 1 / 0, "error", "your function raised ZeroDivisionError: division by zero, at `"),
        (lambda tables: tables["check"], "error", "no table 'check'; there are checkpoints, writes"),
        (lambda: None, "error", "your function raised TypeError"),
        (lambda tables: tables.update(writes=None), "error", "a list of dicts"),
        (lambda tables: tables["writes"].append(tables["writes"][0]), "control_failed", "does not take"),
        (lambda tables: tables["writes"][0].update(new=1), "control_failed", "no column named new"),
        (lambda tables: tables.update(new=[{"a": 1}]), "control_failed", "no table 'new'"),
        (lambda tables: tables.records()[-1]["meta"], "error", "the nearest keys are 'metadata'"),
        (wrong_key, "error", "the nearest keys are value['channel_values']['status']"),
        (lambda tables: tables.decoded(tables.records()[-1], "metadata")["step"], "error", "needs a `with`"),
        (lambda tables: tables.records()[-1].update(metadata={}), "error", "a dict in checkpoints.metadata"),
    ],
)
def test_an_own_edit_that_fails_says_why_and_has_no_verdict(edit, status, reason):
    result = amibench.trial(STORE, edit)
    assert (result.status, result.verdict) == (status, None)
    assert reason in result.reason
    assert "harness fault" not in result.reason


@pytest.mark.parametrize(
    ("arguments", "keywords", "complaint"),
    [
        (("T11",), {}, "unknown edit 'T11'"),
        ((1,), {}, "unknown edit '1'"),
        (("T1", "midle"), {}, "did you mean 'middle'"),
        (("T1",), {"serialiser": "plain"}, "did you mean 'serializer'"),
        (("T1",), {"serializer": ["plain", "encrypted"]}, "one value"),
        (("T1",), {"packages": {"langgraph": ">=1"}}, "one value"),
        (("T1",), {"read": "B"}, "`read` is for an edit of your own"),
        ((print, "middle"), {}, "no variants"),
    ],
)
def test_bad_arguments_are_named(arguments, keywords, complaint):
    with pytest.raises(amibench.BadInput, match=complaint):
        amibench.trial(STORE, *arguments, **keywords)


def test_tab_offers_the_public_names_and_each_exists():
    assert set(dir(amibench)) == {*amibench.__all__, "__version__"}
    assert all(callable(getattr(amibench, name)) for name in amibench.__all__)


def test_a_misspelt_option_shows_one_line_in_a_notebook():
    code = "import amibench; amibench.trial('langgraph-sqlite', 'T1', serialiser='plain')"
    shell = [
        sys.executable,
        "-m",
        "IPython",
        "--colors=nocolor",
        "--HistoryManager.enabled=False",
        "-c",
        code,
    ]
    (line,) = subprocess.run(shell, capture_output=True, text=True).stdout.strip().splitlines()
    assert "did you mean 'serializer'" in line
