"""One entry under `subjects:`, multiplied out."""

import itertools
import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from amibench.model import VARIANTS, Subject, passed, values
from amibench.model.catalog import MOST_SUBJECTS, bundled_stores, is_path, is_range, store_of
from amibench.model.document import Node
from amibench.model.errors import choose
from amibench.model.findings import Gain
from amibench.model.store_file import HEADS, ROLES, Option, Store
from amibench.sweep.params.graphs import read_graph
from amibench.sweep.params.packages import packages_of

LONGEST_NAME = 300
KEYS = (
    "store",
    "name",
    "packages",
    "lock",
    "python",
    "env",
    "tamper",
    "head",
    "role",
    "gaps",
    "against",
    "own_edits",
    "keyed",
)
Met = dict[str, list[str]]  # the values that a params file has given to each variable so far


def subjects_of(entry: Node, base: Path, met: Met) -> Iterator[Subject]:
    if entry.text is not None and ":" not in entry.text:  # a bare store name
        entry = Node(entry.place, pairs=[(Node(entry.place, text="store"), entry)])
    named = [value for key, value in entry.pairs or [] if (key.text or "").casefold() == "store"]
    if not named:
        options = {option for store in bundled_stores().values() for option in store.options}
        values.mapping(entry, "key", [*KEYS, *sorted(options)])  # names a misspelt `store`
        raise entry.refuse("this subject has no `store`")
    stores = [named_store(node, base) for node in values.listed(named[0], "store")]
    for store in stores:
        yield from _subjects_in(store, entry, base, met, among_stores=len(stores) > 1)


def _subjects_in(store: Store, entry: Node, base: Path, met: Met, *, among_stores: bool) -> Iterator[Subject]:
    if taken := store.options.keys() & {*KEYS, "strict", "search"}:
        raise entry.refuse(
            f"{store.name} has an option named {min(taken)!r}, which is a key of params files;"
            " rename the option in its store.toml"
        )
    given = values.mapping(entry, "option", [*KEYS, *store.options])
    for typed, value in entry.pairs or []:  # else the stock saver or graph would pass for the user's
        if typed.place and value.empty and re.fullmatch(r"(?i)(store.)?factory|graph", typed.text or ""):
            raise typed.refuse(f"{typed.text} is empty; give it file.py:function, or leave the key out")
    name = values.text(given["name"], "name") if "name" in given else None
    if name and len(name) > LONGEST_NAME:
        raise given["name"].refuse(f"name is longer than the limit of {LONGEST_NAME} characters")
    lock = _path(given["lock"], "lock", base) if "lock" in given else None
    options = {
        key: _choices(given[key], key, option, base) for key, option in store.options.items() if key in given
    }
    packages = packages_of(given["packages"], base) if "packages" in given else {}
    env = _environment(given["env"]) if "env" in given else {}
    own = _own_edits(given["own_edits"], base) if "own_edits" in given else {}
    further = values.read(
        given,
        {
            "tamper": _tamper,
            "head": partial(values.one_of, valid=HEADS),
            "role": partial(values.one_of, valid=ROLES),
            "gaps": partial(_gaps, own=own),
            "own_edits": lambda *_: tuple(own.values()),
            "python": partial(_path, base=base),
            "against": values.text,
            "keyed": values.boolean,
        },
    )
    if lock and "python" in further:
        raise given["python"].refuse(
            "`python` names an environment and `lock` builds one; keep one of the two"
        )
    if math.prod(map(len, [*options.values(), *packages.values(), *env.values()])) > MOST_SUBJECTS:
        raise entry.refuse(f"its lists multiply to more than the limit of {MOST_SUBJECTS} subjects")

    for chosen, versions, variables in itertools.product(*map(_combinations, (options, packages, env))):
        filled = {**store.defaults, **chosen}
        for key in chosen:
            _check_company(given[key], key, store, filled)
        # To a name, only what varies is added.
        varying = {key: value for key, value in chosen.items() if len(options[key]) > 1}
        words = (
            [name, *[store.name] * among_stores, *_words(store, varying)] if name else [label(store, filled)]
        )
        words += [_variable(key, at, met) for key, at in variables.items() if not name or len(env[key]) > 1]
        words += [
            _pin(key, at)
            for key, at in versions.items()
            if not name or len(packages[key]) > 1 or is_range(at)
        ]
        yield Subject(
            store.name, filled, " ".join(words), name, versions, lock, str(base), variables, **further
        )


