"""From what a subject asks for to a full lock."""

import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from amibench.catalog import is_local, is_range, store_of
from amibench.environments.uv import uv
from amibench.files import replacing, sha256, source_hash, write_text
from amibench.model import Subject
from amibench.paths import cache
from amibench.workers.kept import scratch_folder

LOCK_NAME = "requirements.lock"
COMPILE = ("pip", "compile", "--no-header", "--no-annotate", "--python", sys.executable)


class Lock(NamedTuple):
    text: str
    wheels: tuple[Path, ...] = ()  # local ones, which the text names as ./file.whl

    @property
    def key(self) -> str:
        return sha256(self.text, *(wheel.read_bytes() for wheel in self.wheels))

    def save(self, folder: Path) -> None:
        write_text(folder / LOCK_NAME, self.text)
        for wheel in self.wheels:
            with replacing(folder / wheel.name) as draft:
                shutil.copyfile(wheel, draft)


def read_lock(file: Path) -> Lock:
    text = file.read_text(encoding="utf-8-sig")
    return Lock(text, tuple(file.parent / line for line in text.splitlines() if line.startswith("./")))


def resolve(subject: Subject) -> Lock:
    """Packages that the subject does not name keep their locked versions where that resolves."""
    if subject.lock:
        return read_lock(subject.path(subject.lock))
    store = store_of(subject)
    locked = read_lock(store.lock).text if store.lock.exists() else None
    asked = {name: _requirement(subject, name, version) for name, version in subject.packages.items()}
    if locked is not None and set(asked.values()) <= set(locked.splitlines()):
        return Lock(locked)
    if not asked and not store.packages:
        return Lock("")

    wheels = tuple(wanted for wanted in asked.values() if isinstance(wanted, Path))
    lines = [f"./{wanted.name}" if isinstance(wanted, Path) else wanted for wanted in asked.values()]
    for needed in map(Requirement, store.packages):
        if locked is not None or canonicalize_name(needed.name) in asked:
            needed.specifier = type(needed.specifier)()  # its extras stay
        lines.append(str(needed))
    return _compile(Lock("\n".join(lines), wheels), locked or "")


def newest(requirement: str) -> str:
    """The newest release that satisfies `requirement` and installs on this Python."""
    with scratch_folder() as folder:
        (folder / "asked.in").write_text(requirement)
        refresh = ("--upgrade-package", Requirement(requirement).name, "--prerelease=disallow")
        uv(*COMPILE, "--no-deps", *refresh, "asked.in", "-o", "out", cwd=folder, failure="no such release")
        return (folder / "out").read_text().strip().partition("==")[2]


def _requirement(subject: Subject, name: str, version: str) -> str | Path:
    if is_local(version):
        return _wheel(subject.path(version))
    if version == "latest" or is_range(version):
        version = newest(name + version.removeprefix("latest"))
    return f"{name}=={version}"


def _wheel(source: Path) -> Path:
    if not source.is_dir():
        return source
    built = cache() / "wheels" / source_hash(source)[:24]
    if not any(built.glob("[!.]*.whl")):
        with scratch_folder() as folder:
            # Through a source distribution, so that a stale build/ folder cannot reach the wheel.
            uv(
                "build",
                "--python",
                sys.executable,
                "-o",
                folder,
                source,
                cwd=folder,
                failure="it does not build",
            )
            built.mkdir(parents=True, exist_ok=True)
            for wheel in folder.glob("*.whl"):
                with replacing(built / wheel.name) as draft:
                    shutil.copyfile(wheel, draft)
    return next(built.glob("[!.]*.whl"))


def _compile(asked: Lock, preferred: str) -> Lock:
    """Remembered, so that the same request gives the same lock again, offline too."""
    remembered = cache() / "locks" / sha256(asked.key, preferred, sys.version, sys.platform)[:24]
    if not remembered.exists():
        with scratch_folder() as folder:
            asked.save(folder)
            resolved = folder / "resolved.txt"
            resolved.write_text(preferred)  # uv keeps the versions in its output file where it can
            uv(
                *COMPILE,
                LOCK_NAME,
                "-o",
                resolved.name,
                cwd=folder,
                failure="these packages cannot be installed",
            )
            remembered.parent.mkdir(parents=True, exist_ok=True)
            write_text(remembered, resolved.read_text())
    return Lock(remembered.read_text(), asked.wheels)
