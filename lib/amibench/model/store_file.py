"""Reading and checking a store.toml. Its keys are the fields of the classes here."""

import ast
import re
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from amibench.model import values
from amibench.model.document import Node, read_toml
from amibench.model.errors import BadInput
from amibench.model.paths import LOCKS, PACKAGE

HEADS = ("none", "inside", "outside")
_OUTCOMES = {"kept", "way", "words"}  # the keys of a rule that are not conditions on options
ROLES = ("custom", "framework", "product", "ours", "control")  # a control is a reference saver


@dataclass(frozen=True)
class Option:
    """An option that a store offers to params files."""

    help: str = ""
    type: str = "choice"  # or "integer", "function" (file.py:name) or "graph" (see graph_target.py)
    choices: list[str] = field(default_factory=list)
    default: Any = None
    min: int = 0
    max: int = 1_000_000
    headline: bool = False  # named in a subject's label even at its default
    # What other options must be once this one is set. True stands for any value.
    requires: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class LayoutKeys:
    """The table `[layout]`. docs/own-store.md describes each key. A field that no key names is content."""

    table: str = ""
    within: str = ""
    only: dict[str, Any] = field(default_factory=dict)
    separator: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    owner: list[str] = field(default_factory=list)
    identity: list[str] = field(default_factory=list)
    order: str = ""
    link: dict[str, str] = field(default_factory=dict)
    metadata: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)
    head: dict[str, str] = field(default_factory=dict)
    tidy: bool = False
    relabel: dict[str, Any] = field(default_factory=dict)
    # The editor never learns these three. The user gives them to settle a doubt.
    ignore: list[str] = field(default_factory=list)
    plaintext: dict[str, Any] = field(default_factory=dict)
    keyed: bool = False


@dataclass(frozen=True)
class AlarmNote:
    """What a reader should know of the false alarms that `amibench cost` finds. It changes no count."""

    of: list[str] = field(default_factory=list)  # killed, two_writers
    when: dict[str, Any] = field(default_factory=dict)  # the options of the subjects that it is about
    saying: list[str] = field(default_factory=list)  # words that mark the alarms that our driver causes
    ours: str = ""  # how our driver's way of calling the library causes them
    declared: str = ""  # its makers' statement that it supports only one writer


