"""Building the environment of a lock, once, also when several sweeps ask at the same time."""

import shutil
import sys
from pathlib import Path

from filelock import FileLock

from amibench.model.files import sha256
from amibench.runtime.environments import cached
from amibench.runtime.environments.locks import LOCK_NAME, UNINSTALLABLE, Lock
from amibench.runtime.environments.uv import uv

# Copies, since nltk refuses hard-linked files, and a subject must not reach uv's cache.
SYNC = ("pip", "sync", "--compile-bytecode", "--link-mode=copy", "--allow-empty-requirements")


def interpreter(lock: Lock) -> Path:
    folder = cached("environments") / sha256(lock.key, sys.version, sys.base_prefix)[:24]
    python, ready = folder / "bin" / "python", folder / ".ready"
    with FileLock(folder.with_suffix(".lock")):
        if not (ready.exists() and python.exists()):
            shutil.rmtree(folder, ignore_errors=True)  # what an interrupted build left
            uv("venv", "--python", sys.executable, folder, cwd=folder.parent, failure="no environment")
            lock.save(folder)
            uv(*SYNC, "--python", python, LOCK_NAME, cwd=folder, failure=UNINSTALLABLE)
            ready.touch()
    return python
