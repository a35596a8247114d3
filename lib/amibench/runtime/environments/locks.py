"""Resolving the packages that a subject asks for to a lock, which pins every dependency."""

import re
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from amibench.model import Subject
from amibench.model.catalog import Store, is_local, is_range, store_of
from amibench.model.document import read_text
from amibench.model.errors import BadInput, Unavailable
from amibench.model.files import replacing, sha256, write_text
from amibench.runtime.environments import cached
from amibench.runtime.environments.application import Existing, check_python, existing, exported
from amibench.runtime.environments.uv import uv
from amibench.runtime.environments.wheels import Wheel, wheel_of
from amibench.runtime.kept import scratch_folder

LOCK_NAME, UV_LOCK = "requirements.lock", "uv.lock"
MOST_BYTES = 16 << 20  # a lock with hashes is long
UNINSTALLABLE = "these packages cannot be installed"
# Whatever the user's uv.toml says, a lock is bare pins, and names no index.
COMPILE = (
    *("pip", "compile", "--python", sys.executable, "--resolution=highest", "--no-header", "--no-annotate"),
    *("--no-generate-hashes", "--no-emit-index-url", "--no-emit-find-links", "--no-emit-index-annotation"),
)
# A line that names a file or a folder, perhaps with extras, a marker, hashes and a comment.
LOCAL = re.compile(
    r"""(?mx) ^[ \t]* (?:(?:-e|--editable)[ =]*)? (?:[\w.-]+(?:\[.*?\])?\ *@\ *)?
    (?P<path>(?:[./~]|file:).*?) (?:\[[^]]*\])? (?P<marker>\ *;.*?)?
    (?:[\s\\]+--hash\S+)* (?:[ \t]+\#.*)? [ \t\r]*$"""
)


class Lock(NamedTuple):
    """A list of requirements, with the local wheels that it names."""

    text: str
    wheels: tuple[Wheel, ...] = ()  # local ones, which the text names as ./file.whl
    existing: Existing | None = None  # the environment that the text describes, where none is to be built

    @property
    def key(self) -> str:
        """Return a hash of the requirements and of the wheels' contents."""
        return sha256(self.text, *(wheel.key for wheel in self.wheels))

    @property
    def pins(self) -> list[tuple[str, str]]:
        """Return each package with its version. A lock for several systems can list a package twice."""
        found = re.findall(r"^([\w.-]+)(?:\[.*?\])? *== *([^\s;]+)", self.text, re.MULTILINE)
        listed = [(str(canonicalize_name(name)), version) for name, version in found]
        return [*listed, *self.local.items()]

    @property
    def local(self) -> dict[str, str]:
        """Return the versions of the packages that came from no index."""
        return self.existing.local if self.existing else {one.package: one.version for one in self.wheels}

    def save(self, folder: Path) -> None:
        """Write the requirements and the wheels into a folder."""
        write_text(folder / LOCK_NAME, self.text)
        for wheel in self.wheels:
            with replacing(folder / wheel.name) as draft:
                draft.write_bytes(wheel.data)


def read_lock(file: Path) -> Lock:
    """Read a uv.lock or a list of requirements.

    Each local package becomes a wheel, since a path would tie the lock to this machine and hide a change.
    """
    wheels: dict[str, Wheel] = {}

    def replace_with_wheel(line: re.Match[str]) -> str:
        """Build or read the package that a line names, and return the line that names its wheel."""
        path = file.parent / Path(re.sub(r"^file:(//)?", "", line["path"])).expanduser()
        wheel = wheel_of((path if path.exists() else Path(unquote(str(path)))).resolve())
        wheels[wheel.name] = wheel
        named = f"./{wheel.name}"
        return line[0] if line[0] in (named, quote(named)) else named + (line["marker"] or "")

    try:
        text = exported(file) if file.name == UV_LOCK else read_text(file, MOST_BYTES)
    except BadInput:
        raise Unavailable(f"the lock {file.name} is not a readable text file") from None
    if re.search(r"(?m)^\s*(-[rc]|--requirement|--constraint)", text):
        raise Unavailable(f"the lock {file.name} includes another file; `uv pip compile` makes one of both")
    if re.search(r"(?m)^\[\[packages?\]\]", text):
        raise Unavailable(f"the lock {file.name} is neither {UV_LOCK} nor a list of requirements; export it")
    text = LOCAL.sub(replace_with_wheel, text)
    if re.search(r"(?m)^[^#\n]*file:|^\s*(-e|--editable)", text):
        raise Unavailable(f"the lock {file.name} points at a local place; write each package as ./its/path")
    return Lock(text, tuple(wheels.values()))


