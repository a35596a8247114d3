"""Passing functions and classes as a subject's keys.

A worker loads code by `file.py:name`. A function that a file defines is passed by that name. Any other, such
as a cell's, is packed into a file together with the values that it uses now.
"""

import os
import re
import sys
from dataclasses import replace
from typing import Any

from packaging.utils import canonicalize_name

from amibench.model import Subject
from amibench.notebook.packing import cells_folder, notebook_names, pack
from amibench.runtime.workers.loading import CELLS, file_of, own_files
from amibench.sweep.template import map_packages


def as_files(entry: dict[str, Any]) -> dict[str, Any]:
    """Return a subject's keys, with `file.py:name` in place of each function or class."""
    edits = {key: value for key, value in entry.items() if key == "own_edits"}
    others = {key: value for key, value in entry.items() if key not in ("own_edits", "store")}
    # Edits run in the workbench. The others share one module in the worker, as the functions of a file do.
    named, releases = _name_functions(others)
    entry = entry | _name_functions(edits)[0] | named
    if releases and not entry.get("lock") and not entry.get("python"):
        entry["packages"] = _add_releases(entry.get("packages"), releases)
    return entry


def plainly_labelled(subject: Subject) -> Subject:
    """Label a subject `factory=make`, which stays the same when `make` changes."""
    folder = re.escape(str(cells_folder()))
    return replace(subject, label=re.sub(rf"{folder}/\w+/{CELLS}:", "", subject.label))


def _name_functions(keys: dict[str, Any]) -> tuple[dict[str, list[Any]], dict[str, str]]:
    """Return the keys that hold functions, with a `file.py:name` for each, and the releases needed."""
    listed = {key: list(value) if isinstance(value, list | tuple) else [value] for key, value in keys.items()}
    listed = {key: values for key, values in listed.items() if any(map(callable, values))}
    typed: dict[int, str] = {}
    to_pack: dict[str, Any] = {}
    for key, values in listed.items():
        for function in filter(callable, values):
            if file := _find_file(function):
                typed[id(function)] = f"{file}:{function.__name__}"
            else:
                to_pack[_choose_name(key, function, to_pack)] = function
    releases: dict[str, str] = {}
    if to_pack:
        packed, releases = pack(to_pack)
        typed |= {id(function): f"{packed}:{name}" for name, function in to_pack.items()}
    named = {key: [typed.get(id(value), value) for value in values] for key, values in listed.items()}
    return named, releases


def _add_releases(packages: Any, releases: dict[str, str]) -> dict[str, Any]:
    """Return `packages` with those of the releases that it does not choose itself."""
    asked = map_packages(packages)
    chosen = set(map(canonicalize_name, asked))
    return asked | {name: version for name, version in releases.items() if name not in chosen}


def _find_file(function: Any) -> str | None:
    """Return the user's file that defines this function at its top, if there is one."""
    module = sys.modules.get(getattr(function, "__module__", ""), sys)
    if (
        getattr(module, getattr(function, "__name__", ""), None) is function
        and file_of(module) in own_files()
    ):
        return os.path.relpath(str(file_of(module)))
    return None


def _choose_name(key: str, function: Any, taken: dict[str, Any]) -> str:
    """Return the function's own name, or else the notebook's name for it, or else the key."""
    # IPython's `_` and `_12` are earlier outputs.
    in_notebook = [name for name, value in notebook_names().items() if value is function and name[0] != "_"]
    name = next(filter(str.isidentifier, [getattr(function, "__name__", ""), *in_notebook, key]))
    while taken.get(name, function) is not function:
        name += "_"
    return name
