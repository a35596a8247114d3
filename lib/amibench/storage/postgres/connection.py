"""A connection to PostgreSQL that takes nothing from the user's settings, and waits for a limited time."""

import math
import os
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from amibench.storage.programs import TIMEOUT, silence

NAME = "amibench"  # of the user and of the database
_environment = threading.Lock()


class Connection(psycopg.Connection[tuple[Any, ...]]):
    """A connection on which every exchange fails after `timeout` seconds."""

    timeout: float = TIMEOUT

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        """Run one exchange under our time limit, since a frozen server cannot enforce its own."""
        try:
            return super().wait(self._limit_time(gen), *arguments, **options)
        except psycopg.OperationalError as error:
            if self.closed:
                raise silence("PostgreSQL", self.timeout) from error
            raise

    def _limit_time(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass an exchange through, and close the connection if it is still waiting at the deadline."""
        deadline, ready = time.monotonic() + self.timeout, None
        try:
            while True:
                ready = yield exchange.send(ready)  # woken ten times a second, ready or not
                if not ready and time.monotonic() > deadline:
                    self.pgconn.finish()  # or a rollback would wait as long again
                    raise silence("PostgreSQL", self.timeout)
        except StopIteration as end:
            return end.value


def connect(address: str, database: str = NAME, timeout: float = TIMEOUT) -> Connection:
    """Connect to the server whose socket lies in the folder `address`. Raises a ServerFault on failure."""
    try:
        with _hide_pg_variables():
            connection = Connection.connect(
                host=address,
                port=5432,
                user=NAME,
                dbname=database,
                client_encoding="UTF8",
                connect_timeout=math.ceil(timeout),
                # As a replica, it runs no ordinary trigger and checks no foreign key.
                options="-c session_replication_role=replica",
                autocommit=True,
                prepare_threshold=1,  # planning the queries of the catalogue takes longer than running them
                cursor_factory=psycopg.RawCursor,  # a % in a name stays a %
            )
    except psycopg.OperationalError as error:
        raise silence("PostgreSQL", timeout) from error
    connection.timeout = timeout
    return connection


@contextmanager
def _hide_pg_variables() -> Iterator[None]:
    """Hide PGSERVICE and its like for the block, since libpq cannot be told to ignore them."""
    with _environment:
        hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PG")}
        try:
            yield
        finally:
            os.environ.update(hidden)
