"""Building the environment of a lock, once, also when several sweeps ask at the same time."""

import shutil
import sys
from pathlib import Path

from filelock import FileLock

from amibench.environments.locks import LOCK_NAME, Lock
from amibench.environments.uv import uv
from amibench.files import sha256
from amibench.paths import cache


def interpreter(lock: Lock) -> Path:
    folder = cache() / "environments" / sha256(lock.key, sys.version, sys.base_prefix)[:24]
    python, ready = folder / "bin" / "python", folder / ".ready"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (ready.exists() and python.exists()):
            shutil.rmtree(folder, ignore_errors=True)  # what an interrupted build left
            uv("venv", "--python", sys.executable, folder, cwd=folder.parent, failure="no environment")
            lock.save(folder)
            # Copies, since nltk refuses hard-linked files, and a subject must not reach uv's cache.
            options = (
                "--python",
                str(python),
                "--compile-bytecode",
                "--link-mode=copy",
                "--allow-empty-requirements",
            )
            uv("pip", "sync", *options, LOCK_NAME, cwd=folder, failure="these packages cannot be installed")
            ready.touch()
    return python
