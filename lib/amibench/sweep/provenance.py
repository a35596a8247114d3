"""What a paper needs to cite a run: copies of the user's own files, and the commits that were measured."""

import hashlib
import json
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from amibench.model import Subject
from amibench.model.catalog import is_local, store_of
from amibench.model.errors import BadInput
from amibench.model.files import sha256
from amibench.model.paths import PACKAGE

OWN, SUMS = "own", "own-files.sha256"


def own_files(subject: Subject, loaded: Iterable[str]) -> dict[str, Path]:
    """By the names of their copies. Only code and store.toml: a key or data may lie beside them."""
    files = [subject.path(file) for file in (*loaded, *subject.own_cases.values())]
    with suppress(BadInput):  # the store's folder was damaged meanwhile
        store = store_of(subject)
        files += [subject.path(file) for file, _ in store.functions(subject.options).values()]
        if not store.bundled:
            files += [store.folder / name for name in ("driver.py", "editor.py", "store.toml")]
    base = subject.path(".")
    files = [file for file in files if file.suffix != ".json"]  # a langgraph.json may hold keys, under `env`
    return {f"{OWN}/{_name(file, base)}": file for file in sorted(files) if file.is_file()}


def _name(file: Path, base: Path) -> str:
    """A file from elsewhere keeps its neighbours, but not the folders that lead to it."""
    if file.is_relative_to(base):
        return file.relative_to(base).as_posix()
    return f"elsewhere-{sha256(str(file.parent))[:6]}/{file.name}"


def digest(data: bytes) -> str:
    """As `sha256sum` gives it."""
    return hashlib.sha256(data).hexdigest()


def sums(records: list[dict[str, Any]]) -> str:
    """For `sha256sum -c`, which takes a line that begins with a backslash to have escapes."""
    lines = []
    for record in records:
        for name, value in record.get("own", {}).items():
            line = f"{value}  {record['folder']}/{name}"
            escaped = line.replace("\\", "\\\\").replace("\n", "\\n")
            lines.append(line if escaped == line else f"\\{escaped}")
    return "".join(f"{line}\n" for line in lines)


def commit_of(subject: Subject, own: list[Path], run: Path) -> dict[str, Any] | None:
    """Of the user's repository: the one that holds the params, or else their code."""
    if not (own or subject.lock or subject.python or any(map(is_local, subject.packages.values()))):
        return None  # nothing of theirs is measured
    folders = dict.fromkeys([subject.path("."), *(file.parent for file in own)])
    return next(filter(None, (_commit(folder, own, run) for folder in folders)), None)


def _commit(folder: Path, files: Iterable[Path], run: Path) -> dict[str, Any] | None:
    """Of the repository around `folder`: no address and no path. Dirty also if it lacks one of `files`."""
    if not (found := _git(folder, "rev-parse", "--show-toplevel", "HEAD")):
        return None
    place, _, commit = found.strip().rpartition("\n")
    top = Path(place).resolve()
    # Results are no change to what was measured.
    results = [f":(exclude,literal){out}" for out in (top / "outputs", run.resolve()) if top in out.parents]
    changed = _git(top, "status", "--porcelain", "--untracked-files=no", "--", ".", *results)
    inside = [f":(literal){file}" for file in files if file.is_relative_to(top)]
    untracked = bool(inside) and _git(top, "ls-files", "--error-unmatch", "--", *inside) is None
    return {"commit": commit, "dirty": changed != "" or untracked}


@cache
def workbench_commit() -> dict[str, Any] | None:
    """An installed copy may lie within the user's repository, whose commit is not ours."""
    if _git(PACKAGE, "ls-files", "--error-unmatch", "__init__.py"):
        return _commit(PACKAGE, PACKAGE.rglob("*.py"), Path("/"))
    for file in PACKAGE.parent.glob("amibench-*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError, KeyError):
            return {"commit": json.loads(file.read_bytes())["vcs_info"]["commit_id"], "dirty": False}
    return None


def _git(folder: Path, *arguments: str) -> str | None:
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(
            command, stderr=subprocess.DEVNULL, text=True, errors="surrogateescape", timeout=60
        )
    return None
