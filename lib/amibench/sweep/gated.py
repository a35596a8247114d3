"""A subject as the gate measures it: its trials, and then the search that params ask for."""

import json
from collections.abc import Callable
from typing import Any

from amibench.model.files import write_text
from amibench.model.findings import SEARCH_FILE, Search
from amibench.runtime.environments.locks import Lock
from amibench.sweep.measurement import Lines, Measurement

SEED = 0  # the gate must give one answer on every run


class Gated(Measurement):
    """A measurement that reports its progress, and ends with a search if the params ask for one."""

    def __init__(self, *args: Any, tell: Callable[[str], object], **keys: Any) -> None:
        """Take the arguments of `Measurement`, and a function that is given each line of progress."""
        super().__init__(*args, **keys)
        self._tell = tell
        self._trials_done = self._tries_begun = 0

    def tell(self, what: str) -> None:
        """Report a line of progress, unless the run has been stopped."""
        self._raise_if_stopping()
        self._tell(f"{self.subject.label}: {what}")

    def run(self) -> None:
        """Measure the subject and save its results."""
        self.tell("installing and seeding")
        super().run()

    def results(self, lock: Lock) -> Lines:
        """Yield the result of each trial. Then run the search, and write what it found."""
        yield from super().results(lock)
        if self.settings.search:
            from amibench.attacks.search.run import search

            found = Search.of(self.subject, SEED, self.settings.search)
            for _ in search(self.subject, self.settings, found):
                self.tell(f"searched {found.trials} of {found.budget} sequences")
            self._raise_if_stopping()
            write_text(self.work / SEARCH_FILE, json.dumps(vars(found), allow_nan=False) + "\n")

    def _begin_try(self) -> None:
        """Count tries too, since one trial can take a minute."""
        self._tries_begun += 1
        self._tell_counts()

    def _count_trial(self) -> None:
        self._trials_done += 1
        self._tell_counts()

    def _tell_counts(self) -> None:
        self.tell(f"{self._trials_done} of {self.trials} trials, tries so far: {self._tries_begun}")
