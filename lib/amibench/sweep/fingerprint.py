"""All that a subject's results depend on. A saved result is reused only while none of it changes."""

import os
import platform
import sys
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from amibench.model import Settings, Subject, canonical
from amibench.model.catalog import store_of
from amibench.model.files import sha256, source_hash
from amibench.model.paths import PACKAGE
from amibench.runtime.environments.locks import Lock
from amibench.storage import servers

# Charts, tables and commands come after the results, so a change to them leaves those valid.
MEASURING = ("model", "runtime", "storage", "method", "editors", "attacks", "stores", "sweep")


def fingerprint(subject: Subject, settings: Settings, lock: Lock) -> str:
    store = store_of(subject)
    functions = [subject.path(file) for file, _ in store.functions(subject.options).values()]
    functions += map(subject.path, subject.own_cases.values())
    return sha256(
        canonical(
            [
                asdict(replace(subject, gaps=(), against=None)),
                asdict(settings),
                sys.version,
                platform.platform(),
            ]
        ),
        lock.key,
        lock.existing.state if lock.existing else "",
        servers.version(store.server) if store.server else "",
        _own_code(),
        *map(source_hash, functions if store.bundled else [*functions, store.folder]),
    )


def file_hashes(subject: Subject, files: list[str]) -> dict[str, str]:
    """For the modules that the user's code imports, which only a run can find."""
    paths = (subject.path(file) for file in files)
    return {os.path.relpath(path, Path(subject.base).resolve()): source_hash(path) for path in paths}


@cache
def _own_code() -> str:
    return sha256(*(source_hash(PACKAGE / room) for room in MEASURING))
