"""Limits a worker's network and memory, before it imports the library under test."""

import ctypes
import os
import resource
import sys
from contextlib import suppress
from pathlib import Path

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000


def leave_network() -> bool:
    """Enter an empty network namespace if the system allows it, and return whether it did."""
    if sys.platform != "linux":
        return False
    user, group = os.getuid(), os.getgid()
    if ctypes.CDLL(None).unshare(_CLONE_NEWUSER | _CLONE_NEWNET) != 0:
        return False
    # Ubuntu's AppArmor rules allow the namespace but not its maps; files stay reachable without them.
    with suppress(PermissionError):
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    return True


def limit_memory(megabytes: int) -> bool:
    """Turn off core dumps and limit the process's memory. Return whether that limit applies."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform != "linux":  # macOS takes the limit, and does not apply it to mmap
        return False
    try:
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))
    except ValueError:
        return False
    return True


def thread_count() -> int:
    """Count this process's threads. On Linux, that includes those that native code has started."""
    import threading

    tasks = Path("/proc/self/task")
    return len(list(tasks.iterdir())) if tasks.is_dir() else threading.active_count()
