"""MongoDB, as a single server with no access control."""

import signal
import socket
from functools import partial
from pathlib import Path

from amibench.model.errors import ServerFault
from amibench.storage.servers.programs import Installation, Launch, candidates, missing, version_of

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
    for program in candidates("mongod"):
        if version := version_of(program):
            return Installation(program, version, _launch)
    raise missing("MongoDB")


def _launch(program: Path, folder: Path) -> Launch:
    address = folder / "mongodb.sock"
    command: list[str | Path] = [program, "--dbpath", folder, "--bind_ip", address, *_OPTIONS]
    return Launch([command], address, partial(_ready, address), signal.SIGKILL)


def _ready(address: Path, timeout: float) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(timeout)
        if probe.connect_ex(str(address)):
            return False
    from amibench.storage.mongodb.database import MongoDB

    try:
        MongoDB(str(address), timeout).ping()
    except ServerFault:
        return False
    return True
