"""Find the programs of a database server on this machine."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from amibench.model import Settings
from amibench.model.errors import ServerFault, Unavailable
from amibench.model.paths import BUNDLED

SETTING = "AMIBENCH_SERVERS"
OWN_FOLDER = ".servers"
TIMEOUT = Settings.timeout
_USUAL = (
    "usr/lib/postgresql/*/bin",  # Debian
    "usr/pgsql-*/bin",  # Red Hat
    "opt/redis-stack/bin",
    *(
        f"{homebrew}/{folder}"
        for homebrew in ("opt/homebrew", "usr/local", "home/linuxbrew/.linuxbrew")
        for folder in ("bin", "opt/postgresql*/bin", "opt/mongodb-community*/bin")
    ),
)


class Launch(NamedTuple):
    """How to start a server, tell that it answers, and stop it."""

    commands: list[list[str | Path]]  # the last is the server; those before it prepare its folder
    address: Path
    ping: Callable[[str, float], None]  # raises ServerFault unless the address answers within so many seconds
    stop_signal: int = signal.SIGKILL


class Installation(NamedTuple):
    """A server program that was found here, and how to launch it."""

    program: Path
    version: str
    launch: Callable[[Path, Path], Launch]  # given the program and a folder to work in
    refuses_root: bool = False


def installed(program: str) -> Iterator[tuple[Path, str]]:
    """Yield every copy of a program that runs here, with its version. The preferred one comes first."""
    paths = (folder / program for folder in _list_folders())
    executables = (_follow_link(path) for path in paths if os.access(path, os.X_OK) and path.is_file())
    for path in dict.fromkeys(executables):
        if version := _ask_version(path, path.stat().st_mtime_ns):
            yield path, version


def missing(what: str) -> Unavailable:
    """Build the error for a server that was not found, which says how to get one."""
    if chosen := os.environ.get(SETTING):
        return Unavailable(
            f"no {what} under {SETTING}={chosen}; correct it, or unset it and run `make servers`"
        )
    return Unavailable(
        f"no {what} was found; run `make servers` (or `python -m amibench.servers.install {OWN_FOLDER}`),"
        f" or set {SETTING} to the prefix of an installation"
    )


def silence(server: str, timeout: float) -> ServerFault:
    """Build the error for a server that does not answer."""
    return ServerFault(
        f"the {server} server has gone, or gave no answer within {timeout:g} s (the params key is `timeout`)"
    )


@cache
def _ask_version(program: Path, modified: int) -> str | None:
    """Ask a program for its version, or return None if it does not run. `modified` only keys the cache."""
    try:
        done = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    found = re.search(rb"\d+(\.\d+)+|\d+(beta|rc|devel)\d*", done.stdout)
    return found[0].decode() if found else None


def _follow_link(path: Path) -> Path:
    """Follow a link to where the program's files are, unless that renames it: Redis acts by its name."""
    target = path.resolve()
    return target if target.name == path.name else path.parent.resolve() / path.name


def _list_folders() -> list[Path]:
    """List the folders to search, the preferred one first."""
    # Search nowhere else, so that a mistake in the setting cannot lead to measuring another server.
    if chosen := os.environ.get(SETTING):
        prefix = Path(chosen).expanduser()
        return [prefix / "bin", prefix]
    own = [folder / OWN_FOLDER / "bin" for folder in (BUNDLED, Path.cwd())]
    conda = [Path(prefix, "bin") for prefix in (os.environ.get("CONDA_PREFIX"), sys.prefix) if prefix]
    usual = [
        folder
        for pattern in _USUAL
        for folder in sorted(Path("/").glob(pattern), key=_extract_numbers, reverse=True)  # the newest first
    ]
    return [*own, *(Path(folder) for folder in os.get_exec_path() if folder), *conda, *usual]


def _extract_numbers(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(path))]
