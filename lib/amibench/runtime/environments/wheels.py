"""Local packages, as wheels. Only its content identifies one, since a patch often keeps its version."""

import io
import sys
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from filelock import FileLock
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from amibench.model.errors import Unavailable
from amibench.model.files import sha256
from amibench.runtime.environments import cached
from amibench.runtime.environments.uv import uv
from amibench.runtime.kept import scratch_folder


class Wheel(NamedTuple):
    """A wheel file, held in memory."""

    name: str
    package: str
    version: str
    data: bytes

    @property
    def key(self) -> str:
        """Hash the files inside without their times, so that a rebuild of the same source hashes the same."""
        try:
            with ZipFile(io.BytesIO(self.data)) as archive:
                return sha256(*(sha256(name, archive.read(name)) for name in sorted(archive.namelist())))
        except BadZipFile:
            raise Unavailable(f"{self.name} is damaged: it is not a whole zip file") from None


def wheel_of(source: Path) -> Wheel:
    """Read a wheel, or build one from a folder or a source archive."""
    if not source.exists() and source.suffix != ".whl":
        raise Unavailable(f"the local package {source.name!r} does not exist")
    return _read(source) if source.suffix == ".whl" and not source.is_dir() else _build(source)


def _read(file: Path) -> Wheel:
    """Read a wheel, and take its package and version from its file name."""
    try:
        package, version, *_ = parse_wheel_filename(file.name)
        return Wheel(file.name, package, str(version), file.read_bytes())
    except InvalidWheelFilename:
        raise Unavailable(f"{file.name} is not the name of a wheel") from None
    except OSError as error:
        raise Unavailable(f"{file.name} cannot be read: {error.strerror}") from None


def _build(source: Path) -> Wheel:
    """Build a wheel.

    It is never cached: a build can read what no hash of the folder covers, such as links and git's tags.
    """
    # Some backends write into the source, so two builds of one folder take turns.
    with FileLock(cached("builds") / f"{sha256(str(source))[:24]}.lock"), scratch_folder() as folder:
        # A folder is built through a source distribution, so that a stale build/ cannot reach the wheel.
        options = ["--python", sys.executable, "--out-dir", "."]
        if source.is_file():
            options.append("--wheel")
        uv("build", *options, source, cwd=folder, failure=f"the local package {source.name!r} does not build")
        return _read(next(folder.glob("*.whl")))
