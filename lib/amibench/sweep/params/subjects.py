"""Reading one entry under `subjects:`. Each combination of its lists becomes a subject."""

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
    """Yield the subjects of one entry, for each store that it names."""
    if entry.text is not None and ":" not in entry.text:  # a bare store name
        entry = Node(entry.place, pairs=[(Node(entry.place, text="store"), entry)])
    named = [value for key, value in entry.pairs or [] if (key.text or "").casefold() == "store"]
    if not named:
        options = {option for store in bundled_stores().values() for option in store.options}
        values.mapping(entry, "key", [*KEYS, *sorted(options)])  # raises with a hint if `store` is misspelt
        raise entry.refuse("this subject has no `store`")
    stores = [named_store(node, base) for node in values.listed(named[0], "store")]
    for store in stores:
        yield from _expand_entry(store, entry, base, met, among_stores=len(stores) > 1)


def _expand_entry(
    store: Store, entry: Node, base: Path, met: Met, *, among_stores: bool
) -> Iterator[Subject]:
    """Yield an entry's subjects for one store. `among_stores` says that the entry names others too."""
    if taken := store.options.keys() & {*KEYS, "strict", "search"}:
        raise entry.refuse(
            f"{store.name} has an option named {min(taken)!r}, which is a key of params files;"
            " rename the option in its store.toml"
        )
    given = values.mapping(entry, "option", [*KEYS, *store.options])
    # An empty key is refused here, or the stock saver or graph would pass for the user's.
    for typed, value in entry.pairs or []:
        if typed.place and value.empty and re.fullmatch(r"(?i)(store.)?factory|graph", typed.text or ""):
            raise typed.refuse(f"{typed.text} is empty; give it file.py:function, or leave the key out")
    name = values.text(given["name"], "name") if "name" in given else None
    if name and len(name) > LONGEST_NAME:
        raise given["name"].refuse(f"name is longer than the limit of {LONGEST_NAME} characters")
    lock = _read_path(given["lock"], "lock", base) if "lock" in given else None
    options = {
        key: _read_choices(given[key], key, option, base)
        for key, option in store.options.items()
        if key in given
    }
    packages = packages_of(given["packages"], base) if "packages" in given else {}
    env = _read_environment(given["env"]) if "env" in given else {}
    own = _read_own_edits(given["own_edits"], base) if "own_edits" in given else {}
    further = values.read(
        given,
        {
            "tamper": _read_tamper,
            "head": partial(values.one_of, valid=HEADS),
            "role": partial(values.one_of, valid=ROLES),
            "gaps": partial(_read_gaps, own=own),
            "own_edits": lambda *_: tuple(own.values()),
            "python": partial(_read_path, base=base),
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

    for chosen, versions, variables in itertools.product(*map(_combine, (options, packages, env))):
        filled = {**store.defaults, **chosen}
        for key in chosen:
            _check_required_options(given[key], key, store, filled)
        # A subject with a `name` is labelled with that name, and with only what varies within the entry.
        if name:
            words = [name, store.name] if among_stores else [name]
            words += _label_options(store, {key: at for key, at in chosen.items() if len(options[key]) > 1})
        else:
            words = [label(store, filled)]
        words += [
            _label_variable(key, at, met) for key, at in variables.items() if not name or len(env[key]) > 1
        ]
        words += [
            _label_package(key, at)
            for key, at in versions.items()
            if not name or len(packages[key]) > 1 or is_range(at)
        ]
        yield Subject(
            store.name, filled, " ".join(words), name, versions, lock, str(base), variables, **further
        )


def label(store: Store, options: dict[str, Any]) -> str:
    """Return a label: the store, its headline options, and any others that are not at their defaults."""
    chosen = {key: value for key, value in options.items() if value != store.options[key].default}
    implied: set[str] = set()  # an option whose value follows from a chosen one need not be named
    for key in chosen:
        implied.update(other for other, needed in store.options[key].requires.items() if needed is not True)
    headline = {key for key, option in store.options.items() if option.headline and key not in implied}
    shown = {
        key: options[key] for key in store.options if key in options and (key in chosen or key in headline)
    }
    return " ".join([store.name, *_label_options(store, shown)])


def _label_options(store: Store, options: dict[str, Any]) -> list[str]:
    """Return a label's word for each option: a headline option's value, or else `key=value`."""
    return [str(value) if store.options[key].headline else f"{key}={value}" for key, value in options.items()]


def _label_variable(name: str, value: str, met: Met) -> str:
    """Return a label's word for a variable: NAME for its first value, NAME#2 for its second.

    The value itself is left out, because labels go into logs and folder names.
    """
    if value not in met.setdefault(name, []):
        met[name].append(value)
    return f"{name}#{met[name].index(value) + 1}".removesuffix("#1")


def _label_package(package: str, version: str) -> str:
    """Return a label's word for a package: its name with its version or range."""
    return f"{package}{version}" if is_range(version) else f"{package}=={version}"


def _combine(lists: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Return every way to pick one value from each list."""
    return [dict(zip(lists, picked, strict=True)) for picked in itertools.product(*lists.values())]


def named_store(node: Node, base: Path) -> Store:
    """Read a value of `store`, and return the store that it names."""
    typed = values.text(node, "store")
    with node.blamed():
        typed = values.existing(typed, base) if is_path(typed) else typed
        return store_of(Subject(typed, {}, typed, base=str(base)))


def _check_required_options(node: Node, key: str, store: Store, options: dict[str, Any]) -> None:
    """Refuse an option that is set while the options that it requires are not."""
    if options[key] != store.options[key].default:
        for other, needed in store.options[key].requires.items():
            if needed is True and other not in options:
                raise node.refuse(f"`{key}` needs `{other}` too")
            if needed is not True and options.get(other) != needed:
                raise node.refuse(
                    f"`{key}: {options[key]}` cannot be used with `{other}: {options.get(other)}`"
                )


def _read_choices(node: Node, key: str, option: Option, base: Path) -> list[Any]:
    """Read the list of values that an option is given."""
    if option.type == "function":
        return [_read_function(item, key, base) for item in values.listed(node, key)]
    if option.type == "graph":
        return [read_graph(item, key, base) for item in values.listed(node, key)]
    if option.type == "integer":
        return [values.integer(item, key, option.min, option.max) for item in values.listed(node, key)]
    return [values.one_of(item, key, option.choices) for item in values.listed(node, key, commas=True)]


def _read_function(node: Node, key: str, base: Path) -> str:
    """Read a `file.py:function`, whose file must exist."""
    file, _, name = (part.strip() for part in values.text(node, key).rpartition(":"))
    if not file.endswith(".py") or not name.isidentifier():
        raise node.refuse(f"{key} takes the form file.py:function")
    with node.blamed():
        return f"{values.existing(file, base)}:{name}"


def _read_path(node: Node, key: str, base: Path) -> str:
    """Read a path, which must exist."""
    with node.blamed():
        return values.existing(values.text(node, key), base)


def _read_environment(node: Node) -> dict[str, list[str]]:
    """Read `env` into the list of values for each variable."""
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


def _read_tamper(node: Node, what: str) -> dict[str, str]:
    """Read `tamper`, which maps each old text to a new one."""
    changes = {}
    for old, (key, value) in values.named(node, what, "old text: new text").items():
        changes[old] = values.text(value, f"the tamper of {old!r}")
        if changes[old] == old:
            raise key.refuse(f"tamper must change {old!r} to another text")
    if not changes:
        raise node.refuse("tamper names no text to change")
    return changes


def _read_own_edits(node: Node, base: Path) -> dict[str, str]:
    """Read `own_edits` into a mapping from each function's name, which results and `gaps` use."""
    ours = {name.casefold() for name in (*VARIANTS, *Gain, *itertools.chain(*VARIANTS.values()))}
    found: dict[str, str] = {}
    if node.items == []:
        return found
    for item in values.listed(node, "own_edits"):
        typed = _read_function(item, "own_edits", base)
        name = typed.rpartition(":")[2]
        if name in found or name.casefold() in ours:
            raise item.refuse(f"another edit, a variant or a gain is named {name!r}; rename the function")
        found[name] = typed
    return found


def _read_gaps(node: Node, what: str, own: dict[str, str]) -> tuple[str, ...]:
    """Read `gaps`. Each is an edit, an edit and a variant, a user's own edit, or a gain of the search."""
    if node.items == []:
        return ()
    gaps = []
    for item in values.listed(node, what):
        with item.blamed():
            for typed in filter(str.strip, re.split("[,;]", values.text(item, "a gap"))):
                name, *variant = typed.split(maxsplit=1)
                edit = name if name in own else choose("edit", name, [*VARIANTS, *own, *map(str, Gain)])
                variant = [choose(f"variant of {edit}", v, VARIANTS.get(edit, ())) for v in variant]
                gaps.append(" ".join([edit, *variant]))
    return tuple(dict.fromkeys(gaps))
