"""From what a subject asks for to a full lock."""

import re
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from amibench.model import Subject
from amibench.model.catalog import is_local, is_range, store_of
from amibench.model.document import read_text
from amibench.model.errors import BadInput, Unavailable
from amibench.model.files import replacing, sha256, write_text
from amibench.runtime.environments import cached
from amibench.runtime.environments.uv import uv
from amibench.runtime.environments.wheels import Wheel, build_wheel, read_wheel
from amibench.runtime.workers.kept import scratch_folder

LOCK_NAME = "requirements.lock"
MOST_BYTES = 16 << 20  # a lock with hashes is long
UNINSTALLABLE = "these packages cannot be installed"
# Whatever the user's uv.toml says, a lock is bare pins, and names no index.
COMPILE = (
    *("pip", "compile", "--python", sys.executable, "--resolution=highest", "--no-header", "--no-annotate"),
    *("--no-generate-hashes", "--no-emit-index-url", "--no-emit-find-links", "--no-emit-index-annotation"),
)


class Lock(NamedTuple):
    text: str
    wheels: tuple[Wheel, ...] = ()  # local ones, which the text names as ./file.whl

    @property
    def key(self) -> str:
        return sha256(self.text, *(wheel.key for wheel in self.wheels))

    @property
    def pins(self) -> list[tuple[str, str]]:
        """Package and version. A lock for several systems can hold a package more than once."""
        found = re.findall(r"^([\w.-]+)(?:\[.*?\])? *== *([^\s;]+)", self.text, re.MULTILINE)
        listed = [(str(canonicalize_name(name)), version) for name, version in found]
        return listed + [(wheel.package, wheel.version) for wheel in self.wheels]

    def save(self, folder: Path) -> None:
        write_text(folder / LOCK_NAME, self.text)
        for wheel in self.wheels:
            with replacing(folder / wheel.name) as draft:
                draft.write_bytes(wheel.data)


def read_lock(file: Path) -> Lock:
    try:
        text = read_text(file, MOST_BYTES)
    except BadInput:
        raise Unavailable(f"the lock {file.name} is not a readable text file") from None
    return Lock(text, tuple(read_wheel(file.parent / name) for name in _wheels_named(text)))


def resolve(subject: Subject) -> Lock:
    lock = read_lock(subject.path(subject.lock)) if subject.lock else _resolved(subject)
    # A result must never carry the label of one release and the verdicts of another.
    for name, asked in subject.packages.items():
        if subject.lock and is_local(asked):
            raise Unavailable(f"`lock` leaves no room for the local {name}; drop one of the two")
        if asked != "latest" and not is_local(asked):
            wanted = SpecifierSet(asked if is_range(asked) else f"=={asked}", prereleases=True)
            held = [version for package, version in lock.pins if package == name]
            if not any(version in wanted for version in held):
                raise Unavailable(
                    f"{name}{wanted} is asked for, but the lock has {', '.join(held) or 'none'}"
                )
    return lock


def newest(requirement: str) -> str:
    """The newest release that satisfies `requirement` and installs on this Python."""
    options = ("--no-deps", "--upgrade-package", Requirement(requirement).name, "--prerelease=disallow")
    return solve(Lock(requirement), "", *options, failure="no release found").pins[0][1]


def _resolved(subject: Subject) -> Lock:
    """Packages that the subject does not name keep their locked versions where that resolves."""
    store = store_of(subject)
    locked = read_lock(store.lock) if store.lock.exists() else None
    asked = {name: _requirement(subject, name, version) for name, version in subject.packages.items()}
    if locked and set(asked.values()) <= set(locked.text.splitlines()):
        return locked
    if not asked and not store.packages:
        return Lock("")

    wanted = {wheel.package: wheel for wheel in locked.wheels} if locked else {}
    chosen = {**wanted, **asked}.values()
    lines = [f"./{item.name}" if isinstance(item, Wheel) else item for item in chosen]
    for needed in map(Requirement, store.packages):
        name = canonicalize_name(needed.name)
        pinned = any(part.operator == "==" for part in needed.specifier)
        if name in asked or (locked and pinned and name not in map(canonicalize_name, store.held)):
            needed.specifier = SpecifierSet()  # its extras stay
        lines.append(str(needed))
    wheels = tuple(item for item in chosen if isinstance(item, Wheel))
    preferred = re.sub(r"(?m)^\./.*$", "", locked.text) if locked else ""
    return compiled(Lock("\n".join(lines), wheels), preferred)


def _requirement(subject: Subject, name: str, version: str) -> str | Wheel:
    if is_local(version):
        source = subject.path(version)
        wheel = build_wheel(source) if source.is_dir() else read_wheel(source)
        if wheel.package != name:
            raise Unavailable(f"{source.name!r} holds the package {wheel.package}, not {name}")
        return wheel
    if version == "latest" or is_range(version):
        version = newest(name + version.removeprefix("latest"))
    return f"{name}=={version}"


def compiled(asked: Lock, preferred: str) -> Lock:
    """Remembered, so that the same request gives the same lock again, offline too."""
    remembered = cached("locks") / sha256(asked.key, preferred, sys.version, sys.platform)[:24]
    if not remembered.exists():
        write_text(remembered, solve(asked, preferred).text)
    return Lock(remembered.read_text(encoding="utf-8"), asked.wheels)


def solve(asked: Lock, preferred: str, *options: str, failure: str = UNINSTALLABLE) -> Lock:
    with scratch_folder() as folder:
        asked.save(folder)
        write_text(
            folder / "resolved.txt", preferred
        )  # uv keeps the versions in its output file where it can
        uv(*COMPILE, *options, LOCK_NAME, "-o", "resolved.txt", cwd=folder, failure=failure)
        return read_lock(folder / "resolved.txt")


def _wheels_named(text: str) -> list[str]:
    """Any other local file would put a path in the lock, and could change unseen by the cache."""
    names = []
    for line in map(str.strip, text.splitlines()):
        if wheel := re.fullmatch(r"\./([^/\s]+\.whl)( *[;#].*)?", line):
            names.append(unquote(wheel[1]))
        elif re.match(r"[./~]|-[erc]|--(editable|requirement|constraint)|[^#]*(file:|@ *[./])", line):
            name = re.split(r"[/\\]", line.rstrip("/"))[-1]
            raise Unavailable(f"the lock points at the local {name!r}; name that under `packages:` instead")
    return names
