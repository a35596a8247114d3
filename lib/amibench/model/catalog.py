"""Finding stores. Each is a folder with a driver.py, and perhaps a store.toml and an editor.py."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from amibench.model import Subject
from amibench.model.errors import BadInput, choose
from amibench.model.paths import PACKAGE
from amibench.model.store_file import ROLES, read_store
from amibench.model.store_file import Option as Option
from amibench.model.store_file import Store as Store

MOST_SUBJECTS = 500  # in one plan


@cache
def bundled_stores() -> dict[str, Store]:
    """Return the stores that come with amibench, by name."""
    return {name: _read_bundled(name) for name in _list_bundled_folders()}


@cache
def _list_bundled_folders() -> dict[str, Path]:
    """Return the folder of each bundled store, by the store's name."""
    folders = sorted(file.parent for file in (PACKAGE / "stores").glob("*/store.toml"))
    return {folder.name.replace("_", "-"): folder for folder in folders}


@cache
def _read_bundled(name: str) -> Store:
    """Read one bundled store's description."""
    return read_store(name, _list_bundled_folders()[name])


def makers_of(store: str, options: dict[str, Any], role: str | None = None) -> Store:
    """Return the store whose role and published claims apply to a result.

    A user's own saver gets a blank store, since its framework's claims are not about it. `role` is the role
    that the params gave, if any.
    """
    known = bundled_stores().get(store)
    found = known if known and not options.get("factory") else Store(store, Path(store))
    return replace(found, role=role) if role in ROLES else found


def is_path(typed: str) -> bool:
    """Return True if a name in the params is a path."""
    return typed in (".", "..") or "/" in typed or "\\" in typed


def is_local(version: str) -> bool:
    """Return True if a package's version names a local folder or wheel."""
    return is_path(version) or version.endswith(".whl")


def is_range(version: str) -> bool:
    """Return True if a package's version is a range, such as `>=3.0`."""
    return version.startswith(("=", "<", ">", "~=", "!="))


def store_of(subject: Subject) -> Store:
    """Return a subject's store, which is a bundled one or a folder of the user's."""
    if not is_path(subject.store):
        return _read_bundled(choose("store", subject.store, _list_bundled_folders()))
    folder = subject.path(subject.store)
    if not (folder / "driver.py").is_file():
        raise BadInput(f"the store folder {subject.store!r} has no driver.py")
    return read_store(subject.store, folder)
