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
    """The keys of `[layout]`, whether learnt or declared."""

    @property
    def kept(self) -> set[str]:
        """Return the fields that stay in place when content moves."""
        return {*self.owner, *self.identity, *self.link, *self.metadata}

    def corrected(self, declared: dict[str, Any]) -> Self:
        """Return the layout with the user's declarations applied. A declared role replaces a learnt one."""
        if relabelled := [name for name in declared.get("relabel", {}) if name not in self.metadata]:
            declared = {"metadata": [*self.metadata, *relabelled], **declared}
        given = {name for role in ROLES for name in declared.get(role, [])}
        return replace(self.without(given), **declared)

    def without(self, names: set[str]) -> Self:
        """Return the layout with these fields as content. Fields for an item's place (`$...`) keep theirs."""
        names = {name for name in names if not name.startswith("$")}
        rest: Any = {role: [name for name in getattr(self, role) if name not in names] for role in ROLES}
        return replace(self, **rest | {"link": {name: self.link[name] for name in rest["link"]}})

    def __str__(self) -> str:
        """Spell the layout as the `[layout]` table of a store.toml."""
        said = {key: value for key, value in vars(self).items() if value}
        return "\n".join(["[layout]", *(f"{key} = {_format_toml(value)}" for key, value in said.items())])


def check_names(declared: dict[str, Any], keys: Iterable[str], known: Iterable[str]) -> None:
    """Raise a Fault if one of these declared keys names a field or table that is not in `known`.

    This cannot be checked when store.toml is read: the names show only once the library has written.
    """
    for key in keys:
        value = declared.get(key) or []
        targets = (
            [str(target) for target in declared.get(key, {}).values() if target] if key == "link" else []
        )
        names = [value] if isinstance(value, str) else [*value, *targets]
        for name in names:
            try:
                spelt = choose(f"`{key}` name", name, known)
            except BadInput as error:
                raise mistake(str(error)) from None
            if spelt != name:
                raise mistake(f"{key}: write {spelt!r}, not {name!r}")


def mistake(what: str) -> Fault:
    """Build the Fault for a mistake in the declared layout."""
    return Fault(f"store.toml, [layout]: {what}")


def _format_toml(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{ "
            + ", ".join(f"{_format_toml(key)} = {_format_toml(item)}" for key, item in value.items())
            + " }"
        )
    return json.dumps(value, ensure_ascii=False, default=str)
