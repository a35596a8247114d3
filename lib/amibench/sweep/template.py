"""The parameters of the template notebook, and how they name a subject."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from inspect import ismodule
from typing import Any

import yaml

from amibench.model import Settings
from amibench.model.errors import BadInput, choose
from amibench.sweep.params.packages import split_requirement

PARAMETERS = (
    *("store", "serializer", "version", "packages", "options"),
    *("edits", "repeats", "settings", "out", "report"),
)


def arguments_of(notebook: dict[str, Any], names: Sequence[str] = PARAMETERS) -> dict[str, Any]:
    """Return the parameters that are set in a notebook's `globals()`; by default, those for `measure`.

    Raises BadInput if the latest cell that begins with `# Parameters` fails, or sets any other name: an
    earlier value would then be measured. papermill itself only warns of an unknown parameter.
    """
    typed: dict[str, Any] = {}
    cells = [cell for cell in notebook["In"] if cell.lstrip().startswith("# Parameters")]
    try:
        exec("".join(cells[-1:]), dict(notebook), typed)
    except Exception as error:
        raise BadInput(f"the cell of parameters failed: {type(error).__name__}: {error}") from None
    for name, value in typed.items():
        defined = ismodule(value) or getattr(value, "__name__", None) == name  # by `import` or `def`
        if defined:
            continue
        proper = choose("parameter", name, names)
        if proper != name:
            raise BadInput(f"unknown parameter {name!r}; did you mean {proper!r}?")
    given = {name: notebook[name] for name in names if notebook.get(name) not in (None, {})}
    if isinstance(given.get("tamper"), str) and ": " in given["tamper"]:
        given["tamper"] = mapping_of(given["tamper"], "tamper")
    if "packages" in given:
        given["packages"] = map_packages(given["packages"])
    return given


def mapping_of(value: Any, name: str) -> dict[str, Any]:
    """Return a parameter as a dict. It may be YAML text, since papermill's `-p` can give only text."""
    try:
        return dict(yaml.load(value, yaml.BaseLoader) if isinstance(value, str) else value or {})
    except (yaml.YAMLError, TypeError, ValueError):
        raise BadInput(f"{name} takes a mapping, such as {{key: value}}") from None


def map_packages(packages: Any) -> dict[str, Any]:
    """Return `packages` in any of its forms, such as a list of requirements, as `{name: version}`."""
    if isinstance(packages, dict) or (isinstance(packages, str) and ": " in packages):
        packages = [{name: version} for name, version in mapping_of(packages, "packages").items()]
    mapped: dict[str, Any] = {}
    if isinstance(packages, str):
        packages = [packages]
    for item in packages or []:
        pairs = item.items() if isinstance(item, dict) else [split_requirement(str(item))]
        for name, version in pairs:
            if name in mapped:
                raise BadInput(f"the package {name!r} is repeated; keep one, or give it a list")
            mapped[name] = version
    return mapped


def parameters_of(entry: dict[str, Any], settings: Settings, out: str) -> dict[str, Any]:
    """Return the parameters for one subject of a sweep, which writes one report for them all."""
    options, others = json.loads(json.dumps([entry, asdict(settings)]))  # papermill turns a tuple into text
    named = {key: options.pop(key) for key in ("store", "serializer", "packages") if key in options}
    named |= {key: others.pop(key) for key in ("edits", "repeats")}
    return {**named, "options": options, "settings": others, "out": out, "report": False}
