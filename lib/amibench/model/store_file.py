"""What a store.toml says. Its keys are the fields of these classes."""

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
ROLES = ("custom", "framework", "product", "ours", "control")  # a control is a calibration instrument


@dataclass(frozen=True)
class Option:
    help: str = ""
    type: str = "choice"  # or "integer", "function" (file.py:name) or "graph" (see graph_target.py)
    choices: list[str] = field(default_factory=list)
    default: Any = None
    min: int = 0
    max: int = 1_000_000
    headline: bool = False  # named in a subject's label even at its default
    requires: dict[str, Any] = field(default_factory=dict)  # of others, once this is set; true is any value


@dataclass(frozen=True)
class LayoutKeys:
    """docs/own-store.md describes each key. A field that no key names is content."""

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
    # Never learnt: each settles a doubt.
    ignore: list[str] = field(default_factory=list)
    plaintext: dict[str, Any] = field(default_factory=dict)
    keyed: bool = False


@dataclass(frozen=True)
class AlarmNote:
    """What a reader should know of the false alarms that `amibench cost` finds. It changes no count."""

    of: list[str] = field(default_factory=list)  # killed, two_writers
    when: dict[str, Any] = field(default_factory=dict)  # the options of the subjects that it is about
    saying: list[str] = field(default_factory=list)  # words of the alarms that are ours, if not all are
    ours: str = ""  # how our driver's way of calling the library causes them
    declared: str = ""  # its makers' words for a single writer


@dataclass(frozen=True)
class Store:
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
    held: list[str] = field(default_factory=list)  # of these, the ones that move only when params name them
    needs_python: dict[str, str] = field(
        default_factory=dict
    )  # for "name==version", the bound that it declares
    editor_packages: list[str] = field(default_factory=list)  # what editor.py imports; fetched on first use
    server: str | None = None
    # Where its integrity head is kept, or rules such as {anchor = "inside", kept = "inside"}. The first
    # that fits holds, and false fits an option that is not set.
    head: str | list[dict[str, Any]] | None = None
    env: dict[str, str] = field(default_factory=dict)
    options: dict[str, Option] = field(default_factory=dict)
    configurations: dict[str, dict[str, Any]] = field(default_factory=dict)  # as published claims name them
    layout: dict[str, Any] = field(default_factory=dict)  # corrections to what the learnt editor finds

    @property
    def bundled(self) -> bool:
        return self.folder.parent == PACKAGE / "stores"

    @property
    def learnt(self) -> bool:
        """Whether it has no editor.py, or one that gives only `rehash`. Told before that file can be run."""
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
        """Of its packages, the first whose name has most words of the store's own."""
        names = [re.split(r"[^\w.-]", line)[0] for line in self.packages]
        return max(names, key=lambda name: len({*name.split("-")} & {*self.name.split("-")}), default=None)

    @property
    def lock(self) -> Path:
        return LOCKS / f"{self.name}.txt" if self.bundled else self.folder / "lock.txt"

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: option.default for name, option in self.options.items() if option.default is not None}

    def head_of(self, options: dict[str, Any]) -> str | None:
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
        """The file and the name for each option that points at a function of the user's."""
        named = {}
        for key, value in options.items():
            if self.options[key].type in ("function", "graph"):
                file, name = (value, "") if value.endswith(".json") else value.rsplit(":", 1)
                if file.endswith((".py", ".json")):  # a graph may also lie in an installed module
                    named[key] = file, name
        return named


def read_store(name: str, folder: Path) -> Store:
    file = folder / "store.toml"
    if not file.exists() and (near := list(folder.glob("[Ss][Tt][Oo][Rr][Ee].[Tt][Oo][Mm][Ll]*"))):
        raise BadInput(f"{name.rstrip('/')}/{near[0].name} would not be read; name it store.toml")
    described = _described(file, f"{name.rstrip('/')}/store.toml") if file.exists() else {}
    options = {key: Option(**option) for key, option in described.pop("options", {}).items()}
    return Store(name=name, folder=folder, options=options, **described)


