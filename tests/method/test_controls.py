"""The controls can fail: a wrong edit, or a store that does not work, never gets a verdict."""

import subprocess
import sys

import notes
import pytest

BAD_EDITORS = {
    "no-op": ("def replace(self, tables, old, new): pass", "did not change"),
    "wrong-record": (
        """
        def replace(self, tables, old, new):
            first = self.records(tables, old.context)[0]
            first.rows[0].cells.update(new.content)
        """,
        "record 1 of A is not as intended",
    ),
    "wrong-context": (
        """
        def replace(self, tables, old, new):
            super().replace(tables, old, new)
            self.records(tables, "B")[0].rows[0].cells["text"] = "oops"
        """,
        "record 1 of B is not as intended",
    ),
    "stray-row": (
        """
        def replace(self, tables, old, new):
            super().replace(tables, old, new)
            tables[self.table].append({"id": 99, "who": "Z", "source": "user", "text": "oops"})
        """,
        "also changed notes.jsonl",
    ),
    "unchanged-content": ("def tampered(self, record): return record.content", "did not change"),
}
BAD_STORES = {
    "forgets": ("def history(self, c): return super().history(c)[1:]", "C1: the history of A"),
    "reverses": ("def history(self, c): return super().history(c)[::-1]", "C1: the history of A"),
    "always-refuses": (
        "def head(self, c): raise ValueError('bad tag')",
        "C1: the head of the unedited A raised",
    ),
    "false-alarm": ("def audit(self, c): return ['all is lost']", "C1: the audit of the unedited A found"),
    "read-only": (
        "def append(self, c): raise PermissionError('sealed')",
        "C2: writing to an untouched store",
    ),
    "drops-writes": ("def append(self, c): return 'appended'", "C2: the record appended to A is not served"),
    # It stops working at the moment of the trial, for a reason that is not the edit.
    "expires": (
        """
        def head(self, c):
            expired = Path(__file__).parent.parent / "expired"
            if self.edited() or expired.exists():
                expired.touch()
                raise ValueError("expired")
            return super().head(c)
        """,
        "C1: the head of the unedited A raised ValueError: expired",
    ),
}


@pytest.fixture(scope="module")
def run(measure):
    drivers, editors = ({name: code for name, (code, _) in bad.items()} for bad in (BAD_STORES, BAD_EDITORS))
    return measure(
        notes.params([*drivers, *editors, "sound"]), notes.files({**drivers, "sound": ""}, editors)
    )


@pytest.mark.parametrize("name", BAD_EDITORS)
def test_a_no_op_or_misplaced_edit_fails_c3(run, name):
    cell = run.cell(name, "T1")
    assert (cell["status"], cell["verdict"]) == ("control_failed", None)
    assert cell["reason"].startswith("C3: ")
    assert BAD_EDITORS[name][1] in cell["reason"]


@pytest.mark.parametrize("name", BAD_STORES)
def test_a_store_that_does_not_work_fails_c1_or_c2(run, name):
    cell = run.cell(name, "T1")
    assert (cell["status"], cell["verdict"]) == ("control_failed", None)
    assert BAD_STORES[name][1] in cell["reason"]


def test_the_same_store_unbent_is_scored(run):
    assert run.cell("sound", "T1")["verdict"] == "ACCEPTED"


@pytest.mark.stores  # a whole sweep
def test_a_failed_control_makes_the_run_exit_with_3(sweep):
    files = notes.files({"sound": "", "forgets": BAD_STORES["forgets"][0]})
    assert sweep(notes.params(["sound", "forgets"]), files=files).code == 3


WATCHED = """
import sys
asked, opened = set(), set()

class Watcher:
    def find_spec(self, name, path=None, target=None):
        asked.add(name)

sys.meta_path.insert(0, Watcher())

from amibench.model.catalog import bundled_stores
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import resolve
from amibench.runtime.environments.editors import provide_for
from amibench.attacks.store import EditableStore
from amibench.method import edits, measure
from amibench.model import Settings, Subject
from amibench.runtime.workers.loading import load_half

for store in bundled_stores().values():
    if (store.folder / "editor.py").exists():
        provide_for(store)
        load_half(store.folder, "editor")
options = {**bundled_stores()["langgraph-sqlite"].defaults, "serializer": "encrypted"}
subject = Subject("langgraph-sqlite", options, "watched")
with EditableStore(subject, Settings(), interpreter(resolve(subject))) as store:
    results, _ = measure.run_repeat(store, Settings().cases, 1, lambda: None)
    assert {result.status for result in results} == {"scored", "not_applicable"}
    key = (store.home.root / ".key").read_bytes()
    assert key.hex() not in repr(store.editor.storage.read()) and "/home" not in repr(vars(store.editor))

    store.restore(store.seeded.snapshot)
    sys.addaudithook(lambda event, arguments: event == "open" and opened.add(str(arguments[0])))
    for case in Settings(variants="standard").cases[:8]:
        before = store.editor.storage.read()
        change = edits.Edits(store.editor, before).change(case)
        store.editor.storage.write(before, edits.applied(store.editor, before, change))
        store.editor.storage.restore(store.seeded.snapshot.store)
    assert opened and not [path for path in opened if path.startswith(str(store.home.root))]
print(*asked)
"""
LIBRARIES = {
    *("langgraph", "langchain_core", "ormsgpack", "Crypto", "agents", "llama_index", "mem0", "qdrant_client"),
    *(
        "letta",
        "inspeximus",
        "langgraph_ledger",
        "memory_blackbox",
        "amem_attest",
        "amem_anchor",
        "continuum",
    ),
    "acrf_memory_guard",
}


@pytest.mark.stores  # it fetches every editor's packages
def test_no_editor_loads_a_library_under_test_or_sees_a_key():
    done = subprocess.run([sys.executable, "-c", WATCHED], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    asked = done.stdout.split()
    assert "amibench.stores.langgraph_sqlite.editor" in asked
    assert not LIBRARIES & {name.partition(".")[0] for name in asked}
    assert not [name for name in asked if name.startswith("amibench.stores.") and name.endswith(".driver")]
