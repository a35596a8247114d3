"""Reading an application's own versions, from its uv.lock or its environment. Neither is changed."""

import json
import os
import platform
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from amibench.model.errors import Unavailable
from amibench.model.files import sha256
from amibench.runtime import kept
from amibench.runtime.environments.uv import uv

OLDEST_PYTHON = (3, 11)  # the worker is our code, run by the subject's interpreter
# The export keeps the hashes, so that an index cannot supply another package of the same name.
EXPORT = ("export", "--frozen", "--all-packages", "--no-header", "--no-annotate")
_PLACES = {"editable", "virtual", "directory", "path", "git", "url"}
# A script that describes an environment. Any Python can parse it, so an old one still tells its version.
SURVEY = f"""
import json, sys
found = dict(version=sys.version_info[:3], program=sys.executable)
if sys.version_info >= {OLDEST_PYTHON}:
    import importlib.metadata, site
    found["folders"] = site.getsitepackages()
    found["packages"] = [
        (one.name, one.version, bool(one.read_text("direct_url.json")))
        for one in importlib.metadata.distributions()
        if one.read_text("METADATA") or one.read_text("PKG-INFO")
    ]
print("\\n" + json.dumps(found))
"""


class Existing(NamedTuple):
    """An environment that the user already has."""

    python: Path
    released: dict[str, str]  # versions of the packages that came from an index
    local: dict[str, str]  # versions of all other packages
    state: str  # a hash that changes when any installed file does


def exported(lock: Path) -> str:
    """Return what `uv sync` would install for the whole workspace, as a list of requirements."""
    try:
        locked = tomllib.loads(lock.read_text(encoding="utf-8"))
        bound = SpecifierSet(locked["requires-python"])
    except (OSError, UnicodeError, tomllib.TOMLDecodeError, KeyError, TypeError, InvalidSpecifier):
        raise Unavailable(f"{lock.name} is damaged; `uv lock` writes it again") from None
    if not lock.with_name("pyproject.toml").is_file():  # uv would take that of a folder above
        raise Unavailable(f"{lock.name} needs its pyproject.toml beside it")
    check_python(str(bound), lock.name)
    text = uv(*EXPORT, "--project", lock.parent, cwd=lock.parent, failure=f"{lock.name} cannot be read")
    for package in locked.get("package", []):
        if changed := _list_stale_dependencies(package, lock.parent):
            raise Unavailable(
                f"{lock.name} is stale: what {package['name']} needs of {', '.join(changed)} has changed"
                " in its pyproject.toml; `uv lock` brings it up to date"
            )
    return text


def _list_stale_dependencies(package: dict[str, Any], root: Path) -> list[str]:
    """Name the dependencies of a local package that its pyproject.toml and the lock disagree on.

    `uv export --locked` would ask an index, and would take any lock for stale that was made with a mirror.
    """
    source = package.get("source", {})
    folder = source.get("editable") or source.get("virtual") or source.get("directory")
    if not folder or not (file := root / folder / "pyproject.toml").is_file():
        return []
    try:
        project = tomllib.loads(file.read_text(encoding="utf-8")).get("project")
        if not project or {"dependencies", "optional-dependencies"} & {*project.get("dynamic", ())}:
            return []
        groups = [project.get("dependencies", []), *project.get("optional-dependencies", {}).values()]
        needed = [Requirement(line) for group in groups for line in group]
    except (UnicodeError, tomllib.TOMLDecodeError, InvalidRequirement):
        raise Unavailable(f"the pyproject.toml of {package['name']} is damaged") from None
    entries = package.get("metadata", {}).get("requires-dist", [])
    # For a package from a folder, a repository or a URL, the lock keeps that place and no range.
    placed = {one["name"] for one in entries if one.keys() & _PLACES}
    then = {
        (one["name"], SpecifierSet(one.get("specifier", "")), *sorted(one.get("extras", ())))
        for one in entries
    }
    now = {
        (canonicalize_name(one.name), one.specifier, *sorted(map(canonicalize_name, one.extras)))
        for one in needed
    }
    differing = {str(name) for name, *_ in then ^ now} - (placed & {name for name, *_ in now})
    return sorted(differing - {package["name"]})


def check_python(bound: str, whose: str) -> None:
    """Raise Unavailable if the running Python is outside this range of versions.

    uv ignores an upper bound. It would compile for minutes, or install what cannot be imported.
    """
    if not SpecifierSet(bound).contains(running := platform.python_version().rstrip("+"), prereleases=True):
        raise Unavailable(
            f"{whose} needs Python {bound}, and amibench runs on {running};"
            " run it on such a Python, or name an environment that has one with `python:`"
        )


def existing(python: Path) -> Existing:
    """Ask an interpreter for its version and its packages.

    Do not resolve `python` first: in a virtual environment it is a link to another environment's.
    """
    if not python.is_file() or not os.access(python, os.X_OK):
        raise Unavailable(f"`python` names no program that can be run: {python.name}")
    done = kept.run([python, "-E", "-s", "-B", "-c", SURVEY], cwd=python.parent)
    try:
        found = json.loads(done.stdout.splitlines()[-1])
        version, program = tuple(found["version"]), Path(found["program"])
    except (IndexError, KeyError, TypeError, ValueError):
        raise Unavailable(
            f"`python` names {python.name}, which did not answer as a Python (status {done.returncode})"
        ) from None
    if version < OLDEST_PYTHON:
        has, needed = (".".join(map(str, numbers)) for numbers in (version, OLDEST_PYTHON))
        raise Unavailable(f"`python` names Python {has}, and measuring needs {needed} or later")
    released: dict[str, str] = {}
    local: dict[str, str] = {}
    for name, release, is_local in reversed(found["packages"]):  # the first on the path is the one imported
        versions = local if is_local else released
        versions[canonicalize_name(name)] = release
    state = sha256(str(version), *map(_hash_installed_files, found["folders"]))
    return Existing(program.parent.resolve() / program.name, released, local, state)


def _hash_installed_files(folder: str) -> str:
    """Hash the size and time of each installed file: a package can change and keep its version."""
    seen = []
    for top, _, names in os.walk(folder):
        if top.endswith("__pycache__"):
            continue
        for name in names:
            status = os.lstat(f"{top}/{name}")
            # Not ctime, which moves whenever uv links the same file into another environment.
            seen.append(f"{top}/{name} {status.st_ino} {status.st_size} {status.st_mtime_ns}")
    return sha256("\n".join(sorted(seen)))
