"""Each subject's own virtual environment: resolved to a lock, built by uv, cached by that lock."""

from pathlib import Path

from amibench.model.errors import Fault
from amibench.model.paths import cache


def cached(kind: str) -> Path:
    """Return the cache's folder of this name, and create it if it is missing."""
    try:
        (cache() / kind).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Fault(
            f"the cache cannot be written ({error.strerror}); name another in AMIBENCH_CACHE"
        ) from None
    return cache() / kind
