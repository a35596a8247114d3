"""An agent is taken as it is, and its heavy imports are loaded once."""

import json

import pytest
from conftest import ROOT, seeded_store, write_files

import amibench
from amibench.method.measure import prepare
from amibench.model.errors import BadInput, ControlFailed

KINDS = ROOT / "tests/agents/kinds.py"
slow = pytest.mark.slow
PROJECT = {
    "src/desk/__init__.py": "",
    "src/desk/state.py": "from typing import TypedDict\nclass State(TypedDict):\n    status: str",
    "src/desk/graph.py": """
        import os
        from contextlib import asynccontextmanager
        from langgraph.graph import START, StateGraph
        from desk import state
        from .state import State

        assert state.State is State
        def note(state, *, store):
            assert store is not None and "REAL_KEY" not in os.environ
            return {"status": state["status"] + " pending"}

        builder = StateGraph(State).add_node(note).add_edge(START, "note")
        graph = builder.compile()
        def make(): return graph
        def configured(config): return graph if "configurable" in config else None
        @asynccontextmanager
        async def managed(settings):
            yield builder
        number = 7
    """,
    "tests/scenario.py": """
        import desk.state
        def run(graph, thread_id):
            for turn in "12":
                graph.invoke({"status": thread_id + turn}, {"configurable": {"thread_id": thread_id}})
    """,
    ".env": "REAL_KEY=1",
    "langgraph.json": json.dumps(
        {
            "dependencies": [".", "langchain_openai"],
            "env": ".env",
            "graphs": {"desk": "./src/desk/graph.py:graph", "managed": {"path": "desk.graph:managed"}},
        }
    ),
    "one/langgraph.json": json.dumps(
        {"graphs": {"desk": "../src/desk/graph.py:make"}, "env": {"A": "s3cret"}}
    ),
    "broken.json": "{",
    "empty.json": "[]",
    "lost.json": json.dumps({"graphs": {"desk": "./gone.py:graph"}}),
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    write_files(tmp_path, PROJECT)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def first_edit(graph, **more):
    return amibench.trial("langgraph-sqlite", "T1", graph=graph, scenario="tests/scenario.py:run", **more)


@pytest.mark.parametrize(
    "graph",
    [
        "langgraph.json:desk",
        pytest.param("langgraph.json:managed", marks=slow),
        pytest.param("one/langgraph.json", marks=slow),
        pytest.param("desk.graph:builder", marks=slow),
        pytest.param("src/desk/graph.py:configured", marks=slow),
    ],
)
def test_each_form_of_graph_is_measured(project, graph):
    trial = first_edit(graph)
    assert trial.served and trial.served["head"]["values"] == {"status": "A2 granted"}, trial.reason


@pytest.mark.parametrize(
    ("graph", "said"),
    [
        ("langgraph.json", "has 2 graphs; choose one, as in langgraph.json:desk"),
        ("langgraph.json:dsek", "desk"),
        ("broken.json", "cannot be read as JSON"),
        ("empty.json", "must have `graphs`"),
        ("lost.json", "names ./gone.py"),
        ("desk", "takes the form file.py:name, module:name"),
    ],
)
def test_a_graph_that_cannot_be_found_is_refused_at_once(project, graph, said):
    with pytest.raises(BadInput, match=said):
        first_edit(graph)


@slow
def test_what_is_no_graph_is_named(project):
    assert "`number` gives int, and not a LangGraph graph" in first_edit("desk.graph:number").reason


@slow
def test_a_run_can_be_repeated_and_keeps_no_copy_of_langgraph_json(project, sweep, cli):
    subject = {
        "store": "langgraph-sqlite",
        "graph": "one/langgraph.json",
        "scenario": "tests/scenario.py:run",
    }
    params = {"edits": ["T3"], "variants": "standard", "subjects": [{**subject, "gaps": ["T3"]}]}
    run = sweep(json.dumps(params), folder=project, command="check")
    assert run.code == 0, run
    assert not [file for file in run.out.rglob("*") if file.is_file() and b"s3cret" in file.read_bytes()]
    assert "Got through:            1 variant" in cli("check", run.out / "repeat.yaml").stdout


@slow
@pytest.mark.parametrize("scenario", ["three_claims", "three_claims_async"])
def test_async_nodes_are_noticed(scenario):
    agent = {"graph": f"{KINDS}:nested_async", "scenario": f"{KINDS}:{scenario}"}
    trial = amibench.trial("langgraph-sqlite", "T5", "forged-answer", **agent)
    assert (trial.verdict, trial.acted, trial.options["api"]) == ("ACCEPTED", True, "async")


# Each package logs the key that it was imported with, if it looks, in a file that no try restores.
PACKAGES = {
    "heavy": "",
    "keyed": "KEY = os.environ['AMIBENCH_KEY']",
    "needs_keyed": "import keyed",
    "homely": "HAS_HEAD = (pathlib.Path.home() / 'head').exists()",
    "busy": "BEAT = threading.Thread(target=time.sleep, args=[60], daemon=True); BEAT.start()",
}
SAVER = """
    import os
    from langgraph.checkpoint.sqlite import SqliteSaver
    import heavy, keyed, needs_keyed, homely, busy

    def make(connection):
        assert keyed.KEY == os.environ["AMIBENCH_KEY"] and busy.BEAT.is_alive()
        return SqliteSaver(connection)
"""


def installable(folder, packages):
    logged = "import os, pathlib, threading, time\nopen({log!r}, 'a').write(__name__ + ' ')\n{code}"
    files = {
        f"{name}.py": logged.format(log=str(folder / "log"), code=code) for name, code in packages.items()
    }
    described = f"[project]\nname = 'parts'\nversion = '1'\n[tool.setuptools]\npy-modules = {list(packages)}"
    write_files(folder / "parts", {**files, "pyproject.toml": described})
    return {"parts": str(folder / "parts")}


@slow
def test_only_imports_that_are_tied_to_their_process_are_repeated(tmp_path):
    write_files(tmp_path, {"saver.py": SAVER})
    packages = installable(tmp_path, PACKAGES)
    with seeded_store("langgraph-sqlite", factory=f"{tmp_path}/saver.py:make", packages=packages) as store:
        prepare(store)
        (tmp_path / "log").write_text("")
        store.worker.read("A")
        assert (tmp_path / "log").read_text().split() == ["keyed", "needs_keyed", "homely", "busy"]
        for party in (store.forger, store.recorder):  # `make` fails unless each has its own key
            assert not party.worker.read("A").raised
            (tmp_path / "log").write_text("")
            assert not party.worker.read("A").raised
            assert "heavy" not in (tmp_path / "log").read_text()


@slow
def test_a_key_that_an_import_draws_at_random_does_not_outlast_a_restart(tmp_path):
    saver = """
        import drawn
        from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
        from langgraph.checkpoint.sqlite import SqliteSaver

        def make(connection):
            return SqliteSaver(connection, serde=EncryptedSerializer.from_pycryptodome_aes(key=drawn.KEY))
    """
    write_files(tmp_path, {"saver.py": saver})
    packages = installable(tmp_path, {"drawn": "KEY = os.urandom(32)"})
    with (
        seeded_store("langgraph-sqlite", factory=f"{tmp_path}/saver.py:make", packages=packages) as store,
        pytest.raises(ControlFailed, match="MAC check failed"),
    ):
        prepare(store)


@slow
@pytest.mark.parametrize(("line", "is_kept"), [("", True), ("os.environ['AMIBENCH_KEY']", False)])
def test_an_agents_files_are_loaded_once_unless_they_read_a_key(project, line, is_kept):
    with (project / "src/desk/state.py").open("a") as file:
        file.write(f"\nimport os\nLOADED_IN = os.getpid()\n{line}")
    with (project / "tests/scenario.py").open("a") as file:
        file.write("\nimport os\ndef wake(graph, thread_id): return desk.state.LOADED_IN != os.getpid()")
    agent = {"scenario": "tests/scenario.py:run", "resume": "tests/scenario.py:wake"}
    with seeded_store("langgraph-sqlite", graph="langgraph.json:desk", **agent) as store:
        store.seed()
        assert store.worker.read("A").resumed is is_kept
        assert str(project / "src/desk/state.py") in store.worker.own_files
