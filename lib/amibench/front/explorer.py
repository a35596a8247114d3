"""Choosing a subject, an edit and a variant with widgets, and seeing the live trial."""

from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd
from markupsafe import Markup

from amibench.analysis.claims import AGREES, ANOTHER_VERSION, DIFFERS, NO_CLAIM, comparison
from amibench.front.api import trial_on
from amibench.model import EDITS, Case
from amibench.render.display import Trial
from amibench.render.evidence import CSS, block, evidence_html
from amibench.render.marking import text
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.params.document import from_python
from amibench.sweep.params.plan import Plan, plan_of, read_plan

DEFAULT_SUBJECTS = [
    {"store": "langgraph-sqlite", "serializer": ["plain", "encrypted"]},
    {"store": "reference", "protection": ["mac", "bound", "chained", "anchored"]},
]
_AGREEMENTS = {
    AGREES: "✓ this trial agrees",
    DIFFERS: "≠ this trial differs",
    ANOTHER_VERSION: "that is for another version",
}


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
        self._changing = False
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
        if self._changing:
            return
        if change["owner"] is self.edit:
            self._changing = True  # so that one choice runs one trial
            try:
                self.variant.options = self._variants()
                self.variant.value = self.variant.options[0]
            finally:
                self._changing = False
        self._run()

    def _run(self) -> None:
        subject, case = self._subjects[self.subject.value], Case(self.edit.value, self.variant.value)
        title = Markup("{}, {} {}").format(text(subject.label), *case)
        self._status.value = _line(Markup("Running {}. A subject's first trial takes longer.").format(title))
        try:
            self.trial = trial_on(subject, self._settings, case)
            self._evidence.value = (
                f"<style>{CSS}</style>{block(_claims(self.trial))}{evidence_html(vars(self.trial))}"
            )
        except BaseException as error:
            # An earlier trial's evidence must not stand under this choice.
            self._evidence.value = ""
            self._status.value = _line(Markup("{} stopped: {}").format(title, text(repr(error))))
            raise
        self._status.value = _line(Markup("<b>{}</b>").format(title))


def _menu(name: str, options: list[Any]) -> widgets.Dropdown:
    layout = {"width": "auto", "max_width": "100%", "margin": "2px 16px 2px 2px"}
    return widgets.Dropdown(
        description=name, options=options, layout=layout, style={"description_width": "initial"}
    )


def _line(words: Markup) -> str:
    return str(block([Markup('<p role="status">{}</p>').format(words)]))


def _claims(trial: Trial) -> list[Markup]:
    if trial.variant != "standard":
        return [Markup("<p>Published claims are about the standard variant only.</p>")]
    lines = []
    for claim in comparison(pd.DataFrame([vars(trial)])).to_dict("records"):
        if claim["agreement"] == NO_CLAIM:
            return [Markup("<p>No claim is published for this cell.</p>")]
        source = claim["source"]
        if claim["revision"] not in source:
            source += f" {claim['revision']}"
        agreement = _AGREEMENTS.get(claim["agreement"], "this trial has no verdict")
        if claim["agreement"] == ANOTHER_VERSION:
            agreement += f", {claim['claimed_for']}"
        lines.append(
            Markup("<p>Claimed by {}: {}; {}.</p>").format(text(source), claim["claimed"], text(agreement))
        )
    return lines
