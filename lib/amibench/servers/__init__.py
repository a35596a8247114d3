"""Private, throwaway database servers."""

from contextlib import AbstractContextManager
from typing import NamedTuple

from amibench.errors import Unavailable


class Server(NamedTuple):
    name: str
    version: str
    address: str


def version(name: str) -> str:
    """The version of the server that would be started. Raises Unavailable where there is none."""
    raise Unavailable(f"no server named {name!r} is known")


def running(name: str) -> AbstractContextManager[Server]:
    raise Unavailable(f"no server named {name!r} is known")