@dataclass(frozen=True)
class Store:
    """A kind of agent memory, as its folder and its store.toml describe it."""

    name: str
    folder: Path
    title: str = ""
    about: str = ""  # what it is, in one sentence
    role: str = "custom"
    protects: str = ""  # what its makers say that it protects
    # Where they declare that something gets through, in rules as for `head`: {key = "none", way = "lost"}.
    # A rule's `words` quote them.
    admits: list[dict[str, Any]] = field(default_factory=list)
    # Rules whose `words` say how a write can vouch for an edit, and what our driver's part in that is.
    on_write: list[dict[str, Any]] = field(default_factory=list)
    false_alarms: list[AlarmNote] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)  # packages that keep their version unless params name them
    # For a release, written "name==version", the versions of Python that it declares.
    needs_python: dict[str, str] = field(default_factory=dict)
    editor_packages: list[str] = field(default_factory=list)  # what editor.py imports; fetched on first use
    server: str | None = None
    # Where its anchor is kept, or rules such as {anchor = "inside", kept = "inside"}. The first rule
    # that fits holds, and false fits an option that is not set.
    head: str | list[dict[str, Any]] | None = None
    env: dict[str, str] = field(default_factory=dict)
    options: dict[str, Option] = field(default_factory=dict)
    configurations: dict[str, dict[str, Any]] = field(default_factory=dict)  # as published claims name them
    layout: dict[str, Any] = field(default_factory=dict)  # corrections to what the learnt editor finds

    @property
    def bundled(self) -> bool:
        """Return True if the store comes with amibench."""
        return self.folder.parent == PACKAGE / "stores"

    @property
    def learnt(self) -> bool:
        """Return True if the layout must be learnt: there is no editor.py, or it gives only `rehash`.

        The file is parsed and not run, because the packages that it imports may not be installed yet.
        """
        if not (file := self.folder / "editor.py").exists():
            return True
        with suppress(SyntaxError, ValueError):
            for node in ast.parse(file.read_bytes()).body:
                if isinstance(node, ast.ClassDef) and node.name == "Editor":
                    bases = {ast.unparse(base).removeprefix("amibench.") for base in node.bases}
                    members = [getattr(one, "name", "") for one in node.body if not isinstance(one, ast.Expr)]
                    return members == ["rehash"] and bases <= {"Editor", "RowEditor"}
            names = compile(file.read_bytes(), file, "exec").co_names
            return "rehash" in names and "Editor" not in names
        return False

    @property
    def main_package(self) -> str | None:
        """Return the first of the store's packages whose name shares the most words with the store's."""
        names = [re.split(r"[^\w.-]", line)[0] for line in self.packages]
        return max(names, key=lambda name: len({*name.split("-")} & {*self.name.split("-")}), default=None)

    @property
    def lock(self) -> Path:
        """Return the path of the file that pins the store's packages."""
        return LOCKS / f"{self.name}.txt" if self.bundled else self.folder / "lock.txt"

    @property
    def defaults(self) -> dict[str, Any]:
        """Return the default of each option that has one."""
        return {name: option.default for name, option in self.options.items() if option.default is not None}

    def head_of(self, options: dict[str, Any]) -> str | None:
        """Return where the store keeps its anchor under these options, or None if store.toml does not say."""
        if not isinstance(self.head, list):
            return self.head
        return next((rule["kept"] for rule in self.rules_for(self.head, options)), None)

    def rules_for(self, rules: list[dict[str, Any]], options: dict[str, Any]) -> list[dict[str, Any]]:
        """Return the rules whose conditions these options meet."""
        chosen = {**self.defaults, **options}
        return [
            rule
            for rule in rules
            if all(chosen.get(option, False) == rule[option] for option in rule.keys() - _OUTCOMES)
        ]

    def functions(self, options: dict[str, Any]) -> dict[str, tuple[str, str]]:
        """Return the file and the name for each option that points at a function or a graph of the user's."""
        named = {}
        for key, value in options.items():
            if self.options[key].type in ("function", "graph"):
                file, name = (value, "") if value.endswith(".json") else value.rsplit(":", 1)
                if file.endswith((".py", ".json")):  # a graph may also lie in an installed module
                    named[key] = file, name
        return named


def read_store(name: str, folder: Path) -> Store:
    """Read the store in a folder. Without a store.toml, every key has its default."""
    file = folder / "store.toml"
    if not file.exists() and (near := list(folder.glob("[Ss][Tt][Oo][Rr][Ee].[Tt][Oo][Mm][Ll]*"))):
        raise BadInput(f"{name.rstrip('/')}/{near[0].name} would not be read; name it store.toml")
    described = _read_keys(file, f"{name.rstrip('/')}/store.toml") if file.exists() else {}
    options = {key: Option(**option) for key, option in described.pop("options", {}).items()}
    return Store(name=name, folder=folder, options=options, **described)


