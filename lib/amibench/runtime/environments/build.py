"""Building the environment of a lock once, even when several sweeps ask for it at the same time.

The environment's file `.ready` lists what was installed. If any of that has gone, it is built again.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from amibench.model.files import replacing, sha256
from amibench.runtime.environments import cached
from amibench.runtime.environments.locks import LOCK_NAME, UNINSTALLABLE, Lock
from amibench.runtime.environments.uv import uv

# Files are copied, since nltk refuses hard-linked files, and a subject must not reach uv's cache.
SYNC = ("pip", "sync", "--compile-bytecode", "--link-mode=copy", "--allow-empty-requirements")


def interpreter(lock: Lock) -> Path:
    """Return the Python of a lock's environment. Build the environment if it is missing or damaged."""
    if lock.existing:
        return lock.existing.python
    folder = cached("environments") / sha256(lock.key, sys.version, sys.base_prefix)[:24]
    python, ready = folder / "bin" / "python", folder / ".ready"
    with FileLock(folder.with_suffix(".lock")):
        built = ready.exists() and python.exists()
        listed = ready.read_bytes().splitlines() if built else []
        if not built or not all(os.access(os.fsencode(folder) + name, os.F_OK) for name in listed):
            ready.unlink(missing_ok=True)
            listed = []
            shutil.rmtree(folder, ignore_errors=True)  # what an interrupted build, or a tidy user, left
            uv(
                "venv",
                "--python",
                sys.executable,
                folder,
                cwd=folder.parent,
                failure="no environment could be created",
            )
            lock.save(folder)
        if not listed:  # also where an earlier release built it, and kept no list
            uv(*SYNC, "--python", python, LOCK_NAME, cwd=folder, failure=UNINSTALLABLE)
            with replacing(ready) as draft:
                draft.write_bytes(b"\n".join(_list_installed(folder)))
    return python


def _list_installed(folder: Path) -> Iterator[bytes]:
    """Yield the path of each installed file, relative to the environment's folder."""
    root = os.fsencode(folder)
    for top, _, files in os.walk(root + b"/lib"):
        if not top.endswith(b"__pycache__"):
            yield from (top.removeprefix(root) + b"/" + name for name in files)
