"""One subject of a sweep: reuse its saved results, or run the template notebook for it."""

import json
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from amibench.model import Subject
from amibench.model.errors import Fault, NoVerdict
from amibench.model.paths import TEMPLATE
from amibench.model.results import RESULTS, read_results
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import LOCK_NAME, Lock, resolve
from amibench.runtime.workers.kept import scratch_folder
from amibench.sweep import notebook
from amibench.sweep.fingerprint import file_hashes, fingerprint
from amibench.sweep.folder import RunFolder
from amibench.sweep.job import JOB, OUTCOME, PROGRESS, Job

NOTEBOOK = "subject.ipynb"
FINAL = {"scored", "not_applicable"}  # any other status may pass, so it is tried again


class SubjectRun:
    def __init__(
        self, subject: Subject, folder: RunFolder, stopping: threading.Event, *, fresh: bool
    ) -> None:
        self.subject, self.folder, self.stopping, self.fresh = subject, folder, stopping, fresh
        self.stage, self._started = "waiting", 0.0
        self.record: dict[str, Any] | None = None
        self._progress: Path | None = None

    @property
    def trials_done(self) -> int:
        with suppress(OSError):
            return self._progress.stat().st_size if self._progress else 0
        return 0

    def run(self) -> None:
        self.stage, self._started = "installing", time.time()
        lock, key, failure = None, None, None
        try:
            lock = resolve(self.subject)
            key = fingerprint(self.subject, self.folder.settings, lock)
        except Exception as error:
            failure = error
        if key and not self.fresh and (saved := self._reusable(key)):
            self.record, self.stage = saved, "reused"
            return
        with scratch_folder() as scratch:
            job = Job(self.subject, self.folder.settings, folder=scratch)
            if lock and not failure:
                failure = self._measure(job, scratch, lock)
            if failure and self.stopping.is_set():
                return  # the interruption is not the subject's result
            if failure:
                job.give_up(failure)
            self.record, self.stage = self._save(scratch, lock, key), "done"

    def _reusable(self, key: str) -> dict[str, Any] | None:
        saved = self.folder.saved(self.subject)
        if not saved or saved["fingerprint"] != key or not set(saved["statuses"]) <= FINAL:
            return None
        return saved if file_hashes(self.subject, list(saved["own_files"])) == saved["own_files"] else None

    def _measure(self, job: Job, scratch: Path, lock: Lock) -> Exception | None:
        try:
            job.python = str(interpreter(lock))
            job.write()
            self.stage, self._progress = "measuring", scratch / PROGRESS
            notebook.execute(TEMPLATE, scratch / NOTEBOOK, scratch, {"job_file": JOB})
        except NoVerdict as error:
            return error
        except Exception as error:
            last_line = str(error).strip().rpartition("\n")[2]
            return Fault(f"the subject's notebook failed: {type(error).__name__}: {last_line}")
        # papermill only warns where it could not set the parameter.
        return None if (scratch / OUTCOME).exists() else Fault("the subject's notebook gave no results")

    def _save(self, scratch: Path, lock: Lock | None, key: str | None) -> dict[str, Any]:
        outcome = json.loads((scratch / OUTCOME).read_text())
        statuses: set[str] = set()
        packages: dict[str, str] = {}
        for result in read_results(scratch):
            statuses.add(result["status"])
            packages |= result["packages"]
        if lock:
            with suppress(OSError):  # a wheel that the lock names may be what was missing
                lock.save(scratch)
        files = [scratch / RESULTS, scratch / NOTEBOOK, scratch / LOCK_NAME, *scratch.glob("*.whl")]
        own = [self.subject.path(file) for file in outcome["own_files"]]
        if any(not file.exists() or file.stat().st_ctime > self._started for file in own):
            key = None  # edited meanwhile: its hash is not that of the code that was measured
        return self.folder.save(
            self.subject,
            [file for file in files if file.exists()],
            fingerprint=key,
            statuses=sorted(statuses),
            packages=packages,
            controls=outcome["controls"],
            reach=outcome["reach"],
            own_files=file_hashes(self.subject, outcome["own_files"]),
        )
