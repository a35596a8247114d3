"""One entry under `subjects:`, multiplied out."""

import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidName, InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from amibench.model import Subject
from amibench.model.catalog import (
    MOST_SUBJECTS,
    Option,
    Store,
    bundled_stores,
    is_local,
    is_path,
    is_range,
    store_of,
)
from amibench.model.errors import BadInput
from amibench.sweep.params import values
from amibench.sweep.params.document import Node

LONGEST_NAME = 300
KEYS = ("store", "name", "packages", "lock")


def subjects_of(entry: Node, base: Path) -> Iterator[Subject]:
    if entry.text is not None and ":" not in entry.text:  # a bare store name
        entry = Node(entry.place, pairs=[(Node(entry.place, text="store"), entry)])
    named = [value for key, value in entry.pairs or [] if (key.text or "").casefold() == "store"]
    if not named:
        options = {option for store in bundled_stores().values() for option in store.options}
        values.mapping(entry, "key", [*KEYS, *sorted(options)])  # names a misspelt `store`
        raise entry.refuse("this subject has no `store`")
    stores = [_store(node, base) for node in values.listed(named[0], "store")]
    for store in stores:
        yield from _subjects_in(store, entry, base, among_stores=len(stores) > 1)


def _subjects_in(store: Store, entry: Node, base: Path, *, among_stores: bool) -> Iterator[Subject]:
    given = values.mapping(entry, "option", [*KEYS, *store.options])
    name = values.text(given["name"], "name") if "name" in given else None
    if name and len(name) > LONGEST_NAME:
        raise given["name"].refuse(f"name is longer than the limit of {LONGEST_NAME} characters")
    lock = _path(given["lock"], "lock", base) if "lock" in given else None
    options = {
        key: _choices(given[key], key, option, base) for key, option in store.options.items() if key in given
    }
    packages = _packages(given["packages"], base) if "packages" in given else {}
    if math.prod(map(len, [*options.values(), *packages.values()])) > MOST_SUBJECTS:
        raise entry.refuse(f"its lists multiply to more than the limit of {MOST_SUBJECTS} subjects")

    for chosen, versions in itertools.product(_combinations(options), _combinations(packages)):
        filled = {**store.defaults, **chosen}
        for key in chosen:
            _check_company(given[key], key, store, filled)
        if name:  # then only what varies is added to it
            varying = {key: value for key, value in chosen.items() if len(options[key]) > 1}
            words = [name, *[store.name] * among_stores, *_words(store, varying)]
            words += [
                _pin(key, value)
                for key, value in versions.items()
                if len(packages[key]) > 1 or is_range(value)
            ]
        else:
            words = [label(store, filled), *(_pin(key, value) for key, value in versions.items())]
        yield Subject(store.name, filled, " ".join(words), name, versions, lock, str(base))


def label(store: Store, options: dict[str, Any]) -> str:
    """The store, its headline options, and the others where they are not at their defaults."""
    chosen = {key: value for key, value in options.items() if value != store.options[key].default}
    implied = {other for key in chosen for other in store.options[key].requires}
    headline = {key for key, option in store.options.items() if option.headline and key not in implied}
    shown = {
        key: options[key] for key in store.options if key in options and (key in chosen or key in headline)
    }
    return " ".join([store.name, *_words(store, shown)])


def _words(store: Store, options: dict[str, Any]) -> list[str]:
    return [str(value) if store.options[key].headline else f"{key}={value}" for key, value in options.items()]


def _pin(package: str, version: str) -> str:
    return f"{package}{version}" if is_range(version) else f"{package}=={version}"


def _combinations(lists: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(lists, picked, strict=True)) for picked in itertools.product(*lists.values())]


def _store(node: Node, base: Path) -> Store:
    typed = values.text(node, "store")
    with node.blamed():
        typed = values.existing(typed, base) if is_path(typed) else typed
        return store_of(Subject(typed, {}, typed, base=str(base)))


def _check_company(node: Node, key: str, store: Store, options: dict[str, Any]) -> None:
    if options[key] != store.options[key].default:
        for other, needed in store.options[key].requires.items():
            if options.get(other) != needed:
                raise node.refuse(
                    f"`{key}: {options[key]}` cannot be used with `{other}: {options.get(other)}`"
                )


def _choices(node: Node, key: str, option: Option, base: Path) -> list[Any]:
    if option.type == "function":
        return [_function(item, key, base) for item in values.listed(node, key)]
    if option.type == "integer":
        return [values.integer(item, key, option.min, option.max) for item in values.listed(node, key)]
    return [values.one_of(item, key, option.choices) for item in values.listed(node, key, commas=True)]


def _function(node: Node, key: str, base: Path) -> str:
    file, _, name = (part.strip() for part in values.text(node, key).rpartition(":"))
    if not file.endswith(".py") or not name.isidentifier():
        raise node.refuse(f"{key} takes the form file.py:function")
    with node.blamed():
        return f"{values.existing(file, base)}:{name}"


def _path(node: Node, key: str, base: Path) -> str:
    with node.blamed():
        return values.existing(values.text(node, key), base)


def _packages(node: Node, base: Path) -> dict[str, list[str]]:
    packages: dict[str, list[str]] = {}
    for key, versions in (
        node.pairs if node.pairs is not None else map(_as_pair, values.listed(node, "packages"))
    ):
        try:
            name = canonicalize_name(values.text(key, "a package"), validate=True)
        except InvalidName:
            raise key.refuse(f"{key.text!r} is not a package name; write `name: version`") from None
        if name in packages:
            raise key.refuse(f"the package {name!r} is repeated; keep one, or give it a list")
        packages[name] = [_version(item, name, base) for item in values.listed(versions, name)]
    return packages


def _as_pair(item: Node) -> tuple[Node, Node]:
    """An item of a list, typed as in a requirements file or as `- name: version`."""
    if item.pairs and len(item.pairs) == 1:
        return item.pairs[0]
    name, *version = re.split(r"\s*(?=[=<>~!])", values.text(item, "a package"), maxsplit=1)
    return Node(item.place, text=name), Node(item.place, text=version[0] if version else "latest")


def _version(node: Node, package: str, base: Path) -> str:
    typed = values.text(node, package)
    with node.blamed():
        if typed.casefold() == "latest":
            return "latest"
        if is_local(typed):
            return _local(values.existing(typed, base), package, base)
        exact = typed.removeprefix("==").strip()
        try:
            Version(exact)
        except InvalidVersion:
            return _range(typed)
        return exact.lstrip("vV")


def _range(typed: str) -> str:
    try:
        SpecifierSet(typed)
    except InvalidSpecifier:
        raise BadInput(f"{typed[:60]!r} is not a version, a range, `latest`, a wheel or a ./folder") from None
    return typed.replace(" ", "")


def _local(typed: str, package: str, base: Path) -> str:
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
