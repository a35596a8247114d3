"""Running a server in a folder that only its owner can enter, for no longer than its owner lives."""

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
from amibench.runtime.workers.kept import Keeper
from amibench.storage.programs import SETTING, Installation, Launch, silence

LAUNCHER = Path(__file__).with_name("launcher.py")
START_ALLOWANCE = 120  # seconds
# A socket's path holds 103 bytes on macOS, of which ours take up to 45. It also goes into URLs unquoted.
_FIT_FOR_SOCKETS = re.compile(r"[A-Za-z0-9_./-]{1,58}")


class Server(NamedTuple):
    name: str
    version: str
    address: str  # the socket; for PostgreSQL, as its clients expect, the socket's folder
    check: Callable[[], None]  # raises ServerFault unless it still answers a new client


class _User(NamedTuple):
    uid: int
    gid: int


@contextmanager
def serving(name: str, installation: Installation, timeout: float) -> Iterator[Server]:
    """Yields once the server answers."""
    user = _stand_in() if installation.refuses_root and os.geteuid() == 0 else None
    program, borrowed = installation.program, None
    if user and not _open_to_all(program):
        borrowed = _conda_prefix(program)
    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile("ab+"))
        private = Path(tempfile.mkdtemp(prefix="amibench-", dir=_temporary_folder(user)))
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
            env=_environment(folder),
        )
        stack.callback(keeper.stop)
        stack.callback(_thaw, keeper)
        _await(name, launch, keeper, log, timeout)

        def check() -> None:
            if _frozen(keeper):
                raise silence(name, timeout)
            launch.ping(str(launch.address), timeout)

        yield Server(name, installation.version, str(launch.address), check)


def _await(name: str, launch: Launch, keeper: Keeper, log: IO[bytes], timeout: float) -> None:
    """Starting may take longer than `timeout`, but not standing still."""
    start = time.monotonic()
    while True:
        with suppress(ServerFault):
            return launch.ping(str(launch.address), timeout)
        waited = time.monotonic() - start
        if not keeper.running():
            raise Unavailable(f"the {name} server does not start here (status {keeper.wait()}): {_tail(log)}")
        if waited > timeout and _frozen(keeper):
            raise silence(name, timeout)
        if waited > START_ALLOWANCE:
            raise ServerFault(f"the {name} server did not answer within {START_ALLOWANCE} s: {_tail(log)}")
        time.sleep(0.02)


def _frozen(keeper: Keeper) -> list[int]:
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
    """A frozen server would not hear its stop signal."""
    for pid in _frozen(keeper):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def _tail(log: IO[bytes]) -> str:
    log.seek(0)
    return " ".join(log.read().decode(errors="replace").split())[-500:]


def _environment(folder: Path) -> dict[str, str]:
    """Built from nothing: PGPORT and its like would redirect the server."""
    inherited = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
    return {"HOME": str(folder), "PATH": os.defpath, "LC_ALL": "C", "TZ": "GMT", **inherited}


def _stand_in() -> _User:
    """`nobody`, in a group that no one else has. That group is its only way into the private folder."""
    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        raise Unavailable("the server refuses to run as root, and there is no user `nobody`") from None
    taken = {group.gr_gid for group in grp.getgrall()} | {user.pw_gid for user in pwd.getpwall()}
    return _User(nobody.pw_uid, next(gid for gid in range(65533, 0, -1) if gid not in taken))


def _temporary_folder(user: _User | None) -> Path:
    for folder in (Path(name).resolve() for name in (tempfile.gettempdir(), "/tmp", "/var/tmp")):
        usable = _FIT_FOR_SOCKETS.fullmatch(str(folder)) and os.access(folder, os.W_OK | os.X_OK)
        if usable and (user is None or _open_to_all(folder)):
            return folder
    raise Unavailable("no folder can hold a server's socket; set TMPDIR to a short, plain path open to all")


def _open_to_all(path: Path) -> bool:
    return all(step.stat().st_mode & 0o001 for step in (path, *path.parents))


def _conda_prefix(program: Path) -> Path:
    """Only conda's programs are built to be moved."""
    prefix = program.parent.parent
    if not (prefix / "conda-meta").is_dir():
        raise Unavailable(
            f"{program.name} refuses to run as root, and `nobody` may not run {program};"
            f" run as another user, or set {SETTING} to an installation that all users can read"
        )
    return prefix
