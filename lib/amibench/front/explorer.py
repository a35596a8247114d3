"""Choosing a subject, an edit and a variant with widgets, and seeing the live trial."""

from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd

from amibench.analysis.cells import cells, rows
from amibench.front.api import trial_on
from amibench.model import EDITS, Case
from amibench.render.display import Trial
from amibench.render.evidence import macros
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.params.document import from_python
from amibench.sweep.params.plan import Plan, plan_of, read_plan

DEFAULT_SUBJECTS = [
    {"store": "langgraph-sqlite", "serializer": ["plain", "encrypted"]},
    {"store": "reference", "protection": ["mac", "bound", "chained", "anchored"]},
]


def explore(params: str | Path | None = None) -> "Explorer":
    """Widgets that run live trials on the subjects of a params file; without one, on LangGraph's
    SqliteSaver, plain and encrypted, and on the calibration ladder. Its `trial` is the one on show."""
    if params is None:
        return Explorer(plan_of(from_python({"subjects": DEFAULT_SUBJECTS}), Path.cwd()))
    return Explorer(read_plan(Path(params).expanduser()))


class Explorer(widgets.VBox):
    trial: Trial

    def __init__(self, plan: Plan) -> None:
        self._settings = plan.settings
        self._subjects = {subject.label: subject for subject in with_ranges_expanded(plan.subjects)}
        edits = [(f"{edit} {EDITS[edit]}", edit) for edit in plan.settings.edits]
        self.subject = _menu("Subject", list(self._subjects))
        self.edit = _menu("Edit", edits)
        self.variant = _menu("Variant", self._variants())
        self.again = widgets.Button(description="Run again", tooltip="After a change to your own code")
        self._status, self._evidence = widgets.HTML(), widgets.HTML()
        menus = [self.subject, self.edit, self.variant]
        bar = widgets.Box([*menus, self.again], layout={"flex_flow": "row wrap"})
        super().__init__([bar, self._status, self._evidence])
        for menu in menus:
            menu.observe(self._chosen, "value")
        self.again.on_click(lambda _: self._run())
        self._run()

    def __repr__(self) -> str:
        return f"<Explorer of {len(self._subjects)} subject{'s' * (len(self._subjects) != 1)}>"

    def _variants(self) -> list[str]:
        return [case.variant for case in self._settings.cases if case.edit == self.edit.value]

    def _chosen(self, change: dict[str, Any]) -> None:
        if change["owner"] is self.edit:
            self.variant.unobserve(self._chosen, "value")  # so that one choice runs one trial
            self.variant.options, self.variant.index = self._variants(), 0
            self.variant.observe(self._chosen, "value")
        self._run()

    def _run(self) -> None:
        subject, case = self._subjects[self.subject.value], Case(self.edit.value, self.variant.value)
        html, title = macros("notebook.html"), f"{subject.label}, {case.edit} {case.variant}"
        self._status.value = html.status(f"Running {title}. A subject's first trial takes longer.")
        self._evidence.value = ""  # an earlier trial must not stand under this choice
        try:
            self.trial = trial_on(subject, self._settings, case)
        except BaseException as error:
            self._status.value = html.status(f"{title} stopped: {error!r}")
            raise
        [cell] = rows(cells(pd.DataFrame([vars(self.trial)])))
        self._status.value = ""
        self._evidence.value = html.trial(vars(self.trial)) + html.claims(cell)


def _menu(name: str, options: list[Any]) -> widgets.Dropdown:
    layout = {"width": "auto", "max_width": "100%", "margin": "2px 16px 2px 2px"}
    return widgets.Dropdown(
        description=name, options=options, layout=layout, style={"description_width": "initial"}
    )
