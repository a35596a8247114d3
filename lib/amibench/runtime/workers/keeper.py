"""Runs a command for as long as its owner lives, then ends all that it started and removes its folder.

The owner holds the write end of a pipe. However the owner ends, SIGKILL included, the pipe closes.
Usage: keeper.py LIFELINE_FD STATUS_FD STOP_SIGNAL FOLDER [COMMAND...]
"""

import os
import select
import shutil
import signal
import sys
import time
from contextlib import suppress

GRACE = 10.0  # seconds that the command has to obey its stop signal


def keep(lifeline: int, status: int, stop_signal: int, folder: str, command: list[str]) -> None:
    """Run the command until it ends, the lifeline closes or a signal arrives, and then clean up.

    Last of all, write the command's exit code to `status`. With no command, only the folder is looked after.
    """
    from processes import adopt_orphans, kill_children

    adopt_orphans()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    # The command would inherit an ignored signal, but gets the default action for a handled one. That
    # matters after a shell script's `&`, which ignores the signal that stops PostgreSQL.
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)
    for own in (lifeline, status):
        os.set_inheritable(own, False)
    pid = os.posix_spawn(command[0], command, os.environ, setpgroup=0) if command else 0

    code = None
    while code is None and lifeline not in select.select([lifeline, woken], [], [])[0]:
        if set(os.read(woken, 64)) != {signal.SIGCHLD}:
            break
        code = _poll(pid)
    if pid and code is None:
        code = _stop(pid, stop_signal)
    if pid:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    kill_children()
    if folder:
        _remove(folder)
    with suppress(BrokenPipeError):
        os.write(status, str(-signal.SIGKILL if code is None else code).encode())


def _poll(pid: int) -> int | None:
    """Return the child's exit code, or None if it is still running."""
    ended, wait_status = os.waitpid(pid, os.WNOHANG)
    return os.waitstatus_to_exitcode(wait_status) if ended else None


def _stop(pid: int, stop_signal: int) -> int | None:
    """Send the signal, and return the child's exit code, or None if it outlasts the grace period."""
    os.kill(pid, stop_signal)
    deadline = time.monotonic() + GRACE
    while (code := _poll(pid)) is None and time.monotonic() < deadline:
        time.sleep(0.002)
    return code


def _remove(folder: str) -> None:
    # A worker under another keeper may still be writing there.
    for _ in range(20):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.access(folder, os.F_OK):
            return
        time.sleep(0.1)


if __name__ == "__main__":
    keep(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4], sys.argv[5:])
