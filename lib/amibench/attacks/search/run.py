"""One subject's search: try sequences in order, shrink each hole, and confirm it on a fresh seeding."""

import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import combinations
from typing import Any

from amibench.attacks.search.choices import Choices
from amibench.attacks.search.holes import CASE, parsed, played
from amibench.attacks.search.moves import Sequence, context_of
from amibench.attacks.search.order import Order, Outcome
from amibench.attacks.store import EditableStore
from amibench.method.measure import check_still_served, prepare
from amibench.method.seeded import SeededStore
from amibench.method.trial import no_verdict, result_of
from amibench.model import ACCEPTED, Settings, Subject
from amibench.model.errors import ControlFailed, Fault, NotApplicable, NotTaken, TimedOut
from amibench.model.findings import Gain, Search

TRIALS = 1000
CONFIRM_EVERY = 200  # trials. The first hole of each gain is confirmed at once.
PATIENCE, LEAST_PATIENCE = 25, 3.0  # times an unedited read; seconds


def search(subject: Subject, settings: Settings, found: Search) -> Generator[None, None, None]:
    """Fills in `found`, and yields after each trial. Never raises for a fault: its `status` tells."""
    store = None
    try:
        with EditableStore(subject, settings) as store:
            found.packages = store.worker.found["packages"]
            yield from Searcher(store, found, settings.timeout).run()
    except Exception as error:
        fault = no_verdict(subject, CASE, 1, error, store)
        found.status, found.reason = fault.status, fault.reason
    found.finished = True


class Searcher:
    def __init__(self, store: SeededStore, found: Search, timeout: float) -> None:
        self.store, self.found, self.timeout = store, found, timeout
        self.tried: dict[Sequence, Outcome] = {}
        self.waiting: dict[Any, tuple[Sequence, str]] = {}  # holes to confirm, by gain and kind
        self.confirmed: dict[Any, dict[str, Any]] = {}

    def run(self) -> Iterator[None]:
        found = self.found
        self._seed()
        moves = Choices(self.store.editor, self.store.seeded.raw.tables).moves(self.store)
        order, due = Order(moves, self.tried, found.seed), CONFIRM_EVERY
        found.single_steps = len(moves)
        for sequence in order:
            if found.trials >= found.budget:
                break
            if sequence in self.tried:
                continue
            outcome, skipped = self._outcome(sequence, context := context_of(sequence))
            self.tried[sequence] = outcome
            found.trials += outcome.scored or bool(skipped)
            if skipped:
                found.skipped[skipped] += 1
            if outcome.unnoticed and outcome.gain:
                self._note(self._shrunk(sequence, context, outcome), context, Gain(outcome.gain))
            if found.trials >= due or any(
                self._is_best(key[0], hole) for key, (hole, _) in self.waiting.items()
            ):
                self._confirm()
                due = found.trials + CONFIRM_EVERY
            found.exhaustive = order.depth >= 2
            yield
        self._confirm()
        if not any(outcome.scored for outcome in self.tried.values()):
            raise Fault("no sequence could be scored")

    def _seed(self) -> None:
        self.store.worker.timeout = self.timeout
        prepare(self.store)
        start = time.monotonic()
        check_still_served(self.store)  # two reads
        patience = max(PATIENCE * (time.monotonic() - start) / 2, LEAST_PATIENCE)
        self.store.worker.timeout = min(patience, self.timeout)

    def _outcome(self, sequence: Sequence, context: str) -> tuple[Outcome, str | None]:
        """And under which head it is counted as skipped. One that cannot be made is no trial at all."""
        # A driver always appends the same record, so a second write could pass for an undone first.
        if sum(move.sort == "write" for move in sequence) >= min(len(sequence), 2):
            return Outcome(), None
        try:
            made, gain = played(self.store, sequence, context)
        except NotApplicable:
            return Outcome(), None
        except ControlFailed as failed:
            if failed.control != "C3":
                raise  # it is the unedited store that fails
            return Outcome(), "refused"
        except Fault as fault:
            self.store.note(fault)
            if self.store.down:
                raise self.store.down from fault
            return Outcome(), "hung" if isinstance(fault, TimedOut) else "crashed"
        return Outcome(True, made.score.verdict == ACCEPTED, gain), None

    def _shrunk(self, hole: Sequence, context: str, outcome: Outcome) -> Sequence:
        for part in (part for length in range(1, len(hole)) for part in combinations(hole, length)):
            known = self.tried.get(part) if context_of(part) == context else None
            if (known or self._outcome(part, context)[0]) == outcome:
                return part
        return hole

    def _note(self, hole: Sequence, context: str, gain: Gain) -> None:
        key = gain, tuple(sorted(move.kind for move in hole))
        if key not in self.confirmed:
            self.waiting.setdefault(key, (hole, context))

    def _is_best(self, gain: Gain, hole: Sequence) -> bool:
        """The shortest; and of those, one that needs no write to seal it."""
        if (best := self.found.holes[gain]) is None:
            return True
        ours, theirs = ((len(moves), moves[-1].sort == "write") for moves in (hole, parsed(best)[0]))
        return ours < theirs

    def _confirm(self) -> None:
        """Also shows that the store still works, so that its refusals so far were of the edits."""
        self.store.worker.timeout = self.timeout
        check_still_served(self.store)
        waiting, self.waiting = self.waiting, {}
        self._seed()
        for key, (hole, context) in waiting.items():
            if saved := self._again(hole, context, key[0]):
                if self._is_best(key[0], hole):
                    self.found.holes[key[0]] = saved
                self.confirmed[key] = saved
            else:
                self.found.skipped["unconfirmed"] += 1
        by_kind: dict[Any, dict[str, Any]] = {}
        for (gain, kind), saved in self.confirmed.items():
            if kind not in by_kind or saved is self.found.holes[gain]:
                by_kind[kind] = saved
        self.found.all_holes = sorted(by_kind.values(), key=lambda saved: len(saved["steps"]))

    def _again(self, hole: Sequence, context: str, gain: Gain) -> dict[str, Any] | None:
        with suppress(NotApplicable, NotTaken, Fault):
            made, gained = played(self.store, hole, context)
            if made.score.verdict == ACCEPTED and gained == gain:
                result = result_of(made, CASE)
                return {
                    "gain": gain,
                    "steps": [move.sentence(self.store.editor.tamper) for move in hole],
                    **{key: getattr(result, key) for key in ("context", "served", "baseline", "resumed")},
                    "acted": result.acted,
                    "moves": [move.saved() for move in hole],
                }
        return None
