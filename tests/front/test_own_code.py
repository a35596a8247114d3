"""Functions and classes that a notebook defines, as a subject's keys."""

import runpy
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import amibench
from amibench.front.own_code import as_files

SAVER = """
    import os, pandas, amibench
    from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
    from langgraph.checkpoint.sqlite import SqliteSaver

    KEY = os.environ.get("AMIBENCH_KEY", "for trying it out")

    class Serde(EncryptedSerializer):
        def loads_typed(self, data):
            {check}
            return super().loads_typed(data)

    class Saver(SqliteSaver):
        def __init__(self, conn):
            super().__init__(conn, serde=Serde.from_pycryptodome_aes(key=KEY.encode()))

    found = amibench.trial("langgraph-sqlite", "T1", "plaintext", factory=Saver, strict=True)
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
    stranger = run('other = amibench.trial("langgraph-sqlite", "T1", "rebuilt", factory=Saver, strict=True)')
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


@pytest.mark.parametrize(
    "cells",
    [
        ["def f(): return g()", "def g(): return 1", "def g(): return 2"],
        ["a = 2", "b = [a for _ in 'x']", "a = 3", "f = lambda: b[0]"],
        ["c = {'n': 1}", "def f(): return c['n']", "c['n'] += 1"],
        ["c = []\nfor n in 'xy': c.append(n)", "f = lambda: len(c)"],
        ["c = [1, 2]", "c.remove(1)", "f = lambda: c[0]"],
        ["def f(): return n", "for n in (1, 2): pass"],
        ["n = 2\ndef f(): return n", "1 / 0\nn = 3"],
        ["def f(): return n", "%time n = 2"],
        ["class A:\n    def n(self): return 1", "A.n = lambda self: 2", "def f(): return A().n()"],
        ["from functools import partial", "def g(n): return n", "f = partial(g, 2)", "not python"],
        ["import os.path\nimport os, amibench", "os.getcwd()", "f = lambda: len(os.path.split('a/b'))"],
        ["from __future__ import annotations", "def f(x: Missing = 2): return x"],
        ["open('beside.py', 'w').write('N = 2')", "from beside import N", "f = lambda: N"],
    ],
    ids=lambda cells: cells[-1][:30],
)
def test_the_file_does_what_the_notebook_does(run, cells):
    notebook = run(*cells, "typed = as_files({'factory': f})\ndef later(): pass")
    file, name = notebook["typed"]["factory"][0].split(":")
    sys.modules.pop("beside", None)
    sys.path.pop()
    assert runpy.run_path(file)[name]() == notebook["f"]() == 2
    assert not {"amibench", "getcwd", "later"} & {*Path(file).read_text().replace("(", " ").split()}


def test_a_running_loop_gives_its_value_of_now(run):
    loop = "files = []\nfor n in (1, 2): files += as_files({'factory': f})['factory']\nn = 3"
    files = run("def f(): return n", loop)["files"]
    assert [runpy.run_path(file.split(":")[0])["f"]() for file in files] == [1, 2]


@pytest.mark.parametrize(
    ("cells", "complaint"),
    [
        (["fs = [lambda: 1]", "as_files({'factory': fs[0]})"], "factory: <lambda> has no name"),
        (["from pathlib import Path\np = Path('x')", "p.touch()", "f = lambda: p"], "`p` cannot be made"),
        (["def f(): return 1", "1 / 0\ndef f(): return 2"], "`f` cannot be made"),
        (["class f:\n    def n(self): 1", "%%time\nclass f:\n    def n(self): 2"], "%%writefile"),
    ],
)
def test_what_cannot_travel_is_refused(run, cells, complaint):
    with pytest.raises(amibench.BadInput, match=complaint):
        run(*cells, *["as_files({'factory': f})"] * ("as_files" not in cells[-1]))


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
