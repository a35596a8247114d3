"""The template notebook and `measure`: the subject that is asked for is the one that is measured."""

import subprocess
import sys

import notes
import pytest
from conftest import ROOT, write_files

import amibench
from amibench.model.results import read_manifest, read_results
from amibench.sweep import notebook
from amibench.sweep.folder import RunFolder
from amibench.sweep.params.plan import one_subject, read_plan
from amibench.sweep.repeat import entry_of
from amibench.sweep.subject import SubjectRun
from amibench.sweep.template import PARAMETERS, parameters_of

SAVER = "langgraph-checkpoint-sqlite"


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toml = '[options.size]\nchoices = ["small", "large"]\ndefault = "small"'
    write_files(tmp_path, {**notes.store("mine"), "mine/store.toml": toml})
    return "./mine"


def papermill(source, *arguments, cwd):
    command = [sys.executable, "-m", "papermill", source, "out.ipynb", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


@pytest.mark.stores
def test_papermill_measures_the_subject_that_it_names(tmp_path):
    named = ["-p", "store", "langgraph-sqlite", "-p", "serializer", "encrypted", "-p", "version", "3.0.3"]
    done = papermill(ROOT / "notebooks/02-subject.ipynb", *named, "-p", "out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    frame = amibench.load(tmp_path / "run")
    assert {packages[SAVER] for packages in frame["packages"]} == {"3.0.3"}
    assert amibench.verdicts(frame)["T1"].tolist() == ["REJECTED"]
    assert f"{SAVER}==3.0.3" in (tmp_path / "out.ipynb").read_text()

    misspelt = papermill(ROOT / "notebooks/02-subject.ipynb", "-p", "serialiser", "plain", cwd=tmp_path)
    assert (misspelt.returncode, "did you mean 'serializer'" in misspelt.stderr) == (1, True)


@pytest.mark.stores
def test_an_executed_copy_runs_again(sweep):
    keys = "env: {A: 'it''s'}, tamper: {pending: 'done'}, head: none, gaps: [T1, T5 copy]"
    run = sweep(f"edits: T1\nsubjects: {{store: ./mine, name: mine, {keys}}}", files=notes.store("mine"))
    assert (run.cell("mine", "T1")["env"], run.cell("mine", "T1")["head"]) == ({"A": "it's"}, "none")
    assert run.cell("mine", "T1")["served"]["head"] == "A4 done"
    (place,) = (run.out / "subjects").iterdir()
    assert papermill("subject.ipynb", cwd=place).returncode == 0
    assert amibench.verdicts(amibench.load(place / "measured")).loc["mine", "T1"] == "ACCEPTED"


def test_measure_returns_the_frame_of_the_folder_that_it_writes(store, tmp_path):
    frame = amibench.measure(
        store, options="{size: large}", edits="T2", variants="standard", repeats=2, out="run"
    )
    assert frame[["size", "repeat", "verdict"]].values.tolist() == [
        ["large", 1, "ACCEPTED"],
        ["large", 2, "ACCEPTED"],
    ]
    assert frame.equals(amibench.load(tmp_path / "run"))


def test_keyed_goes_through_the_notebook_into_the_repeat_and_strict_changes_nothing(store, tmp_path):
    given = {"edits": "T4", "variants": "standard"}
    settings, subject = one_subject(given | {"strict": "no"}, {"store": store, "keyed": "yes"})
    assert settings == one_subject(given, {"store": store})[0]
    amibench.measure(**parameters_of(entry_of(subject, tmp_path), settings, "run"))
    assert [line["strict"] for line in read_results(tmp_path / "run")] == [True]
    again = read_plan(tmp_path / "run/repeat.yaml")
    assert (again.settings, again.subjects[0].keyed) == (settings, True)


def test_only_the_first_repeat_has_the_variants(store, tmp_path):
    frame = amibench.measure(store, edits="T2", repeats=3, out="run")
    assert frame.query("repeat > 1")["variant"].tolist() == ["standard", "standard"]
    assert frame.query("repeat == 1")["variant"].nunique() > 1
    assert read_manifest(tmp_path / "run")["trials"] == len(frame)


@pytest.mark.parametrize("name", ["strict", "head", "keyed"])
def test_an_option_with_the_name_of_a_key_is_refused(store, tmp_path, name):
    (tmp_path / "mine/store.toml").write_text(f'[options.{name}]\nchoices = ["very", "hardly"]')
    with pytest.raises(amibench.BadInput, match=f"an option named '{name}'.*rename"):
        amibench.measure(store)


@pytest.mark.parametrize("asked", [{"version": 3.1}, {"version": ["3.0.3", 3]}, {"packages": {SAVER: 3.1}}])
def test_a_version_that_became_a_number_is_refused(asked):
    with pytest.raises(amibench.BadInput, match="is a number"):
        amibench.measure("langgraph-sqlite", **asked)


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ('serialiser="encrypted"', "unknown parameter 'serialiser'"),
        ("out = None; Store = 1", "unknown parameter 'Store'"),
        ("serializer = encrypted", "failed: NameError"),
        ('serializer = "encrypted', "failed: SyntaxError"),
    ],
)
def test_a_wrong_parameter_is_refused(typed, complaint):
    with pytest.raises(amibench.BadInput, match=complaint):
        amibench.arguments_of({"In": [f"# Parameters\n{typed}\n"], **dict.fromkeys(PARAMETERS)})


def test_measure_multiplies_lists(store):
    frame = amibench.measure([store], size=["small", "large"], edits="T2", variants="standard", strict=True)
    assert frame["size"].tolist() == ["small", "large"]


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        ({}, None),
        ({"options": {"size": "large"}}, "measured another subject"),
        ({"edits": "T3"}, "measured another subject"),
        ({"out": None}, "gave no results"),
    ],
)
def test_a_sweep_refuses_what_a_changed_template_measures(store, tmp_path, monkeypatch, changed, reason):
    def template(source, target, cwd, parameters):
        with monkeypatch.context() as kernel:
            kernel.chdir(cwd)
            amibench.measure(**parameters | changed)

    monkeypatch.setattr(notebook, "execute", template)
    settings, subject = one_subject({"edits": "T4", "variants": "standard"}, {"store": store})
    with RunFolder.claimed(tmp_path / "run", settings) as folder:
        SubjectRun(subject, folder, fresh=True).run()
    (line,) = read_results(folder.place(subject))
    assert (line["store"], line["options"], line["edit"]) == (store, {"size": "small"}, "T4")
    assert line["verdict"] == (None if reason else "ACCEPTED")
    assert reason is None or reason in line["reason"]
