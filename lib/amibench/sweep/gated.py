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
    def __init__(self, *args: Any, tell: Callable[[str], object], **keys: Any) -> None:
        super().__init__(*args, **keys)
        self._tell, self.done = tell, 0

    def tell(self, what: str) -> None:
        self._unless_stopping()
        self._tell(f"{self.subject.label}: {what}")

    def run(self) -> None:
        self.tell("installing and seeding")
        super().run()

    def results(self, lock: Lock) -> Lines:
        yield from super().results(lock)
        if self.settings.search:
            from amibench.attacks.search.run import search

            found = Search.of(self.subject, SEED, self.settings.search)
            for _ in search(self.subject, self.settings, found):
                self.tell(f"searched {found.trials} of {found.budget} sequences")
            self._unless_stopping()
            write_text(self.work / SEARCH_FILE, json.dumps(vars(found), allow_nan=False) + "\n")

    def _tick(self) -> None:
        self.done += 1
        self.tell(f"{self.done} of {self.trials} trials")
