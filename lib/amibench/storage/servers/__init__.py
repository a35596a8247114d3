"""Private, throwaway database servers. docs/servers.md says how they are found and kept private."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial

from amibench.model.errors import Unavailable
from amibench.storage.mongodb import server as mongodb
from amibench.storage.postgres import server as postgres
from amibench.storage.programs import TIMEOUT, Installation
from amibench.storage.redis import server as redis
from amibench.storage.servers.process import Server, serving

FINDERS: dict[str, Callable[[], Installation]] = {
    "postgres": postgres.find,
    "postgres-vector": partial(postgres.find, vector=True),
    "redis": redis.find,
    "mongodb": mongodb.find,
}


def version(name: str) -> str:
    """Return the version of the server that would be started. Raises Unavailable if there is none."""
    return _find(name).version


def running(name: str, timeout: float = TIMEOUT) -> AbstractContextManager[Server]:
    """Return a context manager for a new, empty server, which ends with the block or with this process."""
    return serving(name, _find(name), timeout)


def _find(name: str) -> Installation:
    if name not in FINDERS:
        raise Unavailable(f"no server named {name!r} is known; there are {', '.join(FINDERS)}")
    return FINDERS[name]()
