"""Turning subjects back into params. repeat.yaml runs a sweep again from its own locks."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from amibench.model import Settings, Subject
from amibench.model.catalog import is_local, is_range, store_of
from amibench.model.files import write_text
from amibench.runtime.environments.locks import LOCK_NAME, read_lock

REPEAT = "repeat.yaml"
FURTHER = ("env", "tamper", "head", "role", "gaps", "against", "keyed")
HEADING = "# Repeats this run from its locks: amibench sweep repeat.yaml --out ANOTHER_FOLDER\n"


def write_repeat_params(
    root: Path,
    settings: Settings,
    subjects: list[Subject],
    records: list[dict[str, Any]],
    earlier: Iterable[dict[str, Any]] = (),
) -> None:
    """Write a run's repeat.yaml: the `earlier` entries, and then these subjects, pinned to their locks."""
    entries = list(earlier)
    for subject, record in zip(subjects, records, strict=True):
        entry = entry_of(subject, root)
        if LOCK_NAME in record["files"]:  # without a lock, a repeat asks for the same packages again
            entry |= pinned(subject, root, f"{record['folder']}/{LOCK_NAME}", record["packages"])
        entries.append(entry)
    params = {**asdict(settings), "subjects": entries}
    written = yaml.safe_dump(params, sort_keys=False, allow_unicode=True, default_flow_style=None, width=1000)
    write_text(root / REPEAT, HEADING + written)


def entries_in(root: Path) -> dict[str, dict[str, Any]]:
    """Return the subjects in a run's repeat.yaml by label, or nothing if it cannot be read."""
    with suppress(OSError, yaml.YAMLError, KeyError, TypeError):
        return {entry["name"]: entry for entry in yaml.safe_load((root / REPEAT).read_bytes())["subjects"]}
    return {}


def entry_of(subject: Subject, root: Path) -> dict[str, Any]:
    """Return a subject's keys as they would stand in a params file that lies in `root`."""

    def rebase(typed: str) -> str:
        """Return a path that the user typed, relative to `root`."""
        return "./" + os.path.relpath(subject.path(typed), root.resolve())

    store, name = store_of(subject), subject.label
    for package, asked in subject.packages.items():
        if is_range(asked):  # reading the params adds the range to the name again
            name = name.replace(f" {package}{asked}", "")
    entry = {"name": name, "store": store.name if store.bundled else rebase(store.name), **subject.options}
    for key, (file, function) in store.functions(subject.options).items():
        entry[key] = f"{rebase(file)}:{function}"
    plain = Subject(subject.store, {}, "")
    for key in FURTHER:
        if getattr(subject, key) != getattr(plain, key):
            entry[key] = getattr(subject, key)
    if subject.own_edits:
        entry["own_edits"] = [f"{rebase(file)}:{case.variant}" for case, file in subject.own_cases.items()]
    if subject.lock:
        entry["lock"] = rebase(subject.lock)
    if subject.python:
        entry["python"] = "./" + os.path.relpath(subject.interpreter, root.resolve())
    if subject.packages:
        entry["packages"] = {key: rebase(at) if is_local(at) else at for key, at in subject.packages.items()}
    return entry


def pinned(subject: Subject, root: Path, lock: str, installed: dict[str, str]) -> dict[str, Any]:
    """Return the keys that pin a subject to a saved lock. A subject with `python` keeps its environment."""
    versions = {**dict(read_lock(root / lock).pins), **installed}
    packages = {name: versions[name] for name in subject.packages if name in versions}
    keys: dict[str, Any] = {"name": subject.label}
    if not subject.python:
        keys["lock"] = lock
    if subject.packages:
        keys["packages"] = packages or None
    return keys
