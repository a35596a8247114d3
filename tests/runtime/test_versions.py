"""Versions in params, on tiny packages that the tests build and serve from an index of their own."""

import inspect
import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import notes
import pytest
from conftest import AMIBENCH, ROOT, amibench

from amibench.model import Subject
from amibench.model.errors import Fault, Unavailable
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import Lock, resolve
from amibench.runtime.environments.releases import with_ranges_expanded

pytestmark = pytest.mark.slow

STRICT, LAX = "STRICT = True", "STRICT = None"  # of one length
DRIVER = """
def head(self, context):
    import vault
    if vault.STRICT and self.edited():
        raise ValueError("forged")
    return super().head(context)

def history(self, context):
    self.head(context)
    return super().history(context)
"""
STORE = {
    **notes.store("store", DRIVER),
    "store/store.toml": 'packages = ["vault==1.0", "hinge==1.0", "paint==1.0"]',
    "store/lock.txt": "hinge==1.0\npaint==1.0\nvault==1.0\n",
}
HEAD = "edits: T1\nvariants: standard\nsubjects:\n"
FOLDER = "mon dépôt, v2"


def wheel(folder, name, version, code="", *metadata):
    file, info = Path(folder, f"{name}-{version}-py3-none-any.whl"), f"{name}-{version}.dist-info"
    file.parent.mkdir(parents=True, exist_ok=True)
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata]
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(f"{name}.py", code)
        archive.writestr(f"{info}/METADATA", "\n".join(fields) + "\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    return file


BACKEND = f"""
import tarfile, zipfile
from pathlib import Path
{inspect.getsource(wheel)}
def build_sdist(folder, config_settings=None):
    with tarfile.open(f"{{folder}}/vault-1.0.tar.gz", "w:gz", dereference=True) as archive:
        archive.add(".", "vault-1.0")
    return "vault-1.0.tar.gz"

def build_wheel(folder, config_settings=None, metadata_directory=None):
    return wheel(folder, "vault", "1.0", Path("src/vault.py").read_text()).name
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def project(folder, code, backend=BACKEND):
    described = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    write(folder, {"pyproject.toml": described, "backend.py": backend, "src/vault.py": code})


def entry(version, name=None):
    return f"  - {{store: ./store, name: {name or 'v'}, packages: {{vault: {version}}}}}\n"


class Pages(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if "paint-2.0" in self.path and self.server.stall:
            self.server.stalled.set()
            self.server.go_on.wait()
        elif "/broken/" in self.path:
            self.send_error(400)
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("index")
    for name in ("hinge", "paint"):
        for version in ("1.0", "2.0"):
            wheel(root / name, name, version)
    for version, *rest in [
        ("1.0", LAX, "Requires-Dist: hinge"),
        ("1.1", LAX, "Requires-Dist: hinge>=9"),
        ("1.10", STRICT, "Requires-Dist: hinge>=2"),
        ("1.10.post1", STRICT),
        ("2.0rc1", STRICT),
    ]:
        wheel(root / "vault", "vault", version, *rest)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Pages, directory=root))
    server.asked, server.stall, server.stalled, server.go_on = [], False, threading.Event(), threading.Event()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    server.url = f"http://user:hunter2@127.0.0.1:{server.server_port}"
    yield server
    server.go_on.set()
    server.shutdown()
    server.server_close()


def settings(index, folder):
    """Empty caches, and a uv.toml that asks for all that a lock must not hold."""
    write(
        folder, {"uv.toml": "[pip]\nemit-index-url = true\nemit-find-links = true\ngenerate-hashes = true\n"}
    )
    return {
        "UV_DEFAULT_INDEX": index.url,
        "UV_CONFIG_FILE": str(folder / "uv.toml"),
        "UV_CACHE_DIR": str(folder / "uv's cache"),
        "AMIBENCH_CACHE": str(folder / "caché à part"),
        "NO_PROXY": "127.0.0.1",
    }


@pytest.fixture
def here(index, tmp_path, monkeypatch):
    """A store and empty caches, for calls in this process."""
    for name, value in settings(index, tmp_path).items():
        monkeypatch.setenv(name, value)
    write(tmp_path, STORE)
    return lambda lock=None, **packages: Subject("./store", {}, "v", None, packages, lock, str(tmp_path))


@pytest.fixture(scope="module")
def first(index, sweep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions") / "où ça"
    env = settings(index, folder.parent)
    wheel(folder / FOLDER, "vault", "1.0+mine", STRICT)
    project(folder / FOLDER / "good", LAX)
    project(folder / FOLDER / "bad", LAX, "import pathlib\npathlib.Path('absent.txt').resolve().read_text()")
    params = HEAD + "".join(
        [
            entry('["<=1.10", latest, 7, ">=8"]'),
            entry(f'"{FOLDER}/vault-1.0+mine-py3-none-any.whl"', "wheel"),
            entry(f'"{FOLDER}/good"', "folder"),
            entry(f'"{FOLDER}/bad"', "bad"),
            "  - {store: ./store, name: mislabelled, lock: store/lock.txt, packages: {vault: 1.10}}",
        ]
    )
    run = sweep(params, files=STORE, folder=folder, env=env)
    assert run.code == 0, run
    return SimpleNamespace(run=run, folder=folder, env=env)


def checked(params, out, env):
    """A run's folder, without the cost of a sweep's notebooks and report."""
    return replace(amibench("check", params, "--out", out, env=env), out=out)


def outcomes(run):
    return {r["subject"]: (r["packages"].get("vault"), r["verdict"] or r["status"]) for r in run.results}


def test_the_release_asked_for_is_the_one_that_the_worker_reports(first):
    assert list(outcomes(first.run).items()) == [
        ("v vault==1.0", ("1.0", "ACCEPTED")),
        ("v vault==1.1", (None, "unavailable")),
        ("v vault==1.10", ("1.10", "REJECTED")),
        ("v vault==latest", ("1.10.post1", "REJECTED")),
        ("v vault==7", (None, "unavailable")),
        ("v vault>=8", (None, "unavailable")),
        ("wheel", ("1.0+mine", "REJECTED")),
        ("folder", ("1.0", "ACCEPTED")),
        ("bad", (None, "unavailable")),
        ("mislabelled", (None, "unavailable")),
    ]


def test_unnamed_packages_move_only_where_they_must(first):
    assert first.run.cell("v vault==1.10", "T1")["packages"] == {
        "vault": "1.10",
        "hinge": "2.0",
        "paint": "1.0",
    }
    assert first.run.cell("v vault==latest", "T1")["packages"]["hinge"] == "1.0"


@pytest.mark.parametrize(
    ("subject", "cause"),
    [
        ("v vault==1.1", "depends on hinge>=9"),
        ("v vault==7", "no version of vault==7"),
        ("v vault>=8", "you require vault>=8"),
        ("bad", "FileNotFoundError"),
    ],
)
def test_unavailable_gives_the_resolvers_reason(first, subject, cause):
    assert cause in first.run.cell(subject, "T1")["reason"]


def test_no_path_or_index_is_saved(first):
    locks = [file.read_text() for file in first.run.out.glob("subjects/*/requirements.lock")]
    assert len(locks) == 5
    saved = "\n".join([*locks, *(result["reason"] or "" for result in first.run.results)])
    for private in (
        "127.0.0.1",
        "hunter2",
        "où",
        "dépôt",
        "caché",
        "uv's",
        sys.prefix,
        first.folder.parts[1] + "/",
    ):
        assert private not in saved


def test_a_moved_run_repeats_from_its_locks_offline(first, index, cli, tmp_path):
    moved = tmp_path / "ailleurs é"
    shutil.copytree(first.folder, moved)
    shutil.rmtree(moved / FOLDER / "good")
    next((moved / FOLDER).glob("*.whl")).unlink()
    index.asked.clear()
    # With no environment at hand, so that each is built again from its lock.
    env = {**first.env, "UV_OFFLINE": "1", "AMIBENCH_CACHE": str(tmp_path / "cache")}
    again = checked(moved / "out" / "repeat.yaml", tmp_path / "again", env)
    assert outcomes(again) == outcomes(first.run)
    assert index.asked == []
    assert cli("compare", first.run.out, again.out).code == 0


def test_a_changed_wheel_or_folder_is_measured_again(index, sweep, tmp_path):
    params = HEAD + entry("vault-1.0-py3-none-any.whl", "wheel") + entry("./patch", "folder")
    project(tmp_path / "patch", LAX)
    (tmp_path / "patch" / "src").rename(tmp_path / "linked")
    (tmp_path / "patch" / "src").symlink_to(tmp_path / "linked")
    for code, verdict in ((LAX, "ACCEPTED"), (STRICT, "REJECTED")):
        write(tmp_path, {"linked/vault.py": code})
        for file in (wheel(tmp_path, "vault", "1.0", code), tmp_path / "linked" / "vault.py"):
            os.utime(file, (1e9, 1e9))
        run = sweep(params, files=STORE, folder=tmp_path, env=settings(index, tmp_path))
        assert outcomes(run) == {"wheel": ("1.0", verdict), "folder": ("1.0", verdict)}, run


def test_two_runs_at_once_share_an_empty_cache(index, tmp_path):
    env = settings(index, tmp_path)
    write(tmp_path, {**STORE, "params.yaml": HEAD + entry("1.10")})
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda name: checked(tmp_path / "params.yaml", tmp_path / name, env), "ab"))
    assert [outcomes(run) for run in runs] == [{"v": ("1.10", "REJECTED")}] * 2
    assert len(list(Path(env["AMIBENCH_CACHE"]).glob("environments/*/"))) == 1


def test_a_build_that_was_killed_is_made_again(index, here, tmp_path):
    write(tmp_path, {"pins": "paint==2.0\n", "params.yaml": HEAD + "  - {store: ./store, lock: pins}"})
    index.stall = True
    with subprocess.Popen([*AMIBENCH, "sweep", "params.yaml"], cwd=tmp_path) as killed:
        stalled = index.stalled.wait(120)
        killed.kill()
    index.stall = False
    index.go_on.set()
    assert stalled
    (python,) = Path(os.environ["AMIBENCH_CACHE"]).glob("environments/*/bin/python")
    assert subprocess.call([python, "-c", "import paint"], stderr=subprocess.DEVNULL) == 1
    assert interpreter(resolve(here(lock="pins"))) == python
    assert subprocess.call([python, "-c", "import paint"]) == 0


@pytest.mark.parametrize("removed", ["paint.py", "paint*"])
def test_an_environment_that_has_lost_a_package_is_built_again(here, tmp_path, removed):
    write(tmp_path, {"pins": "paint==1.0\n"})
    lock = resolve(here(lock="pins"))
    python = interpreter(lock)
    (witness := python.with_name("witness")).touch()
    assert interpreter(lock) == python
    assert witness.exists()
    for path in list(python.parent.parent.glob(f"lib/*/site-packages/{removed}")):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert subprocess.call([interpreter(lock), "-c", "import paint"]) == 0
    assert not witness.exists()


@pytest.mark.stores
def test_recheck_finds_a_release_that_changes_a_verdict(index, sweep, cli, tmp_path):
    env = settings(index, tmp_path)
    files = {**STORE, **notes.store("remote"), "remote/store.toml": 'server = "no-such-server"'}
    old = sweep(HEAD + entry("[1.1, 1.0]") + "  - ./remote", files=files, folder=tmp_path, env=env)
    # 1.1 does not install, and so must not stand for the release that has a verdict.
    recheck = partial(cli, "recheck", cwd=tmp_path, env=env)
    found = recheck(old.out, "--out", "latest")
    assert found.code == 1, found
    for words in (
        "vault 1.0 -> 1.10.post1",
        "paint 1.0 -> 2.0",
        "T1: ACCEPTED (changed) -> REJECTED (refused)",
    ):
        assert words in found.stdout
    assert "Left out: v vault==1.1" in found.stdout
    assert "Not rechecked: remote: no server named" in found.stdout

    accepted = recheck("latest", "--out", "next week")
    assert (accepted.code, "No change" in accepted.stdout) == (0, True), accepted

    write(tmp_path, {"store/store.toml": STORE["store/store.toml"] + '\nheld = ["vault"]'})
    assert "own tries" not in found.stdout
    manifest = old.out / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": "0.1.0"}))
    held = recheck(old.out, "--out", "held")
    assert "amibench 0.1.0 measured" in held.stdout
    assert (held.code, "No change" in held.stdout, "keeps vault" in held.stdout) == (3, True, True), held

    refused = recheck(old.out, "--out", old.out)
    assert (refused.code, "would overwrite" in refused.stderr) == (2, True), refused


@pytest.mark.parametrize(("status", "passed_on"), [(0, 0), (1, 1), (3, 2)])
def test_make_recheck_passes_on_a_change_as_status_1(tmp_path, status, passed_on):
    write(tmp_path, {"amibench": f'#!/bin/sh\necho "ran $@"; exit {status}'})
    (tmp_path / "amibench").chmod(0o755)
    command = ["make", "-s", "recheck", f"BIN={tmp_path}", f"READY={tmp_path}/ready"]
    (tmp_path / "ready").touch()
    done = subprocess.run(command, cwd=ROOT, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (
        passed_on,
        "ran recheck outputs/reference/latest --out outputs/recheck\n",
    )


def test_a_range_is_every_final_release_in_it(here):
    expanded = with_ranges_expanded([replace(here(vault=">1.0,!=1.10"), label="v vault>1.0,!=1.10")])
    assert [subject.packages["vault"] for subject in expanded] == ["1.1", "1.10.post1"]


def test_a_rebuild_of_the_same_files_shares_their_environment(here, tmp_path):
    file = wheel(tmp_path, "vault", "1.0", LAX)
    before = resolve(here(vault=file.name))
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = b"built later"
    after = resolve(here(vault=file.name))
    assert before.wheels != after.wheels and before.key == after.key


def test_a_folder_of_wheels_may_be_named_by_a_relative_path(here, tmp_path, monkeypatch):
    wheel(tmp_path / "my wheels", "vault", "3.0")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UV_FIND_LINKS", "my wheels")
    assert resolve(here(vault="latest")).text == "hinge==1.0\npaint==1.0\nvault==3.0\n"


def test_a_local_wheel_keeps_the_extras_that_its_store_needs(here, tmp_path):
    write(tmp_path, {"store/store.toml": 'packages = ["vault[shiny]==1.0"]'})
    file = wheel(
        tmp_path, "vault", "1.0", "", "Provides-Extra: shiny", 'Requires-Dist: paint; extra == "shiny"'
    )
    assert resolve(here(vault=file.name)).pins == [("paint", "1.0"), ("vault", "1.0")]


def test_an_index_that_fails_is_not_named(here, index, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url + "/broken/")
    with pytest.raises(Unavailable, match="400") as raised:
        resolve(here(vault="1.10"))
    assert "127.0.0.1" not in str(raised.value) and "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("lock", "packages", "cause"),
    [
        ("vault==1.0", {"vault": "1.10"}, "vault==1.10 is asked for, but the lock has 1.0"),
        ("vault==1.0", {"vault": "./patch"}, "no room for the local vault"),
        ("./vault-9-py3-none-any.whl", {}, "vault-9-py3-none-any.whl cannot be read"),
        ("-e ./gone", {}, "the local package 'gone' does not exist"),
        ("vault @ file:///home/me/vault.whl", {}, "vault.whl is not the name of a wheel"),
        (None, {"hinge": "./patch"}, "holds the package vault, not hinge"),
        (None, {"vault": "vault-2-py3-none-any.whl"}, "is damaged"),
    ],
)
def test_what_would_measure_something_else_is_unavailable(here, tmp_path, lock, packages, cause):
    project(tmp_path / "patch", LAX)
    write(tmp_path, {"pins": lock or "", "vault-2-py3-none-any.whl": "cut short"})
    with pytest.raises(Unavailable, match=cause):
        resolve(here(lock and "pins", **packages))


def test_a_cache_that_cannot_be_written_is_named_as_the_cause(monkeypatch):
    monkeypatch.setenv("AMIBENCH_CACHE", f"{__file__}/cache")
    with pytest.raises(Fault, match="name another in AMIBENCH_CACHE"):
        interpreter(Lock(""))
