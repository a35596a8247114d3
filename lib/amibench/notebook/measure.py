"""Every trial of some subjects, from a notebook cell."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from amibench.analysis.overview import Overview
from amibench.analysis.tables import load
from amibench.model import Subject
from amibench.model.catalog import store_of
from amibench.model.document import from_python
from amibench.model.errors import BadInput
from amibench.notebook.own_code import as_files, plainly_labelled
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.here import measured_here
from amibench.sweep.params.plan import SETTINGS, Plan, plan_of, take_settings
from amibench.sweep.template import map_packages, mapping_of


def measure(
    store: str | list[str],
    *,
    version: str | list[str] | None = None,
    packages: Any = None,
    options: Any = None,
    settings: Any = None,
    out: str | Path | None = None,
    report: bool = False,
    **params: Any,
) -> pd.DataFrame:
    """Run the controls and every edit, and return the results as the frame that `load` gives.

    `params` are keys of a params file or of a subject, and lists multiply as they do there; `settings` and
    `options` take the same as dicts. `version` is that of the store's main package. `out` is a run's
    folder, to which the subjects are added. With `report`, it also gets the tables, charts, page and note.
    """
    options = mapping_of(options, "options")
    if twice := options.keys() & {"store", "packages", *params}:
        raise BadInput(f"{min(twice)} is a parameter of its own; leave it out of `options`")
    params["packages"] = _list_packages(store, version, packages) or None
    planned, subjects = plan_from(store, params, mapping_of(settings, "settings"), options)
    run = None if out is None else Path(str(out))
    with measured_here(planned, with_ranges_expanded(subjects), run, adding=True) as folder:
        if report and run:
            from amibench.report.report import write_report  # here, since it imports matplotlib

            write_report(Overview(run))
        return load(folder.root)


def plan_from(store: Any, params: dict[str, Any], settings: Any = (), options: Any = ()) -> Plan:
    """Return the plan that a call's arguments describe, by the same rules as for a file."""
    given = dict(settings) | take_settings(params, SETTINGS)
    entry = as_files({"store": store, **params, **dict(options)})
    plan = plan_of(from_python({**given, "subjects": [entry]}), Path.cwd())
    return Plan(plan.settings, list(map(plainly_labelled, plan.subjects)))


def _list_packages(store: Any, version: Any, packages: Any) -> list[Any]:
    """Return `packages` as a list, with `version` added for the store's main package."""
    listed = [{name: asked} for name, asked in map_packages(packages).items()]
    if version is not None:
        if isinstance(store, list | tuple):
            raise BadInput("`version` is for one store; with several, name each package under `packages`")
        if not (main := store_of(Subject(str(store), {}, str(store))).main_package):
            raise BadInput(f"{store} has no package for `version` to choose")
        listed.append({main: version})
    for item in listed:
        for asked in item.values():
            _refuse_numbers(asked if isinstance(asked, list | tuple) else [asked])
    return listed


def _refuse_numbers(versions: Iterable[Any]) -> None:
    """Refuse a version that was given as a number, since 3.10 has by then become 3.1."""
    for version in versions:
        if isinstance(version, int | float):
            raise BadInput(f"the version {version} is a number; quote it, or give it to papermill with -r")
