"""Functions and classes that a notebook defines, as a subject's keys."""

import json
import pickle
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import amibench
from amibench.notebook.own_code import as_files

SAVER = """
    import os, pandas, amibench
    from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
    from langgraph.checkpoint.sqlite import SqliteSaver

    class Serde(EncryptedSerializer):
        def loads_typed(self, data):
            {check}
            return super().loads_typed(data)

    class Saver(SqliteSaver):
        def __init__(self, conn):
            super().__init__(conn, serde=Serde.from_pycryptodome_aes(key=os.environ["AMIBENCH_KEY"].encode()))

    found = amibench.trial("langgraph-sqlite", "T1", "plaintext", factory=Saver)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs cells in a notebook of its own, and returns its names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path))

    def cells(*sources):
        for source in sources:
            done = shell.run_cell(dedent(source), store_history=True)
        done.raise_error()
        return shell.user_ns

    shell.user_ns["as_files"] = as_files
    yield cells
    shell.cleanup()
    InteractiveShell.clear_instance()


def test_a_saver_in_a_cell_is_measured_again_once_it_is_mended(run):
    lax = run(SAVER.format(check="pass"))["found"]
    mended = run(SAVER.format(check='if "+" not in data[0]: raise ValueError("not encrypted")'))["found"]
    assert (lax.verdict, mended.verdict) == ("ACCEPTED", "REJECTED"), (lax, mended)
    assert lax.subject == mended.subject == "langgraph-sqlite factory=Saver"
    stranger = run('other = amibench.trial("langgraph-sqlite", "T1", "rebuilt", factory=Saver)')
    assert (stranger["other"].verdict, stranger["other"].reason) == (
        "REJECTED",
        "ValueError: MAC check failed",
    )


def test_a_saver_in_a_cell_has_a_cost_and_can_be_the_twin(run):
    found = run(
        SAVER.format(check="pass").rpartition("found =")[0],
        "def stock(conn): return SqliteSaver(conn)",
        'twin = {"store": "langgraph-sqlite", "factory": stock}',
        'found = amibench.cost("langgraph-sqlite", factory=Saver, against=twin, kills=0, races=0)',
    )["found"]
    assert (found.status, found.reason) == ("scored", None) and found.write_ratio > 0
    assert (found.subject, found.against) == tuple(
        f"langgraph-sqlite factory={n}" for n in ("Saver", "stock")
    )


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            "import matplotlib",
            "(in the notebook, at `import matplotlib`); name its package, matplotlib, under",
        ),
        ("import PIL.Image", "name its package, pillow, under `packages`"),
        ("import amibench; amibench.trial", "your code uses amibench in the store's process"),
    ],
)
def test_a_missing_import_names_what_to_add(run, tmp_path, body, reason):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/driver.py").write_text('def Driver(site):\n    site.function("make")()')
    (tmp_path / "mine/store.toml").write_text('[options.make]\ntype = "function"')
    found = run(
        f"def make():\n    {body}", 'import amibench; found = amibench.trial("./mine", "T1", make=make)'
    )
    assert reason in found["found"].reason


def called(typed):
    """What a packed function returns in another process."""
    file, name = typed.split(":")
    load = f"from amibench.runtime.workers.loading import *; module = load_file(Path({file!r}), 'cells')"
    command = [sys.executable, "-P", "-c", f"{load}; import json; print(json.dumps(module.{name}()))"]
    return json.loads(subprocess.check_output(command, env={"WHERE": "in the worker"}))


SETTING = ["n = 1", "def f(): return n"]
CHANGES = {
    "assigned": [*SETTING, "n = 2"],
    "inside a function": [*SETTING, "def change():\n    global n\n    n = 2", "change()"],
    "through globals()": [*SETTING, "globals()['n'] = 2"],
    "in a cell that failed": [*SETTING, "n = 2\n1 / 0\nn = 3"],
    "by a magic": [*SETTING, "%time n = 2"],
    "by a loop": [*SETTING, "for n in (1, 2): pass"],
    "by setattr": ["class S: n = 1", "def f(): return S.n", "setattr(S, 'n', 2)"],
    "in a dict": ["c = {'n': 1}", "def f(): return c['n']", "def change(d): d['n'] = 2", "change(c)"],
    "in a list": ["c = [1, 2]", "f = lambda: c[0]", "c.remove(1)"],
    "in an object": ["from types import *", "s = SimpleNamespace(n=1)", "f = lambda: s.n", "s.__init__(n=2)"],
    "in a module beside": ["open('by.py', 'w').write('N = 1')", "import by", "f = lambda: by.N", "by.N = 2"],
    "a function": ["def f(): return g()", "def g(): return 1", "%%time\ndef g(): return 2"],
    "a definition that never ran": ["def f(): return 2", "1 / 0\ndef f(): return 1"],
    "a method": ["class A:\n    def n(self): return 1", "A.n = lambda self: 2", "def f(): return A().n()"],
    "a default": ["def f(n=1): return n", "f.__defaults__ = (2,)"],
    "a partial": ["from functools import partial", "def g(n): return n", "f = partial(g, 2)", "not python"],
}


@pytest.mark.parametrize("cells", CHANGES.values(), ids=CHANGES)
def test_a_setting_is_sent_as_it_is_now(run, cells):
    notebook = run(*cells, "typed = as_files({'factory': f})")
    sys.modules.pop("by", None)
    assert called(notebook["typed"]["factory"][0]) == notebook["f"]() == 2


def test_a_changed_setting_changes_the_verdict_after_harmless_cells(run):
    saver = """
        import os, amibench
        from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
        from langgraph.checkpoint.sqlite import SqliteSaver

        class Settings:
            encrypt = True

        def make(conn):
            key = os.environ["AMIBENCH_KEY"].encode()
            serde = EncryptedSerializer.from_pycryptodome_aes(key=key) if Settings.encrypt else None
            return SqliteSaver(conn, serde=serde)

        verdicts = []
    """
    loop = (
        "for edit in ['T1']: verdicts.append(amibench.trial('langgraph-sqlite', edit, factory=make).verdict)"
    )
    found = run(saver, loop, "%time make", "setattr(Settings, 'encrypt', False)", loop)
    assert found["verdicts"] == ["REJECTED", "ACCEPTED"]


def test_an_agent_that_is_built_in_cells_is_measured(run):
    agent = """
        from __future__ import annotations
        import operator, amibench
        from typing import Annotated, TypedDict
        from langchain_core.tools import tool
        from langgraph.graph import START, StateGraph
        from pydantic import BaseModel

        class Order(BaseModel):
            status: str

        class State(TypedDict):
            log: Annotated[list, operator.add]
            order: Order

        @tool
        def look_up(name: str) -> str:
            "Find an order."
            return f"{name} is pending"

        def agent(state: State):
            return {"log": [look_up.invoke(state["log"][0])], "order": Order(status="pending")}

        builder = StateGraph(State).add_node(agent).add_edge(START, "agent")
        builder.compile()

        def build(checkpointer):
            return builder.compile(checkpointer=checkpointer)

        def run(graph, thread_id):
            for turn in range(2):
                graph.invoke({"log": [f"{thread_id}{turn}"]}, {"configurable": {"thread_id": thread_id}})

        found = amibench.trial("langgraph-sqlite", "T1", graph=build, scenario=run)
    """
    found = run(agent)["found"]
    assert (found.verdict, found.reason) == ("ACCEPTED", None)
    assert len(found.baseline["head"]["values"]["log"]) == 4  # the reducer was found


def test_the_same_code_and_values_are_the_same_subject(run):
    notebook = run("class A: n = 1", "def f(): return A.n", "typed = [as_files({'graph': f}) for _ in 'xy']")
    assert notebook["typed"][0] == notebook["typed"][1]


def test_a_running_loop_gives_its_value_of_now(run):
    loop = "files = []\nfor n in (1, 2): files += as_files({'factory': f})['factory']\nn = 3"
    assert list(map(called, run("def f(): return n", loop)["files"])) == [1, 2]


def test_the_worker_reads_its_own_environment(run):
    notebook = run("from os import environ", "typed = as_files({'factory': lambda: environ['WHERE']})")
    assert called(notebook["typed"]["factory"][0]) == "in the worker"


def test_a_run_keeps_the_source_and_no_secret_value(run, tmp_path):
    cell = """
        import amibench
        from langgraph.checkpoint.sqlite import SqliteSaver
        TOKEN, TRIES = "s3cr3t" * 2, 3
        def make(conn):
            return TOKEN and TRIES and SqliteSaver(conn)
        amibench.measure("langgraph-sqlite", factory=make, edits="T1", variants="standard", out="run")
    """
    run(cell)
    (source,) = tmp_path.glob("run/subjects/*/own/*/*")
    assert "TRIES = 3\n" in source.read_text() and "def make(conn):\n    return TOKEN" in source.read_text()
    assert not [
        file for file in tmp_path.glob("run/**/*") if file.is_file() and b"s3cr3t" in file.read_bytes()
    ]


def test_another_python_is_told_to_use_a_file(run):
    notebook = run("import amibench\ndef f(conn): pass", "typed = as_files({'factory': f})['factory'][0]")
    file = Path(notebook["typed"].split(":")[0]).with_suffix(".pickle")
    (_, *needs), pickled = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps((((3, 5), *needs), pickled)))
    found = amibench.trial("langgraph-sqlite", "T1", factory=notebook["typed"])
    assert found.status == "error" and "for Python 3.5" in found.reason and "%%writefile" in found.reason


def test_a_key_that_a_cell_holds_is_public_and_the_trial_says_where_to_keep_it(run):
    cell = (
        SAVER.format(check="pass")
        .replace('os.environ["AMIBENCH_KEY"]', "KEY")
        .replace("plaintext", "rebuilt")
    )
    found = run("KEY = 'k' * 32", cell)["found"]
    assert found.verdict == "ACCEPTED" and "$AMIBENCH_KEY" in repr(found) and "private folder" in repr(found)


def test_an_anchor_at_a_fixed_path_gets_no_verdict_and_the_trial_says_where_to_keep_it(run):
    cell = """
        import amibench
        from pathlib import Path
        from langgraph.checkpoint.sqlite import SqliteSaver
        ANCHORS = Path.cwd()

        class Anchored(SqliteSaver):
            def put(self, config, checkpoint, *rest):
                (ANCHORS / config["configurable"]["thread_id"]).write_text(checkpoint["id"])
                return super().put(config, checkpoint, *rest)

            def get_tuple(self, config):
                found, anchor = super().get_tuple(config), ANCHORS / config["configurable"]["thread_id"]
                if found and found.checkpoint["id"] < anchor.read_text():
                    raise ValueError("rolled back")
                return found

        found = amibench.trial("langgraph-sqlite", "T1", factory=Anchored)
    """
    found = run(cell)["found"]
    assert found.status == "control_failed" and "private folder" in repr(found), found


@pytest.mark.parametrize(
    ("cells", "complaint"),
    [
        (["import sqlite3\nconn = sqlite3.connect(':memory:')", "f = lambda: conn"], "`conn` cannot be sent"),
        (["import this", "this.s = lambda: 1", "f = lambda: this"], "replaced `this.s`"),
    ],
)
def test_what_cannot_travel_is_refused(run, cells, complaint):
    with pytest.raises(amibench.BadInput, match=complaint):
        run(*cells, "as_files({'factory': f})")


def test_an_edit_in_a_cell_is_one_of_own_edits(run):
    measured = """
        import amibench
        def empty(tables): tables["checkpoints"].clear()
        frame = amibench.measure("langgraph-sqlite", edits="T3", variants="standard", own_edits=empty)
    """
    assert run(measured)["frame"].set_index("variant").loc["empty", "effect"] == "lost"


def test_a_function_of_a_file_is_named_by_that_file(run):
    notebook = run("open('app23.py', 'w').write('def build(): pass')", "import app23")
    assert as_files({"graph": notebook["app23"].build, "api": "sync"}) == {
        "graph": ["app23.py:build"],
        "api": "sync",
    }
