"""Run the trial of an edit that the user wrote, and explain its failures in terms of the user's function."""

import sys
import traceback
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import NamedTuple

from amibench.editors.owners import OwnerMap
from amibench.editors.raw_tables import RawTables
from amibench.method.attempt import Attempt
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite, Scene
from amibench.method.trial import no_verdict, result_of, run_trial, wherever_served
from amibench.model import ACCEPTED, OWN, A, B, Case, Effect, Result, Status
from amibench.model.errors import BadInput, ControlFailed, Mistake, NotApplicable, NotTaken, NoVerdict
from amibench.runtime.workers import failures, loading
from amibench.storage.tables import equal

Function = Callable[[RawTables], object]


def planned_trial(store: SeededStore, case: Case, repeat: int) -> Result:
    """Run one planned trial, of a built-in edit or of one in `own_edits`.

    Params do not say which context a user's edit harms, so A is read first, and B too if A was unharmed.
    """
    if case.edit != OWN:
        return run_trial(store, case, repeat)
    try:
        change = _load_function(store, case)
    except Mistake as mistake:
        return no_verdict(store.subject, case, repeat, mistake, store)
    on_a = own_trial(store, case, change, A, repeat)
    if _is_harmful(on_a) or on_a.status not in (Status.SCORED, Status.NOT_APPLICABLE):
        return on_a
    on_b = own_trial(store, case, change, B, repeat)
    in_doubt = on_b.status not in (Status.SCORED, Status.NOT_APPLICABLE)
    return on_b if not on_a.verdict or _is_harmful(on_b) or in_doubt else on_a


def _is_harmful(result: Result) -> bool:
    """Tell whether the agent acted on the edit, or was served it without a warning."""
    return bool(result.acted) or (result.verdict == ACCEPTED and result.effect != Effect.NONE)


def _load_function(store: SeededStore, case: Case) -> Function:
    """Import the user's file and return the function that the case names."""
    typed, before = store.subject.own_cases[case], len(sys.modules)
    try:
        function = getattr(
            loading.load_file(store.subject.path(typed), "_amibench_edits"), case.variant, None
        )
    except (Exception, SystemExit) as error:
        raise Mistake(f"own_edits: importing {typed} raised {failures.describe(error)}") from error
    finally:
        imported = loading.own_files(before)
        store.worker.own_files.update(imported)  # a change to one of them outdates the results
        loading.forget(imported)
    if not callable(function):
        raise Mistake(f"own_edits: {typed} has no function named {case.variant}")
    return function


def own_trial(store: SeededStore, case: Case, change: Function, read: str = A, repeat: int = 1) -> Result:
    """Apply the user's function to the store, read the context `read`, and return the result."""
    store.trouble = None
    try:
        made = wherever_served(store, [OwnEdit(change)], read)
        other = B if read == A else A
        if (made.score.verdict, made.score.effect) == (ACCEPTED, Effect.NONE) and _touches_only(made, other):
            raise NotApplicable(
                f'your function changed only {other}, and {read} was read; pass read="{other}"'
            )
        return result_of(made, case, repeat)
    except Exception as error:
        return no_verdict(store.subject, case, repeat, error, store)


class OwnEdit(NamedTuple):
    """The step of a trial that applies the user's function."""

    change: Function

    def apply(self, scene: Scene) -> None:
        """Call the function on a copy of the store, and write the rows or the files that it changed."""
        tables = deepcopy(scene.raw.tables)
        view = RawTables(scene.editor, tables)
        names, returned = list(view), self._call(view)
        for name, rows in view.items():
            if not isinstance(rows, list) or not all(isinstance(cells, dict) for cells in rows):
                raise Mistake(
                    f"your function left the table {name!r} as something other than a list of dicts"
                )
        tables = {
            name: view.get(name, rows) for name, rows in tables.items() if name in view or name not in names
        }
        tables |= view  # the view lacks storage's bookkeeping, which is kept above
        in_tables, in_files = not equal(tables, scene.raw.tables), view.changed_files()
        if in_tables and in_files:
            raise Mistake(
                "your function changed both rows and `tables.files`; an edit takes one or the other"
            )
        if in_files:
            storage, before, after = in_files
            scene.change(partial(storage.write, before, after))
            if not equal(storage.read(), after):
                raise NotTaken("the files are not as they were written")
        elif in_tables:
            try:
                Rewrite(tables).apply(scene)
            except ControlFailed:
                view.check_names(names)
                raise
        else:
            view.check_names(names)
            hint = "" if returned is None else " What it returns is not used."
            raise ControlFailed(
                "C3", f"your function changed nothing. Change the tables in place: {', '.join(names)}.{hint}"
            )

    def _call(self, view: RawTables) -> object:
        """Call the user's function, and turn what it raises into a Mistake that quotes the failing line."""
        try:
            return self.change(view)
        except NoVerdict:
            raise
        except (Exception, SystemExit) as error:  # an exit with 0 would pass the gate
            own = traceback.extract_tb(error.__traceback__)[1:2]
            where = f", at `{own[0].line}`" if own and own[0].line else ""
            if isinstance(error, BadInput):
                raise Mistake(f"in your function{where}: {error}") from error
            hint = view.advice(error) if isinstance(error, Exception) else ""
            raise Mistake(f"your function raised {failures.describe(error)}{where}{hint}") from error


def _touches_only(made: Attempt, context: str) -> bool:
    """Tell whether the edit changed only this context, judged by the owners of the changed rows."""
    scene = made.scene
    gone, come = scene.raw.since(scene.genuine.raw)
    old, new = (OwnerMap(scene.editor, raw.tables) for raw in (scene.genuine.raw, scene.raw))
    before, after = list(map(old.contexts, gone)), list(map(new.contexts, come))
    theirs = all(owners == {context} for owners in before) and {context} in before + after
    return theirs and (bool(gone) or {scene.read} not in after)
