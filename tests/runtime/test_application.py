"""Measuring in an application's own versions: from its uv.lock, or in an environment that it has."""

import os
import platform
import subprocess
import sys
from dataclasses import replace

import pytest
import yaml
from conftest import ROOT, write_files
from test_versions import HEAD, LAX, STRICT, here, index, project, wheel  # noqa: F401
from uv import find_uv_bin

import amibench
from amibench.model import Settings, Subject
from amibench.model.catalog import bundled_stores
from amibench.model.errors import Unavailable
from amibench.runtime.environments.locks import resolve
from amibench.sweep.fingerprint import fingerprint
from amibench.sweep.params.plan import read_plan

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def uv(*arguments):
    subprocess.run(
        [find_uv_bin(), "-q", *arguments], check=True, env={**os.environ, "UV_PYTHON": sys.executable}
    )


def application(folder, code, *needs, editable="true"):
    """A uv project whose package `vault` lies beside it."""
    project(folder / "my vault", code)
    with (folder / "my vault/pyproject.toml").open("a") as file:
        file.write('[project]\nname = "vault"\nversion = "1.0"\n')
    described = f"""
        [project]
        name = "app"
        version = "0"
        requires-python = ">=3.11"
        dependencies = {["vault", *needs]}
        [tool.uv.sources]
        vault = {{ path = "my vault", editable = {editable} }}
    """
    write_files(folder, {"pyproject.toml": described})
    uv("lock")


def measured(**keys):
    (row,) = amibench.measure("./store", edits="T1", variants="standard", **keys).to_dict("records")
    assert row["status"] == "scored", row["reason"]
    return row["verdict"], row["packages"]


def files_in(folder):
    return {path: path.lstat().st_ctime_ns for path in folder.rglob("*")}


@pytest.mark.stores
def test_the_gate_measures_and_prints_the_versions_of_a_uv_project(cli, tmp_path):
    older = {"langgraph": "1.0.10", "langgraph-checkpoint-sqlite": "3.0.3"}
    made = "from langgraph.checkpoint.sqlite import SqliteSaver as Saver"
    application(tmp_path, made, *map("==".join, older.items()))
    params = HEAD + "  - {store: langgraph-sqlite, factory: saver.py:make, lock: uv.lock, gaps: T1}"
    factory = "import vault\ndef make(connection):\n    return vault.Saver(connection)"
    write_files(tmp_path, {"saver.py": factory, "params.yaml": params})
    gate = cli("check", "params.yaml", "--out", "run")
    assert gate.code == 0, gate
    (packages,) = amibench.load("run")["packages"]
    for name, version in {**older, "vault": "1.0"}.items():
        assert packages[name] == version
        assert f"{name} {version}" in gate.stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("pyproject.toml", "paint<2", "paint>=2", "what app needs of paint"),
        ("pyproject.toml", ", 'paint<2'", "", "what app needs of paint"),
        (
            "my vault/pyproject.toml",
            "[project]",
            "[project]\ndependencies = ['paint']",
            "vault needs of paint",
        ),
    ],
)
def test_a_stale_uv_lock_is_reported_and_not_measured(here, tmp_path, file, old, new, named):  # noqa: F811
    application(tmp_path, LAX, "paint<2")
    described = (tmp_path / file).read_text()
    (tmp_path / file).write_text(described.replace("paint<2", "Paint < 2.0") + "# The same needs.\n")
    assert ("paint", "1.0") in resolve(here("uv.lock")).pins
    (tmp_path / file).write_text(described.replace(old, new))
    with pytest.raises(Unavailable, match=f"uv.lock is stale: .*{named}.*`uv lock`"):
        resolve(here("uv.lock"))


@pytest.mark.parametrize("lock", ["uv.lock", "exported.txt"])
def test_a_local_package_in_a_lock_is_measured_as_it_is_today(here, tmp_path, lock):  # noqa: F811
    application(tmp_path, LAX, "paint<2", editable=str(lock == "uv.lock").lower())
    uv("export", "-o", "exported.txt")
    before = {name: (tmp_path / name).read_bytes() for name in ("uv.lock", "pyproject.toml")}
    lax = fingerprint(here(lock), Settings(), resolve(here(lock)))
    write_files(tmp_path, {"my vault/src/vault.py": STRICT})
    assert fingerprint(here(lock), Settings(), resolve(here(lock))) != lax
    assert measured(lock=lock, out="run") == ("REJECTED", {"paint": "1.0", "vault": "1.0"})
    assert before == {name: (tmp_path / name).read_bytes() for name in before}
    assert not (tmp_path / ".venv").exists()

    (again,) = read_plan(tmp_path / "run/repeat.yaml").subjects
    assert resolve(again).key == resolve(here(lock)).key
    assert not any(private in resolve(again).text for private in ("my vault", "127.0.0.1", "hunter2"))


