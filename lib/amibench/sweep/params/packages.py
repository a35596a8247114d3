"""A subject's `packages`: for each, the versions that are asked for."""

import re
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidName, InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from amibench.model import values
from amibench.model.catalog import is_local
from amibench.model.document import Node
from amibench.model.errors import BadInput


def packages_of(node: Node, base: Path) -> dict[str, list[str]]:
    """Read `packages`, a mapping or a list, into the versions that are asked for of each package."""
    packages: dict[str, list[str]] = {}
    pairs = node.pairs if node.pairs is not None else map(_read_pair, values.listed(node, "packages"))
    for key, versions in pairs:
        try:
            name = canonicalize_name(values.text(key, "a package"), validate=True)
        except InvalidName:
            raise key.refuse(f"{key.text!r} is not a package name; write `name: version`") from None
        if name in packages:
            raise key.refuse(f"the package {name!r} is repeated; keep one, or give it a list")
        packages[name] = [_read_version(item, name, base) for item in values.listed(versions, name)]
    return packages


def _read_pair(item: Node) -> tuple[Node, Node]:
    """Read a package and its version from a list item, written as `name==1` or as `name: 1`."""
    if item.pairs and len(item.pairs) == 1:
        return item.pairs[0]
    name, version = split_requirement(values.text(item, "a package"))
    return Node(item.place, text=name), Node(item.place, text=version)


def split_requirement(typed: str) -> tuple[str, str]:
    """Split `name>=1` into the name and the version. A bare name asks for `latest`."""
    name, *version = re.split(r"\s*(?=[=<>~!])", typed, maxsplit=1)
    return name, version[0] if version else "latest"


def _read_version(node: Node, package: str, base: Path) -> str:
    """Read a version: `latest`, a local path, one release, or a range."""
    typed = values.text(node, package)
    with node.blamed():
        if typed.casefold() == "latest":
            return "latest"
        if is_local(typed):
            return _read_local(values.existing(typed, base), package, base)
        exact = typed.removeprefix("==").strip()
        try:
            Version(exact)
        except InvalidVersion:
            return _read_range(typed)
        return exact.lstrip("vV")


def _read_range(typed: str) -> str:
    """Check a range of versions, and return it without spaces."""
    try:
        SpecifierSet(typed)
    except InvalidSpecifier:
        raise BadInput(f"{typed[:60]!r} is not a version, a range, `latest`, a wheel or a ./folder") from None
    return typed.replace(" ", "")


def _read_local(typed: str, package: str, base: Path) -> str:
    """Check that a path is a project's folder or a wheel of this package, and return it."""
    path = base / Path(typed).expanduser()
    if path.is_dir():
        if not any((path / name).exists() for name in ("pyproject.toml", "setup.py")):
            raise BadInput(f"the folder {typed!r} has no pyproject.toml or setup.py")
        return typed
    try:
        holds = parse_wheel_filename(path.name)[0]
    except InvalidWheelFilename:
        raise BadInput(f"{typed!r} is neither a wheel nor a folder") from None
    if holds != package:
        raise BadInput(f"{typed!r} is a wheel of {holds}, not of {package}")
    return typed
