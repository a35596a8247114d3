"""One trial from a notebook cell."""

import atexit
from collections.abc import Callable
from pathlib import Path
from typing import Any

from amibench.editing.storage import Tables
from amibench.environments.build import interpreter
from amibench.environments.locks import resolve
from amibench.errors import BadInput, choose
from amibench.method.measure import prepare
from amibench.method.seeded import SeededStore
from amibench.method.trial import OwnEdit, no_verdict, run_trial
from amibench.model import EDITS, VARIANTS, A, B, Case, Settings, Subject
from amibench.params.document import from_python
from amibench.params.plan import plan_of
from amibench.reporting.display import Trial
from amibench.sweep.fingerprint import file_hashes, fingerprint

MOST_WARM = 4


def trial(
    store: str,
    edit: str | Callable[[Tables], object],
    variant: str = "standard",
    *,
    read: str = A,
    **params: Any,
) -> Trial:
    """Seed a disposable store, pass C1 and C2, make one edit, and read the store in a new process.

    `edit` is "T1" to "T9", or a function that changes the raw tables in place; after such a function
    the context `read` is read. `params` are the keys of a subject in a params file, and `timeout`,
    `memory` and `isolation`. The subject stays warm, so that the next trial on it is quick.
    """
    settings: dict[str, Any] = {
        key: params.pop(key) for key in ("timeout", "memory", "isolation") if key in params
    }
    plan = plan_of(from_python({**settings, "subjects": [{"store": store, **params}]}), Path.cwd())
    if len(plan.subjects) != 1:
        raise BadInput("a trial takes one value for each option; a sweep takes lists")
    if callable(edit):
        own = OwnEdit(edit, choose("context", read, (A, B)))
        return trial_on(plan.subjects[0], plan.settings, Case("own", getattr(edit, "__name__", "edit")), own)
    edit = choose("edit", edit, EDITS)
    return trial_on(
        plan.subjects[0], plan.settings, Case(edit, choose(f"variant of {edit}", variant, VARIANTS[edit]))
    )


def trial_on(subject: Subject, settings: Settings, case: Case, own: OwnEdit | None = None) -> Trial:
    try:
        store = _WARM.store(subject, settings)
    except Exception as error:
        return Trial(**vars(no_verdict(subject, case, 1, error, None)))
    return Trial(**vars(run_trial(store, case, own=own)))


class _Warm:
    """The subjects that were used last, for as long as their packages and code stay the same."""

    def __init__(self) -> None:
        self._stores: dict[str, tuple[SeededStore, dict[str, str]]] = {}
        atexit.register(self._keep, 0)

    def store(self, subject: Subject, settings: Settings) -> SeededStore:
        lock = resolve(subject)
        key = fingerprint(subject, settings, lock)
        store, files = self._stores.pop(key, (None, {}))
        if store is not None and file_hashes(subject, list(files)) != files:
            store.close()
            store = None
        if store is None:
            self._keep(MOST_WARM - 1)
            store = SeededStore(subject, settings, interpreter(lock))
            try:
                prepare(store)
            except BaseException:
                store.close()
                raise
        self._stores[key] = store, file_hashes(subject, sorted(store.worker.own_files))
        return store

    def _keep(self, count: int) -> None:
        while len(self._stores) > count:
            self._stores.pop(next(iter(self._stores)))[0].close()


_WARM = _Warm()
