"""The stores that exist. Each is a folder with driver.py, and perhaps store.toml and editor.py."""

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
    return {name: _bundled(name) for name in _bundled_folders()}


@cache
def _bundled_folders() -> dict[str, Path]:
    folders = sorted(file.parent for file in (PACKAGE / "stores").glob("*/store.toml"))
    return {folder.name.replace("_", "-"): folder for folder in folders}


@cache
def _bundled(name: str) -> Store:
    return read_store(name, _bundled_folders()[name])


def makers_of(store: str, options: dict[str, Any], role: str | None = None) -> Store:
    """The store whose role and claims hold for a result. A user's own saver is not its framework's.
    `role` is the one that params gave, if any."""
    known = bundled_stores().get(store)
    found = known if known and not options.get("factory") else Store(store, Path(store))
    return replace(found, role=role) if role in ROLES else found


def is_path(typed: str) -> bool:
    return typed in (".", "..") or "/" in typed or "\\" in typed


def is_local(version: str) -> bool:
    return is_path(version) or version.endswith(".whl")


def is_range(version: str) -> bool:
    return version.startswith(("=", "<", ">", "~=", "!="))


def store_of(subject: Subject) -> Store:
    if not is_path(subject.store):
        return _bundled(choose("store", subject.store, _bundled_folders()))
    folder = subject.path(subject.store)
    if not (folder / "driver.py").is_file():
        raise BadInput(f"the store folder {subject.store!r} has no driver.py")
    return read_store(subject.store, folder)
