"""Writes params/locks/STORE.txt from each store's `packages`. Run by `make lock`, or with store names."""

import sys

from amibench.model.catalog import Store, bundled_stores
from amibench.runtime.environments.locks import COMPILE
from amibench.runtime.environments.uv import uv
from amibench.runtime.workers.kept import scratch_folder


def pin(store: Store) -> None:
    with scratch_folder() as folder:
        (folder / "packages.in").write_text("\n".join(store.packages))
        every_system = ("--universal", "--python-version", "3.11")
        uv(*COMPILE, *every_system, "packages.in", "-o", store.lock, cwd=folder, failure=store.name)


if __name__ == "__main__":
    for name in sys.argv[1:] or bundled_stores():
        pin(bundled_stores()[name])
