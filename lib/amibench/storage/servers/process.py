"""Run a server in a folder that only its owner can enter, for no longer than its owner lives."""

import grp
import json
import os
import pwd
import re
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from amibench.model.errors import ServerFault, Unavailable
from amibench.runtime.kept import Keeper
from amibench.storage.programs import SETTING, Installation, Launch, silence

LAUNCHER = Path(__file__).with_name("launcher.py")
START_ALLOWANCE = 120  # seconds
# A socket's path holds 103 bytes on macOS, of which ours take up to 45. It also goes into URLs unquoted.
_FIT_FOR_SOCKETS = re.compile(r"[A-Za-z0-9_./-]{1,58}")


class Server(NamedTuple):
    """A running server."""

    name: str
    version: str
    address: str  # the socket; for PostgreSQL, as its clients expect, the socket's folder
    check: Callable[[], None]  # raises ServerFault unless it still answers a new client


class _User(NamedTuple):
    """The ids under which a server runs if it refuses to run as root."""

    uid: int
    gid: int


@contextmanager
def serving(name: str, installation: Installation, timeout: float) -> Iterator[Server]:
    """Start a server under a keeper, yield it once it answers, and stop it when the block ends."""
    user = _choose_user() if installation.refuses_root and os.geteuid() == 0 else None
    program, borrowed = installation.program, None
    if user and not _is_open_to_all(program):
        borrowed = _find_conda_prefix(program)
    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile("ab+"))
        private = Path(tempfile.mkdtemp(prefix="amibench-", dir=_choose_temporary_folder(user)))
        folder, copy = private / "server", private / "programs"
        launch = installation.launch(copy / program.relative_to(borrowed) if borrowed else program, folder)
        job = {
            "folder": folder,
            "user": user,
            "borrow": borrowed and [borrowed, copy],
            "commands": launch.commands,
            "stop_signal": launch.stop_signal,
        }
        keeper = Keeper(
            [sys.executable, "-I", "-S", "-B", LAUNCHER, json.dumps(job, default=str)],
            folder=private,
            stop_signal=launch.stop_signal,
            stdout=log,
            stderr=log,
            env=_build_environment(folder),
        )
        stack.callback(keeper.stop)
        stack.callback(_thaw, keeper)
        _await(name, launch, keeper, log, timeout)

        def check() -> None:
            if _list_frozen(keeper):
                raise silence(name, timeout)
            launch.ping(str(launch.address), timeout)

        yield Server(name, installation.version, str(launch.address), check)


def _await(name: str, launch: Launch, keeper: Keeper, log: IO[bytes], timeout: float) -> None:
    """Wait until the server answers. A slow start may exceed `timeout`, but a frozen one may not."""
    start = time.monotonic()
    while True:
        with suppress(ServerFault):
            return launch.ping(str(launch.address), timeout)
        waited = time.monotonic() - start
        if not keeper.running():
            raise Unavailable(
                f"the {name} server does not start here (status {keeper.wait()}): {_read_tail(log)}"
            )
        if waited > timeout and _list_frozen(keeper):
            raise silence(name, timeout)
        if waited > START_ALLOWANCE:
            raise ServerFault(
                f"the {name} server did not answer within {START_ALLOWANCE} s: {_read_tail(log)}"
            )
        time.sleep(0.02)


def _list_frozen(keeper: Keeper) -> list[int]:
    """List the ids of the server's processes that a signal has stopped."""
    import psutil  # here, so that a store with no server does not wait for it

    frozen = []
    with suppress(psutil.Error):
        started = psutil.Process(keeper.process.pid).children(recursive=True) if keeper.running() else []
        for process in started:
            with suppress(psutil.Error):
                if process.status() == psutil.STATUS_STOPPED:
                    frozen.append(process.pid)
    return frozen


def _thaw(keeper: Keeper) -> None:
    """Let the server's stopped processes continue, or they would not hear the signal to end."""
    for pid in _list_frozen(keeper):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def _read_tail(log: IO[bytes]) -> str:
    """Return the last 500 characters of the server's log, as one line."""
    log.seek(0)
    return " ".join(log.read().decode(errors="replace").split())[-500:]


def _build_environment(folder: Path) -> dict[str, str]:
    """Build the server's environment from nothing, since PGPORT and its like would redirect it."""
    inherited = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
    return {"HOME": str(folder), "PATH": os.defpath, "LC_ALL": "C", "TZ": "GMT", **inherited}


def _choose_user() -> _User:
    """Return `nobody`, in a group that no one else has. That group is its only way into the folder."""
    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        raise Unavailable("the server refuses to run as root, and there is no user `nobody`") from None
    taken = {group.gr_gid for group in grp.getgrall()} | {user.pw_gid for user in pwd.getpwall()}
    return _User(nobody.pw_uid, next(gid for gid in range(65533, 0, -1) if gid not in taken))


def _choose_temporary_folder(user: _User | None) -> Path:
    """Choose a temporary folder whose path suits a socket, and which `user` can enter."""
    for folder in (Path(name).resolve() for name in (tempfile.gettempdir(), "/tmp", "/var/tmp")):
        usable = _FIT_FOR_SOCKETS.fullmatch(str(folder)) and os.access(folder, os.W_OK | os.X_OK)
        if usable and (user is None or _is_open_to_all(folder)):
            return folder
    raise Unavailable("no folder can hold a server's socket; set TMPDIR to a short, plain path open to all")


def _is_open_to_all(path: Path) -> bool:
    """Tell whether every user may enter or run the path, and each folder above it."""
    return all(step.stat().st_mode & 0o001 for step in (path, *path.parents))


def _find_conda_prefix(program: Path) -> Path:
    """Return the program's conda prefix, or raise Unavailable: only conda's programs can be moved."""
    prefix = program.parent.parent
    if not (prefix / "conda-meta").is_dir():
        raise Unavailable(
            f"{program.name} refuses to run as root, and `nobody` may not run {program};"
            f" run as another user, or set {SETTING} to an installation that all users can read"
        )
    return prefix
