"""From subjects back to params: repeat.yaml runs a sweep again from its own locks."""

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
    entries = list(earlier)
    for subject, record in zip(subjects, records, strict=True):
        entry = entry_of(subject, root)
        if LOCK_NAME in record["files"]:  # else it did not resolve, and a repeat asks the same again
            entry |= pinned(subject, root, f"{record['folder']}/{LOCK_NAME}", record["packages"])
        entries.append(entry)
    params = {**asdict(settings), "subjects": entries}
    written = yaml.safe_dump(params, sort_keys=False, allow_unicode=True, default_flow_style=None, width=1000)
    write_text(root / REPEAT, HEADING + written)


def entries_in(root: Path) -> dict[str, dict[str, Any]]:
    """Those of a run's repeat.yaml, by label."""
    with suppress(OSError, yaml.YAMLError, KeyError, TypeError):
        return {entry["name"]: entry for entry in yaml.safe_load((root / REPEAT).read_bytes())["subjects"]}
    return {}


def entry_of(subject: Subject, root: Path) -> dict[str, Any]:
    """The subject's keys in a params file that lies in `root`."""

    def rebased(typed: str) -> str:
        return "./" + os.path.relpath(subject.path(typed), root.resolve())

    store, name = store_of(subject), subject.label
    for package, asked in subject.packages.items():
        if is_range(asked):  # a range adds itself to the name
            name = name.replace(f" {package}{asked}", "")
    entry = {"name": name, "store": store.name if store.bundled else rebased(store.name), **subject.options}
    for key, (file, function) in store.functions(subject.options).items():
        entry[key] = f"{rebased(file)}:{function}"
    plain = Subject(subject.store, {}, "")
    entry |= {key: value for key in FURTHER if (value := getattr(subject, key)) != getattr(plain, key)}
    if subject.own_edits:
        entry["own_edits"] = [f"{rebased(file)}:{case.variant}" for case, file in subject.own_cases.items()]
    if subject.lock:
        entry["lock"] = rebased(subject.lock)
    if subject.python:
        entry["python"] = "./" + os.path.relpath(subject.interpreter, root.resolve())
    if subject.packages:
        entry["packages"] = {key: rebased(at) if is_local(at) else at for key, at in subject.packages.items()}
    return entry


def pinned(subject: Subject, root: Path, lock: str, installed: dict[str, str]) -> dict[str, Any]:
    """The keys that hold a subject to a saved lock. An environment of the user's stays as it is named."""
    versions = {**dict(read_lock(root / lock).pins), **installed}
    packages = {name: versions[name] for name in subject.packages if name in versions}
    return {
        "name": subject.label,
        **({} if subject.python else {"lock": lock}),
        **({"packages": packages or None} if subject.packages else {}),
    }
