"""The parameters of the template notebook, and how they name a subject."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from inspect import ismodule
from typing import Any

import yaml

from amibench.model import Settings
from amibench.model.errors import BadInput, choose

PARAMETERS = (
    *("store", "serializer", "version", "packages", "options"),
    *("edits", "repeats", "settings", "out"),
)


def arguments_of(notebook: dict[str, Any], names: Sequence[str] = PARAMETERS) -> dict[str, Any]:
    """Those of a notebook's parameters that are set, from its `globals()`; by default, for `measure`.

    Raises BadInput if the latest cell that begins with `# Parameters` fails, or sets any other name:
    an earlier value would then be measured. papermill itself only warns of an unknown parameter.
    """
    typed: dict[str, Any] = {}
    cells = [cell for cell in notebook["In"] if cell.lstrip().startswith("# Parameters")]
    try:
        exec("".join(cells[-1:]), dict(notebook), typed)
    except Exception as error:
        raise BadInput(f"the cell of parameters failed: {type(error).__name__}: {error}") from None
    for name, value in typed.items():
        defined = ismodule(value) or getattr(value, "__name__", None) == name  # by `import` or `def`
        if not defined and (proper := choose("parameter", name, names)) != name:
            raise BadInput(f"unknown parameter {name!r}; did you mean {proper!r}?")
    given = {name: notebook[name] for name in names if notebook.get(name) not in (None, {})}
    for name in {"tamper", "packages"} & given.keys():
        if isinstance(given[name], str) and ": " in given[name]:
            given[name] = mapping_of(given[name], name)
    return given


def mapping_of(value: Any, name: str) -> dict[str, Any]:
    """papermill's `-p` can give a mapping only as text."""
    try:
        return dict(yaml.load(value, yaml.BaseLoader) if isinstance(value, str) else value or {})
    except (yaml.YAMLError, TypeError, ValueError):
        raise BadInput(f"{name} takes a mapping, such as {{key: value}}") from None


def list_packages(packages: Any) -> list[Any]:
    """Return `packages` in any of its forms as a list, each item a requirement or a `{name: version}`."""
    if isinstance(packages, dict) or (isinstance(packages, str) and ": " in packages):
        return [{name: version} for name, version in mapping_of(packages, "packages").items()]
    return [packages] if isinstance(packages, str) else list(packages or [])


def parameters_of(entry: dict[str, Any], settings: Settings, out: str) -> dict[str, Any]:
    """From one subject's keys in a params file."""
    options, others = json.loads(json.dumps([entry, asdict(settings)]))  # papermill turns a tuple into text
    named = {key: options.pop(key) for key in ("store", "serializer", "packages") if key in options}
    named |= {key: others.pop(key) for key in ("edits", "repeats")}
    return {**named, "options": options, "settings": others, "out": out}
