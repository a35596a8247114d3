"""Where a store keeps its records, and what each of their fields is: store.toml's `[layout]`."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

from amibench.model.errors import BadInput, Fault, choose
from amibench.model.store_file import LayoutKeys

ROLES = ("owner", "identity", "link", "metadata")
OF_FIELDS = (*ROLES, "only", "text", "order", "relabel", "plaintext")


class Layout(LayoutKeys):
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


def check_names(declared: dict[str, Any], keys: Iterable[str], known: Iterable[str]) -> None:
    """Which fields and tables there are shows only once the library has written."""
    for key in keys:
        value = declared.get(key) or []
        targets = (
            [str(target) for target in declared.get(key, {}).values() if target] if key == "link" else []
        )
        for name in [value] if isinstance(value, str) else [*value, *targets]:
            try:
                spelt = choose(f"`{key}` name", name, known)
            except BadInput as error:
                raise mistake(str(error)) from None
            if spelt != name:
                raise mistake(f"{key}: write {spelt!r}, not {name!r}")


def mistake(what: str) -> Fault:
    return Fault(f"store.toml, [layout]: {what}")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False, default=str)