def resolve(subject: Subject) -> Lock:
    """Return a subject's lock. Raise Unavailable if it does not have the versions that were asked for."""
    store, key = store_of(subject), "python" if subject.python else "lock"
    if subject.python:
        found = existing(subject.interpreter)
        lines = [f"{name}=={at}\n" for name, at in sorted(found.released.items())]
        lines += [f"# {name} {at} came from no index\n" for name, at in sorted(found.local.items())]
        lock = Lock("".join(lines), existing=found)
    else:
        lock = read_lock(subject.path(subject.lock)) if subject.lock else _resolve_packages(subject, store)
        pins = {"==".join(pin) for pin in lock.pins}
        for release, bound in store.needs_python.items():
            if release in pins:
                check_python(bound, release)
    holder = "the environment" if subject.python else "the lock"
    if subject.python or Path(subject.lock or "").name == UV_LOCK:
        main = canonicalize_name(store.main_package or "")
        if main and main not in (*lock.local, *re.findall(r"(?m)^[\w-]+", lock.text)):
            raise Unavailable(f"{holder} lacks {main}, which this store needs; add it to the application")
    # A result must never carry the label of one release and the verdicts of another.
    for name, asked in subject.packages.items():
        if (subject.lock or subject.python) and is_local(asked):
            raise Unavailable(f"`{key}` leaves no room for the local {name}; drop one of the two")
        if asked != "latest" and not is_local(asked):
            wanted = SpecifierSet(asked if is_range(asked) else f"=={asked}", prereleases=True)
            held = [version for package, version in lock.pins if package == name]
            if not any(version in wanted for version in held):
                raise Unavailable(
                    f"{name}{wanted} is asked for, but {holder} has {', '.join(held) or 'none'};"
                    " change `packages` to match, or leave it out"
                )
    return lock


def newest(requirement: str) -> str:
    """Return the newest release that satisfies `requirement` and installs on this Python."""
    options = ("--no-deps", "--upgrade-package", Requirement(requirement).name, "--prerelease=disallow")
    return solve(Lock(requirement), "", *options, failure="no release found").pins[0][1]


def _resolve_packages(subject: Subject, store: Store) -> Lock:
    """Resolve a subject's packages. Those that it does not name keep their locked versions if they can."""
    locked = read_lock(store.lock) if store.lock.exists() else None
    asked = {name: _pin_package(subject, name, version) for name, version in subject.packages.items()}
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


def _pin_package(subject: Subject, name: str, version: str) -> str | Wheel:
    """Return the wheel of a local package, or else a requirement for one exact release."""
    if is_local(version):
        source = subject.path(version)
        wheel = wheel_of(source)
        if wheel.package != name:
            raise Unavailable(f"{source.name!r} holds the package {wheel.package}, not {name}")
        return wheel
    if version == "latest" or is_range(version):
        version = newest(name + version.removeprefix("latest"))
    return f"{name}=={version}"


def compiled(asked: Lock, preferred: str) -> Lock:
    """Resolve requirements, and cache the lock so that the same request gives it again, even offline."""
    remembered = cached("locks") / sha256(asked.key, preferred, sys.version, sys.platform)[:24]
    if not remembered.exists():
        write_text(remembered, solve(asked, preferred).text)
    return Lock(remembered.read_text(encoding="utf-8"), asked.wheels)


def solve(asked: Lock, preferred: str, *options: str, failure: str = UNINSTALLABLE) -> Lock:
    """Have uv resolve requirements, keeping the `preferred` versions where it can."""
    with scratch_folder() as folder:
        asked.save(folder)
        # uv prefers the versions that its output file already has.
        write_text(folder / "resolved.txt", preferred)
        uv(*COMPILE, *options, LOCK_NAME, "-o", "resolved.txt", cwd=folder, failure=failure)
        return read_lock(folder / "resolved.txt")
