"""Write params/locks/STORE.txt from each store's `packages`.

`make lock` runs this for every store. Give store names as arguments to lock only those.
"""

import sys

from amibench.model.catalog import bundled_stores
from amibench.runtime.environments.locks import Lock, solve

EVERY_SYSTEM = ("--universal", "--python-version", "3.11")

if __name__ == "__main__":
    for name in sys.argv[1:] or bundled_stores():
        store = bundled_stores()[name]
        locked = store.lock.read_text() if store.lock.exists() else ""
        store.lock.write_text(
            solve(Lock("\n".join(store.packages)), locked, *EVERY_SYSTEM, failure=name).text
        )
