"""One trial from a notebook cell, on a subject that stays warm."""

from collections.abc import Callable, Mapping
from typing import Any

from amibench.editors.own_edit import own_trial
from amibench.editors.raw_tables import RawTables
from amibench.method.trial import run_trial
from amibench.model import EDITS, VARIANTS, A, B, Case, Result, Settings, Subject
from amibench.model.errors import BadInput, choose
from amibench.notebook.own_code import as_files, plainly_labelled
from amibench.report.display import Trial
from amibench.sweep.params.plan import one_subject, take_settings
from amibench.sweep.warm import warm_trial


def trial(
    store: str,
    edit: str | Callable[[RawTables], object] | Mapping[str, Any],
    variant: str = "standard",
    *,
    read: str = A,
    **params: Any,
) -> Trial:
    """Seed a disposable store, pass C1 and C2, make one edit, and read the store in a new process.

    `edit` is "T1" to "T10", a hole that a search found, or a function that changes the raw tables in
    place; after such a function the context `read` is read. `params` are the keys of a subject in a params
    file, and `timeout`, `memory` and `isolation`. Where a file names a function, as `factory`
    does, a cell may pass the function itself. The subject stays warm for the next trial.
    """
    settings, subject = subject_of(store, params)
    context = choose("context", str(read), (A, B))
    if isinstance(edit, Mapping):
        if (variant, context) != ("standard", A):
            raise BadInput(
                "a hole has no variants, and names its own context; leave out `variant` and `read`"
            )
        return hole_trial(settings, subject, edit)
    if callable(edit):
        if variant != "standard":
            raise BadInput("an edit of your own has no variants; leave out `variant`")
        case = Case("own", getattr(edit, "__name__", "edit"))
        return trial_on(subject, settings, case, lambda seeded, _: own_trial(seeded, case, edit, context))
    name = choose("edit", str(edit), EDITS)
    if context != A:
        raise BadInput(f"`read` is for an edit of your own; {name} says which context is read")
    return trial_on(subject, settings, Case(name, choose(f"variant of {name}", str(variant), VARIANTS[name])))


def subject_of(store: str, params: dict[str, Any]) -> tuple[Settings, Subject]:
    """Return the settings and the subject that a cell's arguments name."""
    settings, subject = one_subject(take_settings(params), as_files({"store": store, **params}))
    return settings, plainly_labelled(subject)


def trial_on(
    subject: Subject, settings: Settings, case: Case, run: Callable[[Any, Case], Result] = run_trial
) -> Trial:
    """Run one case on the subject's warm store, and return a result that a notebook can display."""
    return Trial(**vars(warm_trial(subject, settings, case, lambda seeded: run(seeded, case))))


def hole_trial(settings: Settings, subject: Subject, hole: Mapping[str, Any]) -> Trial:
    """Run the steps of a hole that a search found, as a trial."""
    from amibench.attacks.search import holes  # here, so that other trials do not wait for it

    moves, context = holes.parsed(hole)
    return trial_on(subject, settings, holes.CASE, lambda seeded, _: holes.rerun(seeded, moves, context))
