"""The stores that exist. Each is a folder with driver.py, and perhaps store.toml and editor.py."""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from amibench.model import Subject
from amibench.model.errors import BadInput, choose
from amibench.model.paths import LOCKS, PACKAGE
from amibench.model.store_file import read_store_file

MOST_SUBJECTS = 500  # in one plan


@dataclass(frozen=True)
class Option:
    help: str = ""
    type: str = "choice"  # or "integer", or "function" (file.py:name)
    choices: list[str] = field(default_factory=list)
    default: Any = None
    min: int = 0
    max: int = 1_000_000
    headline: bool = False  # named in a subject's label even at its default
    requires: dict[str, Any] = field(default_factory=dict)  # of others, once this is set; true is any value


@dataclass(frozen=True)
class Store:
    name: str
    folder: Path
    title: str = ""
    role: str = "custom"  # framework, product, or control (a calibration instrument)
    protects: str = ""  # what its makers say that it protects
    packages: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)  # of these, the ones that move only when params name them
    editor_packages: list[str] = field(default_factory=list)  # what editor.py imports; fetched on first use
    server: str | None = None
    # Where its integrity head is kept, or rules such as {anchor = "inside", kept = "inside"}. The first
    # that fits holds, and false fits an option that is not set.
    head: str | list[dict[str, Any]] | None = None
    env: dict[str, str] = field(default_factory=dict)
    options: dict[str, Option] = field(default_factory=dict)
    configurations: dict[str, dict[str, Any]] = field(default_factory=dict)  # as published claims name them
    layout: dict[str, Any] = field(default_factory=dict)  # corrections to what the learnt editor finds

    @property
    def bundled(self) -> bool:
        return self.folder.parent == PACKAGE / "stores"

    @property
    def main_package(self) -> str | None:
        """Of its packages, the first whose name has most words of the store's own."""
        names = [re.split(r"[^\w.-]", line)[0] for line in self.packages]
        return max(names, key=lambda name: len({*name.split("-")} & {*self.name.split("-")}), default=None)

    @property
    def lock(self) -> Path:
        return LOCKS / f"{self.name}.txt" if self.bundled else self.folder / "lock.txt"

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: option.default for name, option in self.options.items() if option.default is not None}

    def head_of(self, options: dict[str, Any]) -> str | None:
        if not isinstance(self.head, list):
            return self.head
        chosen = {**self.defaults, **options}
        for rule in self.head:
            if all(chosen.get(option, False) == value for option, value in rule.items() if option != "kept"):
                return rule["kept"]
        return None

    def functions(self, options: dict[str, Any]) -> dict[str, tuple[str, str]]:
        """The file and the name for each option that points at a function of the user's."""
        typed = {key: value for key, value in options.items() if self.options[key].type == "function"}
        return {key: tuple(value.rsplit(":", 1)) for key, value in typed.items()}


@cache
def bundled_stores() -> dict[str, Store]:
    return {name: _bundled(name) for name in _bundled_folders()}


@cache
def _bundled_folders() -> dict[str, Path]:
    folders = sorted(file.parent for file in (PACKAGE / "stores").glob("*/store.toml"))
    return {folder.name.replace("_", "-"): folder for folder in folders}


@cache
def _bundled(name: str) -> Store:
    return _read(name, _bundled_folders()[name])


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
    return _read(subject.store, folder)


def _read(name: str, folder: Path) -> Store:
    file = folder / "store.toml"
    described = read_store_file(file, f"{name.rstrip('/')}/store.toml") if file.exists() else {}
    options = {key: Option(**option) for key, option in described.pop("options", {}).items()}
    return Store(name=name, folder=folder, options=options, **described)