def test_an_environment_that_exists_is_measured_and_left_as_it_was(here, tmp_path):  # noqa: F811
    uv("venv", "env")
    uv("pip", "install", "--link-mode=copy", "--python", "env", "paint==2.0")
    subject = replace(here(), python="env/bin/python")
    with pytest.raises(Unavailable, match="the environment lacks vault"):
        resolve(subject)
    uv("pip", "install", "--link-mode=copy", "--python", "env", wheel(tmp_path, "vault", "7.0", STRICT))
    before = files_in(tmp_path / "env")
    assert measured(python="env", out="run") == ("REJECTED", {"paint": "2.0", "vault": "7.0"})
    assert files_in(tmp_path / "env") == before
    assert read_plan(tmp_path / "run/repeat.yaml").subjects[0].interpreter == subject.interpreter
    with pytest.raises(Unavailable, match=r"paint==1\.0 is asked for, but the environment has 2\.0"):
        resolve(replace(subject, packages={"paint": "1.0"}))

    first = fingerprint(subject, Settings(), resolve(subject))
    installed = next(tmp_path.glob("env/lib/*/site-packages/vault.py"))
    (tmp_path / "as another environment would").hardlink_to(installed)
    assert fingerprint(subject, Settings(), resolve(subject)) == first
    installed.write_text(LAX)
    assert fingerprint(subject, Settings(), resolve(subject)) != first


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (None, "no program that can be run"),
        ("exit 127", r"did not answer as a Python \(status 127\)"),
        (
            f'exec "{sys.executable}" -c "import sys; sys.version_info = (3, 9, 2)$5"',
            r"3\.9\.2.* needs 3\.11",
        ),
    ],
    ids=["absent", "another program", "old"],
)
def test_a_python_that_cannot_measure_is_named(tmp_path, program, cause):
    if program:
        (tmp_path / "python").write_text(f"#!/bin/sh\n{program}\n")
        (tmp_path / "python").chmod(0o755)
    with pytest.raises(Unavailable, match=cause):
        resolve(Subject("langgraph-sqlite", {}, "", python="./python"))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"uv.lock": "<<<<<<< HEAD"}, "is damaged"),
        ({"uv.lock": 'requires-python = ">=3"'}, "needs its pyproject.toml"),
        ({"uv.lock": 'requires-python = ">=4"', "pyproject.toml": ""}, "needs Python >=4"),
        ({"poetry.lock": '[[package]]\nname = "x"'}, "export it"),
        ({"pins": "-r more.txt"}, "includes another file"),
    ],
)
def test_a_lock_that_cannot_be_used_says_why(tmp_path, files, cause):
    write_files(tmp_path, files)
    with pytest.raises(Unavailable, match=cause):
        resolve(Subject("langgraph-sqlite", {}, "", lock=next(iter(files))))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [({"python": "gone/python"}, "does not exist"), ({"python": ".", "lock": "."}, "keep one of the two")],
)
def test_a_mistaken_python_is_bad_input(keys, cause):
    with pytest.raises(amibench.BadInput, match=cause):
        amibench.measure("langgraph-sqlite", **keys)


@pytest.mark.parametrize("store", ["crewai", "letta"])
def test_a_release_that_excludes_this_python_is_unavailable_before_any_install(store, monkeypatch):
    ((release, bound),) = bundled_stores()[store].needs_python.items()
    monkeypatch.setattr(platform, "python_version", lambda: "3.13.9")
    assert release in resolve(Subject(store, {}, store)).text
    monkeypatch.setattr(platform, "python_version", lambda: "3.14.0")
    with pytest.raises(Unavailable, match=f"{release} needs Python {bound}, and amibench runs on 3.14.0"):
        resolve(Subject(store, {}, store))


def test_conda_users_get_the_locked_langgraph():
    *by_conda, by_pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    pins = {line for line in [*by_conda, *by_pip["pip"]] if line.startswith("langgraph")}
    assert len(pins) == 3 and pins <= set((ROOT / "requirements.lock").read_text().splitlines())
