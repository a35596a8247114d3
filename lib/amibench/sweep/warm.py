"""Subjects that stay seeded between trials, so that the next trial from a cell is quick."""

import atexit
import time
from collections.abc import Callable
from contextlib import ExitStack

from amibench.attacks.store import EditableStore
from amibench.method import controls
from amibench.method.measure import prepare
from amibench.method.seeded import SeededStore
from amibench.method.trial import no_verdict
from amibench.model import Case, Result, Settings, Subject
from amibench.model.catalog import is_local
from amibench.model.errors import ControlFailed, Fault, Mistake
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import resolve
from amibench.sweep.fingerprint import file_hashes, fingerprint

MOST_WARM = 6
RECHECK_AFTER = 1.0  # seconds


class WarmStore(EditableStore):
    """A seeded store that can tell whether it is still fit for another trial."""

    def __init__(self, subject: Subject, settings: Settings) -> None:
        """Install the subject's packages, and take its fingerprint."""
        self.lock = resolve(subject)
        self.key = fingerprint(subject, settings, self.lock)
        self.own_hashes: dict[str, str] = {}
        self.checked = 0.0  # when it last served what was seeded; 0 until it is seeded
        super().__init__(subject, settings, interpreter(self.lock))

    def is_current(self, settings: Settings) -> bool:
        """Return True if the packages and the user's code are still those that seeded the store."""
        subject = self.subject
        # Only files are looked at again: asking an index what `latest` is would take longer than a trial.
        local = subject.lock or subject.python or any(map(is_local, subject.packages.values()))
        lock = resolve(subject) if local or not self.kind.bundled else self.lock
        key = fingerprint(subject, settings, lock)
        return key == self.key and file_hashes(subject, list(self.own_hashes)) == self.own_hashes

    def note_imports(self) -> None:
        """Remember the hash of each file of the user's that the worker has imported for the first time."""
        self.own_hashes = file_hashes(self.subject, sorted(self.worker.own_files)) | self.own_hashes

    def still_serves(self, context: str, *, detected: bool) -> bool:
        """Check that the unedited store is still served, so that no other cause passes for the edit's doing.

        Records can expire while a notebook waits, and an anchor at a fixed path is not restored with them.
        """
        if detected or time.monotonic() - self.checked > RECHECK_AFTER:
            try:
                controls.baselines(self, context, more=1)
            except ControlFailed:
                return False
            self.checked = time.monotonic()
        return True


_WARM: dict[str, WarmStore] = {}  # oldest first


def warm_trial(
    subject: Subject, settings: Settings, case: Case, measure: Callable[[SeededStore], Result]
) -> Result:
    """Run a trial on the subject's warm store, and seed one first if there is none.

    If the unedited store is no longer served afterwards, the trial is repeated once on a new seeding.
    """
    name = repr((subject, settings))
    try:
        if name in _WARM and not _WARM[name].is_current(settings):
            _WARM.pop(name).close()
        for _ in range(2):
            with ExitStack() as closing:
                store = _WARM.pop(name, None) or WarmStore(subject, settings)
                closing.enter_context(store)
                if not store.checked:
                    _close_oldest(MOST_WARM - 1)
                    prepare(store)
                    store.note_imports()
                    store.checked = time.monotonic()
                result = measure(store)
                store.note_imports()  # an edit can lead the user's code to import more
                if isinstance(store.trouble, Fault) and not isinstance(store.trouble, Mistake):
                    return result  # the store is closed, since its server may be gone
                if result.context is None or store.still_serves(
                    result.context, detected=bool(result.detected_at)
                ):
                    _WARM[name] = store
                    closing.pop_all()
                    return result
        raise ControlFailed("C1", "the unedited store no longer serves what was seeded")
    except Exception as error:
        return no_verdict(subject, case, 1, error, None)


@atexit.register
def _close_oldest(count: int = 0) -> None:
    """Close the stores that were used longest ago, until only `count` are left."""
    while len(_WARM) > count:
        _WARM.pop(next(iter(_WARM))).close()
