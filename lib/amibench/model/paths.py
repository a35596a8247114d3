"""Where the bundled files and the cache are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries notebooks/ and params/ inside the package; a checkout has them at its top.
BUNDLED = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent.parent
DEFAULT_PARAMS = BUNDLED / "params" / "default.yaml"
LOCKS = BUNDLED / "params" / "locks"
CLAIMS = BUNDLED / "params" / "claims"
TEMPLATE = BUNDLED / "notebooks" / "02-subject.ipynb"


def bundled(name: str) -> Path:
    """Return the path of a file or folder that comes with amibench, such as `examples/payments`."""
    return BUNDLED / name


def cache() -> Path:
    """Return the cache's folder: $AMIBENCH_CACHE, or else `amibench` in the user's cache."""
    if chosen := os.environ.get("AMIBENCH_CACHE"):
        return Path(chosen).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "amibench"
