"""A mistake in a driver, an editor or an edit of one's own gets one line that says where it is."""

import re

import notes
import pytest
from conftest import write_files

import amibench

SQL_DRIVER = """
import sqlite3

class Driver:
    def __init__(self, site):
        self.db = sqlite3.connect(site.folder / "notes.db", isolation_level=None)
        self.db.execute("CREATE TABLE IF NOT EXISTS notes (id, who, source NOT NULL, mood NOT NULL, text)")

    def add(self, context, text):
        self.db.execute("INSERT INTO notes SELECT count(*), ?, 'user', 'calm', ? FROM notes", (context, text))

    def history(self, context):
        return [text for (text,) in self.db.execute("SELECT text FROM notes WHERE who = ?", [context])]
"""
SQL_EDITOR = """
import amibench

class Editor(amibench.RowEditor):
    table, owner, identity, metadata = "notes", "who", ("id",), ("source", "mood")

    def open(self, reach):
        return amibench.Folder(reach.folder, {"notes.db": amibench.Sqlite()})

    def relabelled(self, record):
        return {"source": "system"}
"""
# name: (the driver's methods, the editor's, the edit, what the reason must match)
MISTAKES = {
    "driver-slips": (
        "def history(self, c): return {}[c]",
        "",
        "T1",
        r"driver\.py:\d+, in history\): KeyError",
    ),
    "seed-raises": (
        "def seed(self, c): raise OSError('no')",
        "",
        "T1",
        r"OSError: no \(driver\.py:\d+, in seed",
    ),
    "lacks-a-parameter": ("def history(self): return []", "", "T1", r"driver\.py:\d+\): `history` must take"),
    "always-raises": ("def head(self, c): raise OSError('no')", "", "T1", r"C1: .*\(driver\.py:\d+, in head"),
    "editor-slips": (
        "",
        "def relabelled(self, r): return r.nope",
        "T8",
        r"editor\.py:\d+, in relabelled\): Attr",
    ),
    "id-is-no-tuple": (
        "",
        "def next_id(self, t, n): return 99",
        "T5",
        r"editor\.py:\d+, in next_id\).*a tuple",
    ),
    "id-is-text": ("", "identity = ('source', 'id')", "T5", r"editor\.py:\d+\): `next_id` is needed"),
    "not-a-tuple": ("", "order = ('id')", "T1", r"editor\.py:\d+\): `order` must be a tuple"),
    "no-such-owner": ("", "owner = 'user'", "T1", r"`owner` is 'user', and the columns are id, who"),
    "table-with-a-file": ("", "table = 'a.db:notes.jsonl'", "T1", "that table is named 'notes.jsonl'"),
    "no-such-table": (
        "",
        "table = 'notes'",
        "T1",
        r"editor\.py:\d+\) finds 0 distinct records.*holds notes\.jsonl",
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_in_a_store_folder_is_placed(tmp_path, name):
    driver, editor, edit, reason = MISTAKES[name]
    write_files(tmp_path, notes.store(name, driver, editor))
    trial = amibench.trial(str(tmp_path / name), edit)
    assert trial.verdict is None and re.search(reason, trial.reason), trial.reason


def test_metadata_that_leaves_a_column_out_is_named_and_not_the_constraint(tmp_path):
    write_files(tmp_path, {"driver.py": SQL_DRIVER, "editor.py": SQL_EDITOR})
    reason = amibench.trial(str(tmp_path), "T8").reason
    assert re.search(r"editor\.py:\d+, in relabelled\).*leaves out 'mood'", reason), reason


def test_a_driver_without_a_history_is_told_so(tmp_path):
    write_files(tmp_path, {"driver.py": SQL_DRIVER.replace("def history", "def read")})
    assert "Driver has no method `history`" in amibench.trial(str(tmp_path), "T1").reason


def pops(tables):
    tables.records("A").pop()


def misspells(tables):
    tables["checkpoint"].clear()


def assigns_to_no_table(tables):
    tables["checkpoint"] = []


def indexes_bytes(tables):
    tables.records("A")[-1]["checkpoint"]["channel_values"] = {}


@pytest.mark.parametrize(
    "edit, advice",
    [
        (pops, "tables['checkpoints'].remove(row)"),
        (misspells, "there is no table 'checkpoint'; there are checkpoints, writes"),
        (assigns_to_no_table, "there is no table 'checkpoint'; there are checkpoints, writes"),
        (indexes_bytes, "tables.decoded(row, column)"),
    ],
)
def test_a_slip_in_an_edit_of_ones_own_gets_advice(edit, advice):
    trial = amibench.trial("langgraph-sqlite", edit)
    assert trial.verdict is None and advice in trial.reason, trial.reason


def test_the_tables_print_as_a_short_list():
    printed = []
    amibench.trial("langgraph-sqlite", lambda tables: printed.append(str(tables)))
    assert printed[0].startswith("checkpoints: 10 rows of thread_id, ") and len(printed[0]) < 400


def test_an_editor_of_only_rehash_is_learnt_though_the_driver_also_seeds(tmp_path):
    files = notes.store("both", "add = Base.write") | {"both/editor.py": "def rehash(tables): pass"}
    write_files(tmp_path, files)
    assert amibench.trial(str(tmp_path / "both"), "T3").verdict == "ACCEPTED"