def _read_keys(file: Path, shown: str, within: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Return the checked keys of a store.toml, with the options of the file that it includes.

    `within` lists the files that are including this one, so that a loop can be refused.
    """
    document = read_toml(file, shown)
    described = _read_table(document, shown, _STORE_READERS)
    options = described.setdefault("options", {})
    if include := described.pop("include", None):
        with document.at("include").blamed():
            within, other = (*within, file.resolve()), file.parent / include
            if other.resolve() in within:
                raise BadInput(f"{include} includes itself; `include` names another file, with more options")
            shared = _read_keys(other, f"{shown.rpartition('/')[0]}/{include}", within)["options"]
        options |= {key: option | options.get(key, {}) for key, option in shared.items()}
    for name, option in options.items():
        node = document.at("options").at(name)
        _check_default(node.at("default"), option)
        if file.name == "store.toml":  # an included file has only some options
            for required in option.get("requires", {}):
                values.exactly(node.at("requires"), "option", required, options)
    head = described.get("head", [])
    rules = head if values.fits(head, list[dict[str, Any]]) else [{"kept": head}]
    for rule in rules:
        values.exactly(document.at("head"), "head", rule.get("kept"), HEADS)
        for key in rule.keys() - {"kept"}:
            values.exactly(document.at("head"), "option", key, options)
    return described


def _check_default(node: Node, option: dict[str, Any]) -> None:
    """Refuse an option's default if it is not a value that the option takes."""
    kind = option.get("type", "choice")
    if "default" in option and kind == "choice" and option.get("choices"):
        values.exactly(node, "default", option["default"], option["choices"])
    if "default" in option and kind == "integer":
        values.of_type(replace(node, value=option["default"]), "default", int)


def _read_table(node: Node, what: str, readers: dict[str, values.Reader]) -> dict[str, Any]:
    """Read a TOML table, each key with its own reader. Refuse a key that has none."""
    values.of_type(node, what, dict[str, Any])
    return values.read(values.mapping(node, "key", readers), readers)


def _read_options(node: Node, what: str) -> dict[str, Any]:
    """Read the table `[options]`."""
    names = values.of_type(node, what, dict[str, dict[str, Any]])
    return {name: _read_table(node.at(name), name, _OPTION_READERS) for name in names}


def _read_alarm_notes(node: Node, what: str) -> list[AlarmNote]:
    """Read the list `false_alarms`."""
    return [
        AlarmNote(**_read_table(item, what, _make_readers(AlarmNote))) for item in values.listed(node, what)
    ]


def _read_requirements(node: Node, what: str) -> list[str]:
    """Read a list of requirements, such as "name==1.2"."""
    for line in values.of_type(node, what, list[str]):
        try:
            Requirement(line)
        except InvalidRequirement:
            raise node.refuse(f'{line!r} is not a requirement, such as "name==1.2"') from None
    return node.value


def _read_bounds(node: Node, what: str) -> dict[str, str]:
    """Read `needs_python`, which maps each release to a range of Python versions."""
    bounds = values.of_type(node, what, dict[str, str])
    _read_requirements(replace(node, value=[*bounds, *(f"python{bound}" for bound in bounds.values())]), what)
    return bounds


def _read_names(node: Node, what: str) -> list[str]:
    """Read a list of names. One name stands for a list of one."""
    return [node.value] if isinstance(node.value, str) else values.of_type(node, what, list[str])


def _make_readers(keys: type, *but: str) -> dict[str, values.Reader]:
    """Make a reader for each field of a dataclass, except those named, that checks the field's type."""
    return {key.name: partial(values.of_type, kind=key.type) for key in fields(keys) if key.name not in but}


_OPTION_READERS = _make_readers(Option) | {
    "type": partial(values.one_of, valid=("choice", "integer", "function", "graph"))
}
_LAYOUT_READERS = _make_readers(LayoutKeys) | {
    key.name: _read_names for key in fields(LayoutKeys) if key.type == list[str]
}
_STORE_READERS: dict[str, values.Reader] = _make_readers(Store, "name", "folder") | {
    "role": partial(values.one_of, valid=ROLES),
    "packages": _read_requirements,
    "needs_python": _read_bounds,
    "editor_packages": _read_requirements,
    "server": partial(values.of_type, kind=str),
    "include": partial(values.of_type, kind=str),
    "head": partial(values.of_type, kind=Any),  # checked once the options are known
    "options": _read_options,
    "false_alarms": _read_alarm_notes,
    "layout": partial(_read_table, readers=_LAYOUT_READERS),
}
