"""Prepare a server's folder, give up root if asked to, and become the server. Usage: launcher.py JOB.

It runs under a keeper, so that whatever it has made is removed however early the owner ends.
"""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any


def launch(job: dict[str, Any]) -> None:
    """Run the job's preparing commands in its folder, and replace this process with the server."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.umask(0o022)
    folder = Path(job["folder"])
    folder.mkdir()
    os.chdir(folder)
    if job["borrow"]:
        _borrow(*map(Path, job["borrow"]))
    if job["user"]:
        _become(folder, *job["user"])

    *preparations, server = job["commands"]
    # A preparation is left to finish: initdb, killed, leaves a segment of shared memory behind.
    signal.pthread_sigmask(signal.SIG_BLOCK, [job["stop_signal"]])
    for command in preparations:
        if code := subprocess.call(command):
            sys.exit(code)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [job["stop_signal"]])
    os.execv(server[0], server)


def _become(folder: Path, uid: int, gid: int) -> None:
    """Give the folder to this user and group, and continue as them."""
    # The outer folder stays root's: inside its namespace a worker has only an owner's rights.
    os.chown(folder.parent, -1, gid)
    folder.parent.chmod(0o710)
    os.chown(folder, uid, gid)
    os.setgroups([])
    os.setgid(gid)
    os.setuid(uid)


def _borrow(prefix: Path, copy: Path) -> None:
    """Link what PostgreSQL needs of a conda prefix into a place that its user can enter."""
    wanted = ["bin/postgres", "bin/initdb", "lib/*.so*", "lib/postgresql/*", "share/*.*"]
    wanted += [f"share/{folder}/**/*" for folder in ("extension", "timezonesets", "tsearch_data", "zoneinfo")]
    for source in (path for pattern in wanted for path in prefix.glob(pattern) if path.is_file()):
        target = copy / source.relative_to(prefix)
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.parent == prefix / "bin":
            target.write_bytes(_relocate(source.read_bytes(), bytes(prefix), bytes(copy)))
            target.chmod(0o755)
        elif source.is_symlink() and source.resolve().parent == source.parent:
            target.symlink_to(source.resolve().name)
        elif not _try_hard_link(source.resolve(), target):
            shutil.copyfile(source, target)


def _relocate(program: bytes, old: bytes, new: bytes) -> bytes:
    """Replace the prefix in a program's built-in paths, as conda does. Each has room for a longer one."""

    def rewritten(found: re.Match[bytes]) -> bytes:
        text = found[1].replace(old, new)
        return text.ljust(len(found[0]), b"\0") if len(text) < len(found[0]) else found[0]

    return re.sub(b"(" + re.escape(old) + rb"[^\0]*)\0+", rewritten, program)


def _try_hard_link(source: Path, target: Path) -> bool:
    """Hard-link a file that all users may read, and tell whether that worked."""
    if not source.stat().st_mode & 0o004:
        return False
    try:
        target.hardlink_to(source)
    except OSError:  # another file system
        return False
    return True


if __name__ == "__main__":
    launch(json.loads(sys.argv[1]))
