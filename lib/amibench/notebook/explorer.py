"""Choosing a subject, an edit and a variant with widgets, and seeing the live trial."""

from pathlib import Path
from typing import Any

import ipywidgets as widgets

from amibench.analysis.cells import cells_of, count, rows_of
from amibench.analysis.claims import read_claims
from amibench.model import EDITS, REJECTED, REPORTED, Case
from amibench.model.document import from_python
from amibench.model.paths import bundled
from amibench.notebook.api import trial_on
from amibench.report.display import Trial
from amibench.report.evidence import macros
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.params.plan import Plan, plan_of, read_plan

DEFAULT_SUBJECTS = [
    {"store": "langgraph-sqlite", "serializer": ["plain", "encrypted"]},
    {"store": "reference", "protection": ["mac", "bound", "chained", "anchored"]},
]
IF_RESTARTED = "If the kernel was restarted, run the cell again."
UNANSWERED = f"This choice has not run yet. {IF_RESTARTED}"


def explore(params: str | Path | None = None) -> "Explorer":
    """Return widgets that run live trials on the subjects of a params file.

    Without a file, the subjects are LangGraph's SqliteSaver, plain and encrypted, and the reference savers.
    The attribute `trial` is the trial that is shown.
    """
    if params is None:
        return Explorer(
            plan_of(from_python({"edits": list(EDITS), "subjects": DEFAULT_SUBJECTS}), Path.cwd())
        )
    file = Path(params).expanduser()
    # The manual names params from the top of the checkout, and a notebook runs in notebooks/.
    if not file.exists() and bundled(str(file)).exists():
        file = bundled(str(file))
    return Explorer(read_plan(file))


class Explorer(widgets.VBox):
    """Menus for a subject, an edit and a variant, above the evidence of that trial."""

    trial: Trial

    def __init__(self, plan: Plan) -> None:
        """Build the menus for a plan, and run the first trial."""
        self._settings = plan.settings
        self._subjects = {subject.label: subject for subject in with_ranges_expanded(plan.subjects)}
        edits = [(f"{edit} {EDITS[edit]}", edit) for edit in plan.settings.edits]
        self.subject = _make_menu("Subject", list(self._subjects))
        self.edit = _make_menu("Edit", edits)
        # The browser swaps these menus by itself, so a choice made while a trial runs is from the right one.
        self._variants = {
            edit: _make_menu("Variant", [case.variant for case in plan.settings.cases if case.edit == edit])
            for edit in plan.settings.edits
        }
        stack = widgets.Stack(list(self._variants.values()), selected_index=0)
        widgets.jsdlink((self.edit, "index"), (stack, "selected_index"))
        self.again = widgets.Button(description="Run again", tooltip="After a change to your own code")
        self._evidence = widgets.HTML()
        bar = widgets.Box([self.subject, self.edit, stack, self.again], layout={"flex_flow": "row wrap"})
        # Each menu has a "door": a stack with a page for each choice, of which only the one that ran leads
        # to the evidence. The browser turns the pages itself, so stale evidence goes even with no kernel.
        self._unanswered = widgets.HTML(macros("notebook.html").status(UNANSWERED))
        self._doors = {menu: widgets.Stack() for menu in (self.subject, self.edit, *self._variants.values())}
        super().__init__([bar, self._doors[self.subject]])
        for menu, door in self._doors.items():
            door.children, door.selected_index = [self._unanswered] * len(menu.options), 0
            widgets.jsdlink((menu, "index"), (door, "selected_index"))
            menu.observe(lambda _: self._run(), "value")
        self.again.on_click(lambda _: self._run())
        self._run()

    @property
    def variant(self) -> widgets.Dropdown:
        """Return the menu of variants for the chosen edit."""
        return self._variants[self.edit.value]

    def __repr__(self) -> str:
        """Say how many subjects there are, where widgets cannot be shown."""
        return f"<Explorer of {count(len(self._subjects), 'subject')}>"

    def _run(self) -> None:
        """Run the chosen trial, and show its evidence."""
        subject, case = self._subjects[self.subject.value], Case(self.edit.value, self.variant.value)
        html, title = macros("notebook.html"), f"{subject.label}, {case.edit} {case.variant}"
        # This replaces the earlier trial, and lies behind the doors too, so it does not outlast a restart.
        running = f"Running {title}. A subject's first trial takes longer. {IF_RESTARTED}"
        self._evidence.value = html.status(running)
        behind = self._evidence
        for menu in (self.variant, self.edit, self.subject):
            places = range(len(menu.options))
            self._doors[menu].children = [behind if at == menu.index else self._unanswered for at in places]
            behind = self._doors[menu]
        try:
            self.trial = trial_on(subject, self._settings, case)
            # A detection says little until the edit's other variants have been tried.
            detected = case.variant == "standard" and self.trial.verdict in (REJECTED, REPORTED)
            variants = self.variant.options[1:] if detected else ()
            others = [trial_on(subject, self._settings, Case(case.edit, variant)) for variant in variants]
        except BaseException as error:
            self._evidence.value = html.status(f"{title} stopped: {error!r}")
            raise
        cell = cells_of(rows_of(map(vars, [self.trial, *others]), read_claims()))[0]
        self._evidence.value = html.trial(vars(self.trial), cell)


def _make_menu(name: str, options: list[Any]) -> widgets.Dropdown:
    """Make a labelled drop-down menu."""
    layout = {"width": "auto", "max_width": "100%", "margin": "2px 16px 2px 2px"}
    return widgets.Dropdown(
        description=name, options=options, layout=layout, style={"description_width": "initial"}
    )
