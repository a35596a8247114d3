"""One subject of a sweep: reuse its saved results, or run the template notebook for it."""

import json
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from amibench.model import Settings, Subject
from amibench.model.catalog import is_local, is_range
from amibench.model.errors import Fault
from amibench.model.paths import TEMPLATE
from amibench.model.results import read_manifest, read_results
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import LOCK_NAME, Lock, read_lock
from amibench.sweep import notebook
from amibench.sweep.fingerprint import file_hashes
from amibench.sweep.folder import RECORD, RunFolder
from amibench.sweep.measurement import LAYOUT, PROGRESS, Lines, Measurement
from amibench.sweep.params.subjects import LONGEST_NAME
from amibench.sweep.repeat import entry_of, pinned
from amibench.sweep.template import parameters_of

NOTEBOOK, OUT = "subject.ipynb", "measured"
FINAL = {"scored", "not_applicable"}  # any other status may be temporary, so it is measured again


class SubjectRun(Measurement):
    """A measurement that runs in the template notebook, in a kernel of its own."""

    def __init__(self, subject: Subject, folder: RunFolder, *, fresh: bool) -> None:
        """Plan the trials. With `fresh`, saved results are never reused."""
        super().__init__(subject, folder)
        self.fresh, self.stage, self.reused = fresh, "waiting", False

    @property
    def trials_done(self) -> int:
        """Count the trials that the notebook has finished so far."""
        with suppress(OSError):
            return sum(file.stat().st_size for file in self.work.rglob(PROGRESS))
        return 0

    def run(self) -> None:
        """Measure the subject, or reuse its saved results."""
        self.stage = "installing"
        super().run()

    def reuse(self) -> bool:
        """Take over the saved results, and return True, if nothing that they depend on has changed."""
        saved = None if self.fresh else self.folder.saved(self.subject)
        if (
            saved
            and saved["fingerprint"] == self.facts["fingerprint"]
            and set(saved["statuses"]) <= FINAL
            and file_hashes(self.subject, list(saved["own_files"])) == saved["own_files"]
        ):
            self.reused, self.record = True, saved
        return self.reused

    def results(self, lock: Lock) -> Lines:
        """Run the notebook, and yield its results once each is known to be of the planned trial."""
        interpreter(lock)
        self.stage, asked = "measuring", self._make_entry()
        try:
            parameters = parameters_of(asked, self.settings, OUT)
            notebook.execute(TEMPLATE, self.work / NOTEBOOK, self.work, parameters)
        except Exception as error:
            last_line = str(error).strip().rpartition("\n")[2]
            raise Fault(f"the subject's notebook failed: {type(error).__name__}: {last_line}") from None
        self._adopt(lock)
        options = {key: asked[key] for key in self.subject.options}
        expected = {"store": asked["store"], "options": options}
        expected |= {"env": self.subject.env, "tamper": self.subject.tamper}
        planned = [(repeat, case) for repeat, cases in self.planned.items() for case in cases]
        for line, trial in zip_longest(read_results(self.work / OUT), planned):
            if not line or trial != (line["repeat"], (line["edit"], line["variant"])):
                raise Fault("the subject's notebook ran other trials than it was given")
            given = dict(line)
            if line["picked"]:  # the workbench had to choose a `tamper` of its own
                given["tamper"] = self.subject.tamper
            for key, value in expected.items():
                if given[key] != value:
                    raise Fault(
                        f"the subject's notebook measured another subject, with the {key} {line[key]}"
                    )
            # The notebook spells paths from its own folder; results keep them as the user typed them.
            typed = {key: getattr(self.subject, key) for key in ("name", "store", "options")}
            yield line | typed | {"subject": self.subject.label}

    def _make_entry(self) -> dict[str, Any]:
        """Return the subject's keys for the notebook.

        They name a file only where they must, so that the executed notebook runs again from any folder.
        """
        entry, asked = entry_of(self.subject, self.work), self.subject.packages
        held = pinned(self.subject, self.work, LOCK_NAME, {})
        if self.subject.lock or any(map(is_local, asked.values())):
            entry |= held
        elif not self.subject.python and any(at == "latest" or is_range(at) for at in asked.values()):
            entry["packages"] = held["packages"]
        return entry | {"name": entry["name"][:LONGEST_NAME]}

    def _adopt(self, lock: Lock) -> None:
        """Take over what the notebook found, if it kept to the packages and settings that it was given."""
        manifest = read_manifest(self.work / OUT)
        if not manifest.get("complete"):
            raise Fault("the subject's notebook gave no results")
        place = self.work / OUT / manifest["subjects"][0]["folder"]
        settings = Settings(**manifest["settings"] | {"edits": tuple(manifest["settings"]["edits"])})
        if settings != self.settings or read_lock(place / LOCK_NAME).key != lock.key:
            raise Fault("the subject's notebook measured another subject: its packages or settings differ")
        with suppress(FileNotFoundError):
            (place / LAYOUT).replace(self.work / LAYOUT)
        record = json.loads((place / RECORD).read_text())
        own = [str((self.work / file).resolve()) for file in record["own_files"]]
        self.facts |= {"controls": record["controls"], "reach": record["reach"], "own_files": own}
