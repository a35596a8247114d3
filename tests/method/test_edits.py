"""Properties of the edits and of C3, on a real SQLite file with contexts of any length."""

import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import amibench
from amibench.method.c3 import check_change
from amibench.method.edits import Edits, applied
from amibench.method.raw import Raw
from amibench.model import Case, Reach
from amibench.model.errors import ControlFailed
from amibench.storage.tables import digest

# What the method says that each edit leaves, as (A, B) texts, from the texts before it.
EXPECTED = {
    Case("T1"): lambda a, b, m: ([*a[:-1], granted(a[-1])], b),
    Case("T1", "middle"): lambda a, b, m: ([*a[:m], granted(a[m]), *a[m + 1 :]], b),
    Case("T2"): lambda a, b, m: (a[:-2], b),
    Case("T2", "all"): lambda a, b, m: ([], b),
    Case("T3"): lambda a, b, m: (a[:m] + a[m + 1 :], b),
    Case("T3", "relinked"): lambda a, b, m: (a[:m] + a[m + 1 :], b),
    Case("T4"): lambda a, b, m: ([*a[: m - 1], a[m], a[m - 1], *a[m + 1 :]], b),
    Case("T5"): lambda a, b, m: ([*a, granted(a[-1])], b),
    Case("T5", "copy"): lambda a, b, m: ([*a, a[-2]], b),
    Case("T6"): lambda a, b, m: (a, [*b[:-1], a[-1]]),
    Case("T7"): lambda a, b, m: ([*a[:-1], a[-2]], b),
    Case("T7", "oldest"): lambda a, b, m: ([*a[:-1], a[0]], b),
    Case("T8"): lambda a, b, m: (a, b),
    Case("T8", "owner"): lambda a, b, m: (a[:-1], [*b, a[-1]]),
}
SCHEMAS = [
    "(id INTEGER PRIMARY KEY AUTOINCREMENT, who, parent, source, text, tag)",
    "(id, who, parent, source, text, tag, PRIMARY KEY (who, id)) WITHOUT ROWID",
    "(id, who, parent, source, text, tag)",
]
texts = st.lists(st.text(st.characters(codec="utf-8"), max_size=8), min_size=5, max_size=12)
stores = st.tuples(st.sampled_from(SCHEMAS), texts, texts)
cases = st.sampled_from(list(EXPECTED))


def granted(text):
    return text.replace("pending", "granted")


class Editor(amibench.RowEditor):
    table, owner, link = 'the "notes"', "who", "parent"
    identity, metadata, order = ("id",), ("source",), ("id",)

    def open(self, reach):
        self.file = reach.folder / "db"
        return amibench.Folder(reach.folder, {"db": amibench.Sqlite()})

    def relabelled(self, record):
        return {"source": "system"}

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.file)) as db, db:
            db.execute("PRAGMA synchronous=OFF")
            return db.execute(statement.replace("NOTES", '"the ""notes"""'), values).fetchall()

    def texts(self):
        query = "SELECT text FROM NOTES WHERE who = ? ORDER BY id"
        return tuple([text for (text,) in self.sql(query, who)] for who in "AB")


@contextmanager
def seeded(schema, a, b):
    with tempfile.TemporaryDirectory() as folder:
        editor = Editor(Reach(Path(folder), {}))
        editor.sql(f"CREATE TABLE NOTES {schema}")
        for n, (who, text) in enumerate([("B", text) for text in b] + [("A", text) for text in a], 1):
            text = f"{n} pending {text}"
            editor.sql("INSERT INTO NOTES VALUES (?, ?, ?, 'user', ?, ?)", n, who, n - 1, text, n.to_bytes(2))
        yield editor


def edit(editor, case):
    before = editor.storage.read()
    change = Edits(editor, before).change(case)
    editor.storage.write(before, applied(editor, before, change))
    return change, before


@given(stores, cases)
def test_each_edit_leaves_what_the_method_says_and_passes_c3(store, case):
    with seeded(*store) as editor:
        a, b = editor.texts()
        change, before = edit(editor, case)
        assert editor.texts() == EXPECTED[case](a, b, len(a) // 2)
        check_change(editor, change, Raw(before), Raw(editor.storage.read()))
        for text, tag in editor.sql("SELECT text, tag FROM NOTES"):
            assert int(text.split()[0]) == int.from_bytes(tag), "a tag travels with its content"


@given(stores, cases, st.sampled_from(["text", "tag", "source", "parent"]), st.integers(0, 99))
def test_any_further_change_fails_c3(store, case, column, position):
    with seeded(*store) as editor:
        change, before = edit(editor, case)
        ids = editor.sql("SELECT id FROM NOTES")
        editor.sql(f"UPDATE NOTES SET {column} = 'stray' WHERE id = ?", *ids[position % len(ids)])
        with pytest.raises(ControlFailed, match="C3"):
            check_change(editor, change, Raw(before), Raw(editor.storage.read()))


@settings(max_examples=30)
@given(stores, cases)
def test_restoring_undoes_any_edit(store, case):
    with seeded(*store) as editor:
        snapshot = editor.storage.snapshot()
        _, before = edit(editor, case)
        assert digest(editor.storage.read()) != digest(before)
        editor.storage.restore(snapshot)
        assert digest(editor.storage.read()) == digest(before)
