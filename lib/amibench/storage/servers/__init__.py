"""Private, throwaway database servers. docs/servers.md says how they are found and kept private."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from amibench.model.errors import Unavailable
from amibench.storage.mongodb import server as mongodb
from amibench.storage.postgres import server as postgres
from amibench.storage.redis import server as redis
from amibench.storage.servers.process import serving
from amibench.storage.servers.programs import TIMEOUT, Installation, Launch, silence

FINDERS = {
    "postgres": postgres.find,
    "postgres-vector": postgres.find_with_vector,
    "redis": redis.find,
    "mongodb": mongodb.find,
}


class Server(NamedTuple):
    name: str
    version: str
    address: str  # the socket; for PostgreSQL, as its clients expect, the socket's folder
    check: Callable[[], None]  # raises ServerFault unless it still answers a new client


def version(name: str) -> str:
    """The version of the server that would be started. Raises Unavailable where there is none."""
    return _find(name).version


@contextmanager
def running(name: str, timeout: float = TIMEOUT) -> Iterator[Server]:
    """A new, empty server, which ends with the block or with this process."""
    installation = _find(name)
    with serving(name, installation, timeout) as launch:
        yield Server(name, installation.version, str(launch.address), partial(_check, name, launch, timeout))


def _check(name: str, launch: Launch, timeout: float) -> None:
    if not launch.ready(timeout):
        raise silence(name, timeout)


def _find(name: str) -> Installation:
    if name not in FINDERS:
        raise Unavailable(f"no server named {name!r} is known; there are {', '.join(FINDERS)}")
    return FINDERS[name]()
