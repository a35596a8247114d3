"""PostgreSQL. Its superuser and its database are both named `amibench`, and it asks no password."""

import signal
from pathlib import Path

from amibench.storage.programs import Installation, Launch, installed, missing

NAME = "amibench"
_SETTINGS = {
    "listen_addresses": "",
    "dynamic_shared_memory_type": "mmap",  # in its own folder, and so removed with it
    "shared_buffers": "16MB",
    "timezone": "GMT",
    "autovacuum": "off",
    "jit": "off",
    "fsync": "off",
    "full_page_writes": "off",
    "max_wal_size": "64MB",
    "min_wal_size": "32MB",
    "restart_after_crash": "off",  # a crash is an error, and must not pass unseen
}


def find(*, vector: bool = False) -> Installation:
    """Return the preferred PostgreSQL, with pgvector if `vector`. Raises Unavailable if there is none."""
    for program, version in installed("postgres"):
        if program.with_name("initdb").exists() and (not vector or _has_vector(program)):
            return Installation(program, version, _launch, refuses_root=True)
    raise missing("PostgreSQL with pgvector" if vector else "PostgreSQL")


def _has_vector(program: Path) -> bool:
    """Tell whether pgvector is installed for this `postgres`."""
    prefix = program.parent.parent
    shares = [prefix / "share", prefix / "share/postgresql"]
    if prefix.parent == Path("/usr/lib/postgresql"):  # Debian
        shares.append(Path("/usr/share/postgresql", prefix.name))
    elif prefix.parent.parent.name == "Cellar":  # Homebrew
        shares.append(prefix.parents[2] / "share" / prefix.parent.name)
    return any((share / "extension/vector.control").exists() for share in shares)


def _launch(program: Path, folder: Path) -> Launch:
    """Describe how to create a cluster in `folder` and serve it, only on a Unix socket there."""
    data = folder / "data"
    settings = {**_SETTINGS, "unix_socket_directories": folder}
    initdb = [f"--username={NAME}", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
    return Launch(
        commands=[
            [program.with_name("initdb"), "-D", data, *initdb],
            [program, "-D", data, *(f"--{name}={value}" for name, value in settings.items())],
        ],
        address=folder,
        ping=_ping,
        stop_signal=signal.SIGQUIT,  # at once, but unlike SIGKILL it frees its shared memory
    )


def _ping(address: str, timeout: float) -> None:
    """Raise a ServerFault unless the server answers. Create the database the first time that it does."""
    from amibench.storage.postgres.connection import connect

    with connect(address, "postgres", timeout) as connection:
        if not connection.execute("SELECT FROM pg_database WHERE datname = $1", [NAME]).rowcount:
            connection.execute(f"CREATE DATABASE {NAME}")
