"""Where a store keeps its records, and what each of their fields is: store.toml's `[layout]`."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from amibench.model.errors import BadInput, Fault, choose

ROLES = ("owner", "identity", "link", "metadata")
OF_FIELDS = (*ROLES, "only", "text", "order", "relabel", "plaintext")


@dataclass(frozen=True)
class Layout:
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

    @property
    def kept(self) -> set[str]:
        """The fields that stay when content moves."""
        return {*self.owner, *self.identity, *self.link, *self.metadata}

    def corrected(self, declared: dict[str, Any]) -> Self:
        """What the user declares wins, and a field that is given a role loses the one that was learnt."""
        if relabelled := [name for name in declared.get("relabel", {}) if name not in self.metadata]:
            declared = {"metadata": [*self.metadata, *relabelled], **declared}
        given = {name for role in ROLES for name in declared.get(role, [])}
        return replace(self.without(given), **declared)

    def without(self, names: set[str]) -> Self:
        """With these fields as content. What places a record among the others stays."""
        names = {name for name in names if not name.startswith("$")}
        rest: Any = {role: [name for name in getattr(self, role) if name not in names] for role in ROLES}
        return replace(self, **rest | {"link": {name: self.link[name] for name in rest["link"]}})

    def __str__(self) -> str:
        said = {key: value for key, value in vars(self).items() if value}
        return "\n".join(["[layout]", *(f"{key} = {_toml(value)}" for key, value in said.items())])


def checked(declared: dict[str, Any]) -> dict[str, Any]:
    """The table with its keys spelt right, and with a list where one name stands for a list."""
    kinds = {key.name: type(getattr(Layout(), key.name)) for key in fields(Layout)}
    wanted = {str: "a name", list: "a list of names", dict: "a table", bool: "true or false"}
    clean = {}
    for typed, given in declared.items():
        key = one_of("key", typed, kinds)
        value = [given] if kinds[key] is list and isinstance(given, str) else given
        names = value if isinstance(value, list) else []
        if not isinstance(value, kinds[key]) or not all(isinstance(name, str) for name in names):
            raise mistake(f"{key} must be {wanted[kinds[key]]}, not {_toml(given)}")
        clean[key] = value
    return clean


def check_names(declared: dict[str, Any], keys: Iterable[str], known: Iterable[str]) -> None:
    for key in keys:
        value = declared.get(key) or []
        targets = (
            [str(target) for target in declared.get(key, {}).values() if target] if key == "link" else []
        )
        for name in [value] if isinstance(value, str) else [*value, *targets]:
            if (spelt := one_of(f"`{key}` name", name, known)) != name:
                raise mistake(f"{key}: write {spelt!r}, not {name!r}")


def one_of(kind: str, typed: str, valid: Iterable[str]) -> str:
    try:
        return choose(kind, typed, valid)
    except BadInput as error:
        raise mistake(str(error)) from None


def mistake(what: str) -> Fault:
    return Fault(f"store.toml, [layout]: {what}")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False, default=str)
