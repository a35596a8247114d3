"""The package that controls the forger's clock. It is kept apart from every subject's environment."""

import shutil
from pathlib import Path

from filelock import FileLock

from amibench.model.files import sha256
from amibench.runtime.environments import cached
from amibench.runtime.environments.uv import uv

TIME_MACHINE = "time-machine==3.6.0"


def clock_for(python: Path) -> Path:
    """Return a folder with time-machine as built for this interpreter, and install it there on first use."""
    folder = cached("clocks") / sha256(TIME_MACHINE, str(python.resolve()))[:24]
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "time_machine" / "__init__.py").exists():
            draft = folder.with_suffix(".draft")
            install = ("pip", "install", "--compile-bytecode", "--link-mode=copy", "--python", python)
            failure = f"{TIME_MACHINE}, which the forger needs, cannot be installed"
            uv(*install, "--target", draft, TIME_MACHINE, cwd=folder.parent, failure=failure)
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
    return folder
