"""repeat.yaml: the params that run a sweep again from its own locks."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from amibench.model import Subject
from amibench.model.catalog import is_local, is_range, store_of
from amibench.model.files import write_text
from amibench.runtime.environments.locks import LOCK_NAME, read_lock
from amibench.sweep.folder import RunFolder

REPEAT = "repeat.yaml"
HEADING = "# Repeats this run from its locks: amibench sweep repeat.yaml --out ANOTHER_FOLDER\n"


def write_repeat_params(folder: RunFolder, subjects: list[Subject], records: list[dict[str, Any]]) -> None:
    entries = [
        _entry(folder.root, subject, record) for subject, record in zip(subjects, records, strict=True)
    ]
    params = {**asdict(folder.settings), "edits": list(folder.settings.edits), "subjects": entries}
    written = yaml.safe_dump(params, sort_keys=False, allow_unicode=True, default_flow_style=None, width=1000)
    write_text(folder.root / REPEAT, HEADING + written)


def _entry(root: Path, subject: Subject, record: dict[str, Any]) -> dict[str, Any]:
    def rebased(typed: str) -> str:
        return "./" + os.path.relpath(subject.path(typed), root.resolve())

    store = store_of(subject)
    entry = {
        "name": subject.label,
        "store": store.name if store.bundled else rebased(store.name),
        **subject.options,
    }
    entry |= {
        key: f"{rebased(file)}:{name}" for key, (file, name) in store.functions(subject.options).items()
    }
    if LOCK_NAME in record["files"]:
        entry["lock"] = f"{record['folder']}/{LOCK_NAME}"
        versions = {**dict(read_lock(root / entry["lock"]).pins), **record["packages"]}
        packages = {name: versions[name] for name in subject.packages if name in versions}
    else:  # it did not resolve, so a repeat asks the same again
        entry |= {"lock": rebased(subject.lock)} if subject.lock else {}
        packages = {name: rebased(v) if is_local(v) else v for name, v in subject.packages.items()}
        for name, asked in packages.items():
            if is_range(asked):  # a range adds itself to the name
                entry["name"] = entry["name"].replace(f" {name}{asked}", "")
    return {**entry, "packages": packages} if packages else entry
