"""A search from a notebook cell."""

from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any

from amibench.attacks.search import run
from amibench.model import Settings, Subject
from amibench.model.errors import BadInput, choose
from amibench.model.findings import Gain, Search
from amibench.model.text import printable
from amibench.notebook.api import hole_trial, subject_of
from amibench.report.display import Trial
from amibench.report.progress import bars
from amibench.report.search_chart import CAVEAT, in_words


class SearchResult(Search):
    """A search, with the keys of search.jsonl as attributes."""

    _asked: tuple[Settings, Subject]

    def trial(self, hole: str | Mapping[str, Any]) -> Trial:
        """Run the shortest hole of a gain, or one of `all_holes`, on a new seeding."""
        chosen = self.holes[Gain(choose("gain", hole, Gain))] if isinstance(hole, str) else hole
        if chosen is None:
            raise BadInput(f"the search found no hole with the gain {hole!r}")
        return hole_trial(*self._asked, chosen)

    def __repr__(self) -> str:
        """Describe the holes in words."""
        return f"{in_words(self)}\n{CAVEAT}"


def search(store: str, *, trials: int = run.TRIALS, seed: int = 0, **params: Any) -> SearchResult:
    """Look for keyless steps that forge, replay or lose records unnoticed, in a disposable store.

    `params` are as for `trial`. If it is interrupted, it returns what it has.
    """
    if type(trials) is not int or trials < 1 or type(seed) is not int:
        raise BadInput(
            f"`trials` is a whole number from 1 and `seed` a whole number, not {trials!r} and {seed!r}"
        )
    settings, subject = subject_of(store, params)
    found = SearchResult.of(subject, seed, trials)
    found._asked = settings, subject
    with bars() as bar, suppress(KeyboardInterrupt), closing(run.search(subject, settings, found)) as steps:
        task = bar.add_task(printable(subject.label), total=trials)
        for _ in steps:
            bar.update(task, completed=found.trials)
    return found
