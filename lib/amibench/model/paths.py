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
    """A file or folder that comes with amibench, such as `examples/payments`, from any working folder."""
    return BUNDLED / name


def cache() -> Path:
    if chosen := os.environ.get("AMIBENCH_CACHE"):
        return Path(chosen).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "amibench"
