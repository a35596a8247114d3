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
    """Return the user's files that were measured, by the names that their copies get.

    Only code and store.toml are included, since a key or data may lie beside them.
    """
    files = [subject.path(file) for file in (*loaded, *subject.own_cases.values())]
    with suppress(BadInput):  # the store's folder was damaged meanwhile
        store = store_of(subject)
        files += [subject.path(file) for file, _ in store.functions(subject.options).values()]
        if not store.bundled:
            files += [store.folder / name for name in ("driver.py", "editor.py", "store.toml")]
    base = subject.path(".")
    files = [file for file in files if file.suffix != ".json"]  # a langgraph.json may hold keys, under `env`
    return {f"{OWN}/{_name_copy(file, base)}": file for file in sorted(files) if file.is_file()}


def _name_copy(file: Path, base: Path) -> str:
    """Name a file's copy. One from outside `base` stays beside its neighbours, but its path is hidden."""
    if file.is_relative_to(base):
        return file.relative_to(base).as_posix()
    return f"elsewhere-{sha256(str(file.parent))[:6]}/{file.name}"


def digest(data: bytes) -> str:
    """Return the digest that `sha256sum` would print."""
    return hashlib.sha256(data).hexdigest()


def sums(records: list[dict[str, Any]]) -> str:
    """List the copies of the user's files in the format that `sha256sum -c` checks."""
    lines = []
    for record in records:
        for name, value in record.get("own", {}).items():
            line = f"{value}  {record['folder']}/{name}"
            escaped = line.replace("\\", "\\\\").replace("\n", "\\n")
            lines.append(line if escaped == line else f"\\{escaped}")  # a leading backslash announces escapes
    return "".join(f"{line}\n" for line in lines)


def commit_of(subject: Subject, own: list[Path], run: Path) -> dict[str, Any] | None:
    """Return the commit of the user's repository: the one that holds the params, or else their code."""
    if not (own or subject.lock or subject.python or any(map(is_local, subject.packages.values()))):
        return None  # nothing of theirs is measured
    folders = dict.fromkeys([subject.path("."), *(file.parent for file in own)])
    return next(filter(None, (_read_commit(folder, own, run) for folder in folders)), None)


def _read_commit(folder: Path, files: Iterable[Path], run: Path) -> dict[str, Any] | None:
    """Return the commit of the repository around `folder`, and whether it is dirty.

    It is also dirty if it does not track one of `files`. No address and no path is returned.
    """
    if not (found := _run_git(folder, "rev-parse", "--show-toplevel", "HEAD")):
        return None
    place, _, commit = found.strip().rpartition("\n")
    top = Path(place).resolve()
    # Writing results does not change what was measured.
    results = [f":(exclude,literal){out}" for out in (top / "outputs", run.resolve()) if top in out.parents]
    changed = _run_git(top, "status", "--porcelain", "--untracked-files=no", "--", ".", *results)
    inside = [f":(literal){file}" for file in files if file.is_relative_to(top)]
    untracked = bool(inside) and _run_git(top, "ls-files", "--error-unmatch", "--", *inside) is None
    return {"commit": commit, "dirty": changed != "" or untracked}


@cache
def workbench_commit() -> dict[str, Any] | None:
    """Return the commit of amibench itself, if that is known.

    An installed copy may lie inside the user's repository, whose commit must not be taken for ours.
    """
    if _run_git(PACKAGE, "ls-files", "--error-unmatch", "__init__.py"):
        return _read_commit(PACKAGE, PACKAGE.rglob("*.py"), Path("/"))
    for file in PACKAGE.parent.glob("amibench-*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError, KeyError):
            return {"commit": json.loads(file.read_bytes())["vcs_info"]["commit_id"], "dirty": False}
    return None


def _run_git(folder: Path, *arguments: str) -> str | None:
    """Run git in a folder. Return its output, or None if it fails or is not installed."""
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(
            command, stderr=subprocess.DEVNULL, text=True, errors="surrogateescape", timeout=60
        )
    return None
