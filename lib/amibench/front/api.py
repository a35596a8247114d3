"""One trial from a notebook cell, on a subject that stays warm."""

import atexit
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from amibench.method import controls
from amibench.method.measure import prepare
from amibench.method.own_edit import RawTables, own_trial
from amibench.method.seeded import SeededStore
from amibench.method.trial import no_verdict, run_trial
from amibench.model import EDITS, VARIANTS, A, B, Case, Result, Settings, Subject
from amibench.model.catalog import is_local
from amibench.model.errors import BadInput, ControlFailed, Fault, choose
from amibench.render.display import Trial
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import Lock, resolve
from amibench.sweep.fingerprint import file_hashes, fingerprint
from amibench.sweep.params.plan import one_subject

MOST_WARM = 6
RECHECK_AFTER = 1.0  # seconds


def trial(
    store: str,
    edit: str | Callable[[RawTables], object],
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
    given = {key: params.pop(key) for key in ("timeout", "memory", "isolation") if key in params}
    settings, subject = one_subject(given, {"store": store, **params})
    context = choose("context", str(read), (A, B))
    if callable(edit):
        if variant != "standard":
            raise BadInput("an edit of your own has no variants")
        case = Case("own", getattr(edit, "__name__", "edit"))
        return _WARM.run(subject, settings, case, lambda seeded: own_trial(seeded, case, edit, context))
    name = choose("edit", str(edit), EDITS)
    if context != A:
        raise BadInput(f"`read` is for an edit of your own; {name} says which context is read")
    return trial_on(subject, settings, Case(name, choose(f"variant of {name}", str(variant), VARIANTS[name])))


def trial_on(subject: Subject, settings: Settings, case: Case) -> Trial:
    return _WARM.run(subject, settings, case, lambda seeded: run_trial(seeded, case))


@dataclass
class _Kept:
    store: SeededStore
    lock: Lock
    key: str
    files: dict[str, str]
    checked: float

    def is_current(self, settings: Settings) -> bool:
        """Whether the packages and the user's code are still those that seeded it."""
        subject = self.store.subject
        # Only files are looked at again: asking an index what `latest` is would take longer than a trial.
        local = subject.lock or not self.store.store.bundled or any(map(is_local, subject.packages.values()))
        key = fingerprint(subject, settings, resolve(subject) if local else self.lock)
        return key == self.key and file_hashes(subject, list(self.files)) == self.files

    def still_serves(self, context: str) -> bool:
        """Records can expire while a notebook waits, and that must not pass for the edit's doing."""
        if time.monotonic() - self.checked > RECHECK_AFTER:
            try:
                controls.baselines(self.store, context, more=1)
            except ControlFailed:
                return False
            self.checked = time.monotonic()
        return True


class _Warm:
    """The subjects that were used last, oldest first."""

    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}
        atexit.register(self._keep, 0)

    def run(
        self, subject: Subject, settings: Settings, case: Case, measure: Callable[[SeededStore], Result]
    ) -> Trial:
        name = repr((subject, settings))
        try:
            for _ in range(2):
                kept = self._ready(name, subject, settings)
                result = measure(kept.store)
                # An edit can lead the user's code to import a module that nothing needed before.
                kept.files = file_hashes(subject, sorted(kept.store.worker.own_files)) | kept.files
                if result.context is None or kept.still_serves(result.context):
                    break
                self._drop(name)
            else:
                raise ControlFailed("C1: the unedited store no longer serves what was seeded")
        except Exception as error:
            self._drop(name)
            result = no_verdict(subject, case, 1, error, None)
        if result.status == Fault.status and not str(result.reason).startswith("your function"):
            self._drop(name)  # its server may be gone
        return Trial(**vars(result))

    def _ready(self, name: str, subject: Subject, settings: Settings) -> _Kept:
        if name in self._kept and self._kept[name].is_current(settings):
            self._kept[name] = self._kept.pop(name)
            return self._kept[name]
        self._drop(name)
        self._keep(MOST_WARM - 1)
        lock = resolve(subject)
        key = fingerprint(subject, settings, lock)
        store = SeededStore(subject, settings, interpreter(lock))
        try:
            prepare(store)
        except BaseException:
            store.close()
            raise
        files = file_hashes(subject, sorted(store.worker.own_files))
        self._kept[name] = _Kept(store, lock, key, files, time.monotonic())
        return self._kept[name]

    def _drop(self, name: str) -> None:
        if name in self._kept:
            self._kept.pop(name).store.close()

    def _keep(self, count: int) -> None:
        while len(self._kept) > count:
            self._drop(next(iter(self._kept)))


_WARM = _Warm()
