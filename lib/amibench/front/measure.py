"""Every trial of one subject, from a notebook cell."""

from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from amibench.analysis.tables import load
from amibench.model import Subject
from amibench.model.catalog import store_of
from amibench.model.errors import BadInput
from amibench.sweep.here import measured_here
from amibench.sweep.params.plan import SETTINGS, one_subject, take_settings


def measure(
    store: str,
    *,
    version: str | None = None,
    packages: Any = None,
    options: Any = None,
    settings: Any = None,
    out: str | Path | None = None,
    **params: Any,
) -> pd.DataFrame:
    """Pass the controls and make every edit. Returns the frame that `load` gives.

    `params` are keys of a params file or of its one subject; `settings` and `options` take the same as
    dicts. `version` is that of the store's main package. `out` is a run's folder to write.
    """
    given = _mapping(settings, "settings") | take_settings(store, params, SETTINGS)
    entry = {"store": store, "packages": _packages(store, version, packages) or None, **params}
    options = _mapping(options, "options")
    if twice := entry.keys() & options.keys():
        raise BadInput(f"{min(twice)} is a parameter of its own; leave it out of `options`")
    planned, subject = one_subject(given, entry | options)
    with measured_here(planned, [subject], None if out is None else Path(str(out))) as folder:
        return load(folder.root)


def _mapping(value: Any, name: str) -> dict[str, Any]:
    """papermill's `-p` can give a mapping only as text."""
    try:
        return dict(yaml.load(value, yaml.BaseLoader) if isinstance(value, str) else value or {})
    except (yaml.YAMLError, TypeError, ValueError):
        raise BadInput(f"{name} takes a mapping, such as {{key: value}}") from None


def _packages(store: str, version: str | None, packages: Any) -> list[Any]:
    if isinstance(packages, dict) or (isinstance(packages, str) and ": " in packages):
        listed: list[Any] = [{name: at} for name, at in _mapping(packages, "packages").items()]
    else:
        listed = [packages] if isinstance(packages, str) else list(packages or [])
    if version is not None:
        if not (main := store_of(Subject(str(store), {}, str(store))).main_package):
            raise BadInput(f"{store} has no package for `version` to choose")
        listed.append({main: version})
    for asked in (asked for item in listed if isinstance(item, dict) for asked in item.values()):
        if isinstance(asked, int | float):  # 3.10 has become 3.1
            raise BadInput(f"the version {asked} is a number; quote it, or give it to papermill with -r")
    return listed