def label(store: Store, options: dict[str, Any]) -> str:
    """The store, its headline options, and the others where they are not at their defaults."""
    chosen = {key: value for key, value in options.items() if value != store.options[key].default}
    implied = {
        other for key in chosen for other, needed in store.options[key].requires.items() if needed is not True
    }
    headline = {key for key, option in store.options.items() if option.headline and key not in implied}
    shown = {
        key: options[key] for key in store.options if key in options and (key in chosen or key in headline)
    }
    return " ".join([store.name, *_words(store, shown)])


def _words(store: Store, options: dict[str, Any]) -> list[str]:
    return [str(value) if store.options[key].headline else f"{key}={value}" for key, value in options.items()]


def _variable(name: str, value: str, met: Met) -> str:
    """Labels go into logs and folder names, so a value is told by its number: NAME, NAME#2."""
    if value not in met.setdefault(name, []):
        met[name].append(value)
    return f"{name}#{met[name].index(value) + 1}".removesuffix("#1")


def _pin(package: str, version: str) -> str:
    return f"{package}{version}" if is_range(version) else f"{package}=={version}"


def _combinations(lists: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(lists, picked, strict=True)) for picked in itertools.product(*lists.values())]


def named_store(node: Node, base: Path) -> Store:
    typed = values.text(node, "store")
    with node.blamed():
        typed = values.existing(typed, base) if is_path(typed) else typed
        return store_of(Subject(typed, {}, typed, base=str(base)))


def _check_company(node: Node, key: str, store: Store, options: dict[str, Any]) -> None:
    if options[key] != store.options[key].default:
        for other, needed in store.options[key].requires.items():
            if needed is True and other not in options:
                raise node.refuse(f"`{key}` needs `{other}` too")
            if needed is not True and options.get(other) != needed:
                raise node.refuse(
                    f"`{key}: {options[key]}` cannot be used with `{other}: {options.get(other)}`"
                )


def _choices(node: Node, key: str, option: Option, base: Path) -> list[Any]:
    if option.type == "function":
        return [_function(item, key, base) for item in values.listed(node, key)]
    if option.type == "graph":
        return [read_graph(item, key, base) for item in values.listed(node, key)]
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


def _environment(node: Node) -> dict[str, list[str]]:
    variables = {}
    for name, (key, value) in values.named(node, "env", "NAME: value").items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise key.refuse(f"{name!r} is not the name of an environment variable")
        if name == "HOME":
            raise key.refuse("HOME is the subject's private folder; another value can name it as {home}")
        variables[name] = [
            "" if item.empty or item.text == "" else values.text(item, name)
            for item in values.listed(value, name)
        ]
        with value.blamed():
            passed.secrets_in(variables[name])
    return variables


def _tamper(node: Node, what: str) -> dict[str, str]:
    changes = {}
    for old, (key, value) in values.named(node, what, "old text: new text").items():
        changes[old] = values.text(value, f"the tamper of {old!r}")
        if changes[old] == old:
            raise key.refuse(f"tamper must change {old!r} to another text")
    if not changes:
        raise node.refuse("tamper names no text to change")
    return changes


def _own_edits(node: Node, base: Path) -> dict[str, str]:
    """By the function's name, which results and `gaps` know it by."""
    ours = {name.casefold() for name in (*VARIANTS, *Gain, *itertools.chain(*VARIANTS.values()))}
    found: dict[str, str] = {}
    for item in [] if node.items == [] else values.listed(node, "own_edits"):
        typed = _function(item, "own_edits", base)
        name = typed.rpartition(":")[2]
        if name in found or name.casefold() in ours:
            raise item.refuse(f"another edit, a variant or a gain is named {name!r}; rename the function")
        found[name] = typed
    return found


def _gaps(node: Node, what: str, own: dict[str, str]) -> tuple[str, ...]:
    """Each is an edit, an edit and a variant, an edit of one's own, or a gain of the search."""
    gaps = []
    for item in [] if node.items == [] else values.listed(node, what):
        with item.blamed():
            for typed in filter(str.strip, re.split("[,;]", values.text(item, "a gap"))):
                name, *variant = typed.split(maxsplit=1)
                edit = name if name in own else choose("edit", name, [*VARIANTS, *own, *map(str, Gain)])
                variant = [choose(f"variant of {edit}", v, VARIANTS.get(edit, ())) for v in variant]
                gaps.append(" ".join([edit, *variant]))
    return tuple(dict.fromkeys(gaps))
