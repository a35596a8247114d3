"""What the seal's benchmarks share: the databases, and a timer in which the sides take turns."""

import secrets
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.postgres import PostgresStore
from langgraph.store.sqlite import SqliteStore

from amibench.storage import servers
from amibench_seal import PostgresAnchor, SealedSaver, SealedStore, SqliteAnchor

Line = tuple[str, str, str, bool]  # what, measured, target, met
KEYS = [secrets.token_bytes(32)]
BARE = "bare"
ENOUGH = 2.0  # seconds, after which a measurement starts no further round


class Database:
    """An empty SQLite or PostgreSQL database, with each anchor that it is measured with."""

    def __init__(self, stack: ExitStack, server: Any) -> None:
        """Create the database on a PostgreSQL server, or with None in a file. `stack` closes it."""
        self._stack = stack
        self.name = "PostgreSQL" if server else "SQLite"
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._file = folder / "store.db"
        self.anchors: dict[str, Any] = {
            "SqliteAnchor": stack.enter_context(closing(SqliteAnchor(folder / "anchor.db")))
        }
        self.conninfo = ""
        if server:
            common, name = f"host={server.address} user=amibench", f"bench_{secrets.token_hex(4)}"
            with psycopg.connect(f"{common} dbname=amibench", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            self.conninfo = f"{common} dbname={name}"
            self.anchors["PostgresAnchor"] = stack.enter_context(closing(PostgresAnchor(self.conninfo)))

    def saver(self) -> Any:
        """Return a bare sync saver that is set up."""
        if not self.conninfo:
            return SqliteSaver(self._connect())
        saver = self._stack.enter_context(PostgresSaver.from_conn_string(self.conninfo))
        saver.setup()
        return saver

    @asynccontextmanager
    async def async_saver(self) -> AsyncIterator[Any]:
        """Open a bare async saver that is set up."""
        kind = AsyncPostgresSaver if self.conninfo else AsyncSqliteSaver
        async with kind.from_conn_string(self.conninfo or str(self._file)) as saver:
            await saver.setup()
            yield saver

    def store(self, **options: Any) -> Any:
        """Return a bare sync store that is set up."""
        if self.conninfo:
            store = self._stack.enter_context(PostgresStore.from_conn_string(self.conninfo, **options))
        else:
            store = SqliteStore(self._connect(isolation_level=None), **options)
        store.setup()
        return store

    def adopted_sides(self, bare: Any) -> dict[str, Any]:
        """Return the sides of a filled saver or store, after each seal has adopted what it holds."""
        if self.conninfo:
            bare.conn.execute("ANALYZE")
        sides = self.sides(bare)
        for anchor in self.anchors:
            sides[anchor].adopt()
        return sides

    def sides(self, bare: Any) -> dict[str, Any]:
        """Return a saver or store sealed with each anchor, and as it is."""
        kind = SealedStore if hasattr(bare, "batch") else SealedSaver
        return {
            **{name: kind(bare, keys=KEYS, anchor=anchor) for name, anchor in self.anchors.items()},
            BARE: bare,
        }

    def _connect(self, **options: Any) -> Any:
        """Open the SQLite file in WAL mode, as the saver would."""
        connection = sqlite3.connect(self._file, check_same_thread=False, **options)
        connection.execute("PRAGMA journal_mode=WAL")
        return self._stack.enter_context(closing(connection))


@contextmanager
def database(server: Any) -> Iterator[Database]:
    """Yield a new database, and close its connections afterwards."""
    with ExitStack() as stack:
        yield Database(stack, server)


def postgres() -> Any:
    """Return a context manager that runs a disposable PostgreSQL server."""
    return servers.running("postgres")


class Seconds(NamedTuple):
    """How long a piece of work took."""

    wall: float
    cpu: float  # of this process, so without a server's, and without any wait for the disk


def medians(work: Mapping[Any, Callable[[], Any]], rounds: int, fewest: int = 7) -> dict[Any, Seconds]:
    """Return the median times of each piece of work. They take turns, so that all meet the same noise.

    Slow work stops early, once it has had the `fewest` rounds and `ENOUGH` seconds.
    """
    walls, cpus = defaultdict(list), defaultdict(list)
    deadline = time.perf_counter() + ENOUGH
    for number in range(rounds):
        if number >= fewest and time.perf_counter() > deadline:
            break
        for name in list(work)[:: 1 if number % 2 else -1]:
            wall, cpu = time.perf_counter(), time.process_time()
            work[name]()
            cpus[name].append(time.process_time() - cpu)
            walls[name].append(time.perf_counter() - wall)
    return {name: Seconds(statistics.median(walls[name]), statistics.median(cpus[name])) for name in work}


def ratios(
    what: str, db: Database, seconds: Mapping[str, Seconds], most: Mapping[str, float] | float | None
) -> Iterator[Line]:
    """Yield a line for each anchor, against the bare side. The target is for wall time."""
    bare = seconds[BARE]
    for anchor in db.anchors:
        sealed, limit = seconds[anchor], most.get(anchor) if isinstance(most, Mapping) else most
        ratio = sealed.wall / bare.wall
        figures = f"{ratio:.2f} times ({_format_time(sealed.wall)} against {_format_time(bare.wall)})"
        figures += f", {sealed.cpu / bare.cpu:.2f} in CPU time"
        yield f"{what}: {db.name}, `{anchor}`", figures, str(limit or ""), limit is None or ratio <= limit


def _format_time(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.2f} s"