def _described(file: Path, shown: str, within: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Its keys, with the options of the file that it includes."""
    document = read_toml(file, shown)
    described = _table(document, shown, _OF_A_STORE)
    options = described.setdefault("options", {})
    if include := described.pop("include", None):
        with document.at("include").blamed():
            within, other = (*within, file.resolve()), file.parent / include
            if other.resolve() in within:
                raise BadInput(f"{include} includes itself; `include` names another file, with more options")
            shared = _described(other, f"{shown.rpartition('/')[0]}/{include}", within)["options"]
        options |= {key: option | options.get(key, {}) for key, option in shared.items()}
    for name, option in options.items():
        node = document.at("options").at(name)
        _check_default(node.at("default"), option)
        if file.name == "store.toml":  # an included file has only some options
            for required in option.get("requires", {}):
                values.exactly(node.at("requires"), "option", required, options)
    head = described.get("head", [])
    for rule in head if values.fits(head, list[dict[str, Any]]) else [{"kept": head}]:
        values.exactly(document.at("head"), "head", rule.get("kept"), HEADS)
        for key in rule.keys() - {"kept"}:
            values.exactly(document.at("head"), "option", key, options)
    return described


def _check_default(node: Node, option: dict[str, Any]) -> None:
    kind = option.get("type", "choice")
    if "default" in option and kind == "choice" and option.get("choices"):
        values.exactly(node, "default", option["default"], option["choices"])
    if "default" in option and kind == "integer":
        values.of_type(replace(node, value=option["default"]), "default", int)


def _table(node: Node, what: str, readers: dict[str, values.Reader]) -> dict[str, Any]:
    values.of_type(node, what, dict[str, Any])
    return values.read(values.mapping(node, "key", readers), readers)


def _options(node: Node, what: str) -> dict[str, Any]:
    names = values.of_type(node, what, dict[str, dict[str, Any]])
    return {name: _table(node.at(name), name, _OF_AN_OPTION) for name in names}


def _alarm_notes(node: Node, what: str) -> list[AlarmNote]:
    return [AlarmNote(**_table(item, what, _by_type(AlarmNote))) for item in values.listed(node, what)]


def _requirements(node: Node, what: str) -> list[str]:
    for line in values.of_type(node, what, list[str]):
        try:
            Requirement(line)
        except InvalidRequirement:
            raise node.refuse(f'{line!r} is not a requirement, such as "name==1.2"') from None
    return node.value


def _bounds(node: Node, what: str) -> dict[str, str]:
    bounds = values.of_type(node, what, dict[str, str])
    _requirements(replace(node, value=[*bounds, *(f"python{bound}" for bound in bounds.values())]), what)
    return bounds


def _names(node: Node, what: str) -> list[str]:
    """One name stands for a list of one."""
    return [node.value] if isinstance(node.value, str) else values.of_type(node, what, list[str])


def _by_type(keys: type, *but: str) -> dict[str, values.Reader]:
    return {key.name: partial(values.of_type, kind=key.type) for key in fields(keys) if key.name not in but}


_OF_AN_OPTION = _by_type(Option) | {
    "type": partial(values.one_of, valid=("choice", "integer", "function", "graph"))
}
_OF_A_LAYOUT = _by_type(LayoutKeys) | {
    key.name: _names for key in fields(LayoutKeys) if key.type == list[str]
}
_OF_A_STORE: dict[str, values.Reader] = _by_type(Store, "name", "folder") | {
    "role": partial(values.one_of, valid=ROLES),
    "packages": _requirements,
    "needs_python": _bounds,
    "editor_packages": _requirements,
    "server": partial(values.of_type, kind=str),
    "include": partial(values.of_type, kind=str),
    "head": partial(values.of_type, kind=Any),  # checked once the options are known
    "options": _options,
    "false_alarms": _alarm_notes,
    "layout": partial(_table, readers=_OF_A_LAYOUT),
}
