"""Hashing all that a subject's results depend on. Saved results are reused only while none of it changes."""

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
    """Hash a subject with its settings, packages, server and Python, the user's code and our own."""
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
        _hash_own_code(),
        *map(source_hash, functions if store.bundled else [*functions, store.folder]),
    )


def file_hashes(subject: Subject, files: list[str]) -> dict[str, str]:
    """Hash the modules that the user's code imported. The fingerprint lacks them: only a run finds them."""
    paths = (subject.path(file) for file in files)
    return {os.path.relpath(path, Path(subject.base).resolve()): source_hash(path) for path in paths}


@cache
def _hash_own_code() -> str:
    """Hash the packages of amibench that take part in measuring."""
    return sha256(*(source_hash(PACKAGE / package) for package in MEASURING))
