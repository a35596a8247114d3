"""The packages that only some stores' editors import. The workbench fetches those that it lacks."""

import site
from contextlib import suppress

from packaging.requirements import Requirement

from amibench.model.catalog import Store
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import Lock, compiled

CLIENTS = {
    "postgres": ["psycopg[binary]>=3.2"],
    "postgres-vector": ["psycopg[binary]>=3.2"],
    "redis": ["redis>=5"],
    "mongodb": ["pymongo>=4.10"],
}


def provide_for(store: Store) -> None:
    """Make the editor's packages, and its server's client, importable in this process."""
    needed = [*CLIENTS.get(store.server or "", []), *store.editor_packages]
    if lacking := [line for line in needed if not _is_installed(Requirement(line))]:
        python = interpreter(compiled(Lock("\n".join(lacking)), preferred=""))
        for folder in python.parent.parent.glob("lib/*/site-packages"):
            site.addsitedir(str(folder))  # last on the path, so the workbench's own packages stay in force


def _is_installed(needed: Requirement) -> bool:
    """Return True if this process has a version of the package that meets the requirement."""
    import importlib.metadata  # here, since most stores need nothing

    with suppress(importlib.metadata.PackageNotFoundError):
        return needed.specifier.contains(importlib.metadata.version(needed.name), prereleases=True)
    return False
