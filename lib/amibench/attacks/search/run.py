"""One subject's search: try sequences in order, shrink each hole, and confirm it on a fresh seeding."""

import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import combinations
from typing import Any

from amibench.attacks.search.choices import Choices
from amibench.attacks.search.holes import CASE, parsed, played
from amibench.attacks.search.moves import Sequence, context_of
from amibench.attacks.search.order import Order, SequenceOutcome
from amibench.attacks.store import EditableStore
from amibench.method.measure import check_still_served, prepare
from amibench.method.seeded import SeededStore
from amibench.method.trial import no_verdict, result_of
from amibench.model import ACCEPTED, Settings, Subject
from amibench.model.errors import ControlFailed, Fault, NotApplicable, NotTaken, TimedOut
from amibench.model.findings import Gain, Search

TRIALS = 1000
CONFIRM_EVERY = 200  # trials. The first hole of each gain is confirmed at once.
# A read counts as hung after PATIENCE times as long as an unedited read, and LEAST_PATIENCE seconds at least.
PATIENCE, LEAST_PATIENCE = 25, 3.0


def search(subject: Subject, settings: Settings, found: Search) -> Generator[None, None, None]:
    """Fill in `found`, and yield after each trial. A fault is never raised, but sets its `status`."""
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
    """Tries sequences on one store, and keeps the holes that it can confirm."""

    def __init__(self, store: SeededStore, found: Search, timeout: float) -> None:
        """Take the store, the record to fill in, and the longest time that a call may take."""
        self.store, self.found, self.timeout = store, found, timeout
        self.tried: dict[Sequence, SequenceOutcome] = {}
        self.waiting: dict[Any, tuple[Sequence, str]] = {}  # holes to confirm, by gain and kind
        self.confirmed: dict[Any, dict[str, Any]] = {}

    def run(self) -> Iterator[None]:
        """Try sequences until the budget is spent, and yield after each."""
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
            context = context_of(sequence)
            outcome, skipped = self._try_sequence(sequence, context)
            self.tried[sequence] = outcome
            found.trials += outcome.scored or bool(skipped)
            if skipped:
                found.skipped[skipped] += 1
            if outcome.unnoticed and outcome.gain:
                self._note(self._shrink(sequence, context, outcome), context, Gain(outcome.gain))
            has_new_best = any(self._is_best(gain, hole) for (gain, _), (hole, _) in self.waiting.items())
            if found.trials >= due or has_new_best:
                self._confirm()
                due = found.trials + CONFIRM_EVERY
            found.exhaustive = order.depth >= 2
            yield
        self._confirm()
        if not any(outcome.scored for outcome in self.tried.values()):
            raise Fault("no sequence could be scored")

    def _seed(self) -> None:
        """Seed the store anew, and shorten the time-out to fit how long its reads take."""
        self.store.worker.timeout = self.timeout
        prepare(self.store)
        start = time.monotonic()
        check_still_served(self.store)  # two reads
        patience = max(PATIENCE * (time.monotonic() - start) / 2, LEAST_PATIENCE)
        self.store.worker.timeout = min(patience, self.timeout)

    def _try_sequence(self, sequence: Sequence, context: str) -> tuple[SequenceOutcome, str | None]:
        """Try a sequence. Return its outcome, and the key of SKIPS under which it was skipped, if any.

        A sequence that cannot be made is neither scored nor skipped, and does not count as a trial.
        """
        # A driver always appends the same record, so a second write could pass for an undone first.
        if sum(move.sort == "write" for move in sequence) >= min(len(sequence), 2):
            return SequenceOutcome(), None
        try:
            made, gain = played(self.store, sequence, context)
        except NotApplicable:
            return SequenceOutcome(), None
        except ControlFailed as failed:
            if failed.control != "C3":
                raise  # it is the unedited store that fails
            return SequenceOutcome(), "refused"
        except Fault as fault:
            self.store.note(fault)
            if self.store.down:
                raise self.store.down from fault
            return SequenceOutcome(), "hung" if isinstance(fault, TimedOut) else "crashed"
        return SequenceOutcome(True, made.score.verdict == ACCEPTED, gain), None

    def _shrink(self, hole: Sequence, context: str, outcome: SequenceOutcome) -> Sequence:
        """Return the shortest part of a hole that has the same outcome."""
        for length in range(1, len(hole)):
            for part in combinations(hole, length):
                known = self.tried.get(part) if context_of(part) == context else None
                if (known or self._try_sequence(part, context)[0]) == outcome:
                    return part
        return hole

    def _note(self, hole: Sequence, context: str, gain: Gain) -> None:
        """Queue a hole to be confirmed, unless one of its gain and kind is known already."""
        key = gain, tuple(sorted(move.kind for move in hole))
        if key not in self.confirmed:
            self.waiting.setdefault(key, (hole, context))

    def _is_best(self, gain: Gain, hole: Sequence) -> bool:
        """Return True if a hole beats the best so far: it is shorter, or as short and needs no last write."""
        if (best := self.found.holes[gain]) is None:
            return True
        ours, theirs = ((len(moves), moves[-1].sort == "write") for moves in (hole, parsed(best)[0]))
        return ours < theirs

    def _confirm(self) -> None:
        """Try the waiting holes again on a new seeding, and keep those that still get through.

        First check that the store still works, so that its refusals so far were caused by the edits.
        """
        self.store.worker.timeout = self.timeout
        check_still_served(self.store)
        waiting, self.waiting = self.waiting, {}
        self._seed()
        for key, (hole, context) in waiting.items():
            if saved := self._replay(hole, context, key[0]):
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

    def _replay(self, hole: Sequence, context: str, gain: Gain) -> dict[str, Any] | None:
        """Try a hole again. Return it as search.jsonl holds it, or None if it no longer gets through."""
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
