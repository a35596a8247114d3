"""Every trial of one subject, saved into a run's folder."""

import json
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from amibench.attacks.store import EditableStore
from amibench.editors.own_edit import planned_trial
from amibench.method.lanes import run_in_two_lanes
from amibench.method.measure import run_repeat
from amibench.method.trial import no_verdict
from amibench.model import Subject
from amibench.model.files import write_text
from amibench.model.results import RESULTS
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import Lock, resolve
from amibench.sweep.fingerprint import file_hashes, fingerprint
from amibench.sweep.folder import RunFolder

Lines = Iterator[dict[str, Any]]
LAYOUT = "layout.toml"  # what the learnt editor found
PROGRESS = ".progress"  # a byte for each finished trial, for another process to count


class Measurement:
    """One subject's trials, run in this process. Whatever goes wrong, each planned trial gets a result."""

    def __init__(self, subject: Subject, folder: RunFolder, *, reusable: bool = True) -> None:
        """Plan the trials. `reusable` takes a fingerprint, so that a later sweep can reuse the results."""
        self.subject, self.folder, self.settings = subject, folder, folder.settings
        self.work, self.reusable = folder.workspace(subject), reusable
        # The cases of each repeat. A subject's own edits are few, so every repeat has them.
        self.planned = {
            repeat: [*self.settings.cases_of(repeat), *subject.own_cases]
            for repeat in range(1, self.settings.repeats + 1)
        }
        self.trials = sum(map(len, self.planned.values()))
        self.has_two_cores = False  # whether its trials may share two cores
        self.stopping = threading.Event()  # set by whoever runs it in a thread
        self.record: dict[str, Any] = {}  # subject.json, once it is saved
        self.facts: dict[str, Any] = {"fingerprint": None, "controls": [], "reach": {}, "own_files": []}

    def run(self) -> None:
        """Install the subject's packages, run its trials, and save the results in the run's folder."""
        started = time.time()
        with self.folder.working_on(self.subject):
            try:
                lock = resolve(self.subject)
                lock.save(self.work)
                if self.reusable:
                    self.facts["fingerprint"] = fingerprint(self.subject, self.settings, lock)
                if self.reuse():
                    return
                self._write(self.results(lock))
            except Exception as error:
                self._write(self.failures(error))
            own = self.facts["own_files"]
            if any(not file.exists() or file.stat().st_ctime > started for file in map(Path, own)):
                self.facts["fingerprint"] = None  # edited meanwhile: not the code that was measured
            self.facts["own_files"] = file_hashes(self.subject, own)
            self.record = self.folder.save(self.subject, self.facts)

    def reuse(self) -> bool:
        """Take over saved results if they are still valid, and return True. Only `SubjectRun` does."""
        return False

    def results(self, lock: Lock) -> Lines:
        """Yield the result of each planned trial, and note the controls and other facts on the way."""
        python = interpreter(lock)

        def open_store() -> EditableStore:
            store = EditableStore(self.subject, self.settings, python)
            store.before_a_try = self._begin_try
            return store

        with open_store() as store:
            run = (
                partial(run_in_two_lanes, store, open_store)
                if self.has_two_cores
                else partial(run_repeat, store)
            )
            for repeat, cases in self.planned.items():
                results, controls = run(cases, repeat, self._count_trial, planned_trial)
                self._raise_if_stopping()
                self.facts["controls"].append(controls)
                yield from (vars(one) | {"packages": lock.local | one.packages} for one in results)
            if describe := getattr(store.editor, "describe", None):
                write_text(self.work / LAYOUT, store.worker.scrub(describe()))
            own = [str(self.subject.path(file)) for file in sorted(store.worker.own_files)]
            self.facts |= {"reach": store.reach, "own_files": own, "exempt": dict(store.editor.exempt)}

    def failures(self, error: Exception) -> Lines:
        """Yield a result without a verdict for each planned trial, with this error as the reason."""
        self._raise_if_stopping()
        self.facts["controls"] = [dict.fromkeys(("C1", "C2", "C3"), "not run")] * self.settings.repeats
        for repeat, cases in self.planned.items():
            for case in cases:
                yield vars(no_verdict(self.subject, case, repeat, error, None))

    def _write(self, lines: Lines) -> None:
        """Write the results into the workspace, and note which statuses and packages they have."""
        statuses: set[str] = set()
        packages: dict[str, str] = {}
        with (self.work / RESULTS).open("w") as file:
            for line in lines:
                file.write(json.dumps(line, allow_nan=False) + "\n")
                statuses.add(line["status"])
                packages |= line["packages"]
        self.facts |= {"statuses": sorted(statuses), "packages": packages}

    def _raise_if_stopping(self) -> None:
        if self.stopping.is_set():
            raise CancelledError  # the interruption is not the subject's result

    def _begin_try(self) -> None:
        """Stop between two tries if that was asked for, since one trial can take a minute."""
        self._raise_if_stopping()

    def _count_trial(self) -> None:
        """Add a byte to the file from which the sweep's own process reads the progress."""
        with suppress(OSError), (self.work / PROGRESS).open("ab") as progress:
            progress.write(b".")
