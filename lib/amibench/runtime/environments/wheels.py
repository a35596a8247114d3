"""A local wheel or folder. Only its content identifies it: a patch is often built under an old version."""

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
from amibench.runtime.workers.kept import scratch_folder


class Wheel(NamedTuple):
    name: str
    package: str
    version: str
    data: bytes

    @property
    def key(self) -> str:
        """Of the files inside, without their times, so that a rebuild of the same source is the same."""
        try:
            with ZipFile(io.BytesIO(self.data)) as archive:
                return sha256(*(sha256(name, archive.read(name)) for name in sorted(archive.namelist())))
        except BadZipFile:
            raise Unavailable(f"{self.name} is damaged: it is not a whole zip file") from None


def wheel_of(source: Path) -> Wheel:
    if not source.exists() and source.suffix != ".whl":
        raise Unavailable(f"the local package {source.name!r} does not exist")
    return _read(source) if source.suffix == ".whl" and not source.is_dir() else _built(source)


def _read(file: Path) -> Wheel:
    try:
        package, version, *_ = parse_wheel_filename(file.name)
        return Wheel(file.name, package, str(version), file.read_bytes())
    except InvalidWheelFilename:
        raise Unavailable(f"{file.name} is not the name of a wheel") from None
    except OSError as error:
        raise Unavailable(f"{file.name} cannot be read: {error.strerror}") from None


def _built(source: Path) -> Wheel:
    """Built every time: a build can read what no hash of the folder covers, such as links and git's tags."""
    # Some backends write into the source, so two builds of one folder take turns.
    with FileLock(cached("builds") / f"{sha256(str(source))[:24]}.lock"), scratch_folder() as folder:
        # Through a source distribution, so that a stale build/ folder cannot reach the wheel.
        options = ("--python", sys.executable, "--out-dir", ".", *["--wheel"] * source.is_file())
        uv("build", *options, source, cwd=folder, failure=f"the local package {source.name!r} does not build")
        return _read(next(folder.glob("*.whl")))
