"""MongoDB, as a single server with no access control."""

import socket
from pathlib import Path

from amibench.storage.programs import Installation, Launch, installed, missing, silence

_OPTIONS = (
    "--nounixsocket",  # no second socket, in the folder that all users share
    "--noscripting",
    "--quiet",
    "--wiredTigerCacheSizeGB=0.25",
    "--wiredTigerEngineConfigString=log=(prealloc=false,file_max=10MB)",
    "--setParameter=diagnosticDataCollectionEnabled=false",
    "--setParameter=ttlMonitorEnabled=false",  # the store changes only when the library or the editor writes
)


def find() -> Installation:
    """Return the preferred `mongod`. Raises Unavailable if there is none."""
    for program, version in installed("mongod"):
        return Installation(program, version, _launch)
    raise missing("MongoDB")


def _launch(program: Path, folder: Path) -> Launch:
    """Describe how to run the server in `folder`, listening only on a Unix socket there."""
    address = folder / "mongodb.sock"
    return Launch([[program, "--dbpath", folder, "--bind_ip", address, *_OPTIONS]], address, _ping)


def _ping(address: str, timeout: float) -> None:
    """Raise a ServerFault unless the server answers."""
    with socket.socket(socket.AF_UNIX) as probe:  # the client would wait for a server that has ended
        probe.settimeout(timeout)
        if probe.connect_ex(address):
            raise silence("MongoDB", timeout)
    from amibench.storage.mongodb.database import MongoDB

    MongoDB(address, timeout).ping()
