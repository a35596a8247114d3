"""False alarms: what a store says, and serves, after a mishap in which nobody edited it.

A *mishap* is a writer that is killed, or two writers at once. Each writer notes in a *journal* every write
that the library acknowledged, so that a lost record can be told from one that was never written.
"""

import math
import random
import signal
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from amibench.method.controls import baselines
from amibench.method.seeded import SeededStore
from amibench.method.signals import new_signals
from amibench.model import A, B, Observation, Refusal, Signal, canonical
from amibench.model.errors import ControlFailed, Fault, NotApplicable, TimedOut
from amibench.model.findings import Tally
from amibench.model.store_file import AlarmNote
from amibench.runtime.workers.client import Worker
from amibench.runtime.workers.exercises import acknowledged
from amibench.runtime.workers.messages import Call

MOST_WRITES = 30  # of a writer that is left alone, and of one that waits to be killed
EACH_WRITES = 5  # of each of two writers
MOST_HANGS = 2  # then the tries stop, since each has taken a whole `timeout`


@dataclass
class Aftermath:
    """How one try of a mishap ended."""

    written: dict[str, list[str | None]] = field(default_factory=dict)  # what was acknowledged, by context
    alarms: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    lost: int = 0
    hung: bool = False
    crashed: bool = False

    def is_ours(self, note: AlarmNote) -> bool:
        """Return True if a note blames our driver for all that went wrong, and not just for a part."""
        troubles = [*self.alarms, "lost"] if self.lost else self.alarms
        said = note.saying or [""]
        return bool(note.ours and troubles) and all(any(words in text for words in said) for text in troubles)

    def note_fault(self, who: str, fault: Fault) -> None:
        """Record a process that hung or crashed as an alarm."""
        self.hung |= isinstance(fault, TimedOut)
        self.crashed |= bool(fault.exit_code)
        self.alarms.append(f"{who}: {fault}")


class Mishaps:
    """Causes mishaps in one seeded store, and counts the false alarms and lost records."""

    def __init__(self, store: SeededStore) -> None:
        """Take the baseline. Raise unless a writer that is left alone gives no alarm and loses nothing."""
        self.store, self.journals = store, store.home.root.parent
        self.baseline = [seen for context in (A, B) for seen in baselines(store, context)]
        self.seeded = {context: len(baselines(store, context)[0].served["history"]) for context in (A, B)}
        written = self.store.worker.write([self._restore_and_plan(MOST_WRITES)], "C2")
        seen = store.worker.read(A)
        self.baseline += [_observe_signals(written["signals"]), seen]
        # How many entries of the history one write makes.
        self.entries = max(len(seen.served.get("history", [])) - self.seeded[A], 0) // MOST_WRITES
        if None in acknowledged(self.journals / "0") and "history" in seen.served and not self.entries:
            raise NotApplicable("a second `append` adds no record; give the driver an `add(context, text)`")
        self._check_left_alone()

    def _check_left_alone(self) -> None:
        """Fail C2 if the undisturbed writes that were just made gave an alarm or were lost."""
        aftermath = self._examine(Aftermath({A: acknowledged(self.journals / "0")}))
        if aftermath.alarms or aftermath.lost:
            what = aftermath.alarms[0] if aftermath.alarms else f"{aftermath.lost} records are not served"
            raise ControlFailed("C2", f"after a run of writes by a writer that was left alone, {what}")

    def killed(self, tries: int, tick: Callable[[], object]) -> Tally:
        """Kill a writer `tries` times, and count what followed.

        The moments are spread evenly over the time of two writes, each at random within its share.
        """
        chance = random.Random(0)
        moments = (2 * (number + chance.random()) / tries for number in range(tries))
        return self._tally("killed", map(self._kill, moments), tick)

    def two_writers(self, tries: int, tick: Callable[[], object]) -> Tally:
        """Let two processes write at once `tries` times, by turns to one context and to two."""
        with _copy_worker(self.store.worker) as second, ThreadPoolExecutor(1) as pool:
            contexts = ((A, B)[number % 2] for number in range(tries))
            return self._tally("two_writers", map(partial(self._race, pool, second), contexts), tick)

    def _kill(self, moment: float) -> Aftermath:
        """Run a writer that is killed at this moment, which is counted in writes."""
        aftermath = Aftermath()
        try:
            self.store.worker.write([self._restore_and_plan(MOST_WRITES, killed_at=moment)], "C2")
        except Fault as fault:
            if fault.exit_code == 0:  # the writer raised before any mishap, so this is no false alarm
                raise
            if fault.exit_code != -signal.SIGKILL or len(acknowledged(self.journals / "0")) < 2:
                aftermath.note_fault("the writer", fault)
        aftermath.written[A] = acknowledged(self.journals / "0")
        return aftermath

    def _race(self, pool: ThreadPoolExecutor, second: Worker, context: str) -> Aftermath:
        """Run two writers at once: one on A, and one on `context`."""
        aftermath = Aftermath()
        self.store.restore(self.store.seeded.snapshot)
        for worker in (self.store.worker, second):
            worker.start()
        ours = self._plan_writes(0, A, EACH_WRITES, beside=str(self.journals / "1"))
        theirs = self._plan_writes(1, context, EACH_WRITES, beside=str(self.journals / "0"))
        other = pool.submit(self._contend, second, theirs, aftermath)
        self._contend(self.store.worker, ours, aftermath)
        other.result()
        for writer, name in enumerate((A, context)):
            aftermath.written.setdefault(name, []).extend(acknowledged(self.journals / str(writer)))
        return aftermath

    def _contend(self, worker: Worker, call: Call, aftermath: Aftermath) -> None:
        """Run one of two writers. Being turned away is no alarm, but being told of damage is."""
        try:
            written = worker.try_to_write([call])
            if "raised" in written:
                said = aftermath.refusals if written["refusal"] == Refusal.UNKNOWN else aftermath.alarms
                said.append(f"a writer: {written['raised']}")
        except Fault as fault:
            if fault.exit_code == 0 and "a mistake in the driver" not in str(fault):  # a lock
                aftermath.refusals.append(f"a writer: {fault}")
            else:
                aftermath.note_fault("a writer", fault)
        finally:
            Path(call.argument["journal"]).with_suffix(".ended").touch()

    def _tally(self, mishap: str, aftermaths: Iterable[Aftermath], tick: Callable[[], object]) -> Tally:
        """Examine the store after each try, and add up how the tries ended."""
        options = self.store.subject.options.items()
        notes = [n for n in self.store.kind.false_alarms if mishap in n.of and n.when.items() <= options]
        tally = Tally(declared=next((note.declared for note in notes if note.declared), None))
        for aftermath in map(self._examine, aftermaths):
            if aftermath.alarms and not tally.alarms:
                tally.example = aftermath.alarms[0]
            tally.example = tally.example or next(iter(aftermath.refusals), None)
            if ours := next((note.ours for note in notes if aftermath.is_ours(note)), None):
                tally.by_us, tally.ours = tally.by_us + 1, ours
            tally.tries += 1
            tally.troubled += bool(aftermath.alarms or aftermath.lost)
            tally.alarms += bool(aftermath.alarms)
            tally.lost += bool(aftermath.lost)
            tally.records_lost += aftermath.lost
            tally.refused += bool(aftermath.refusals)
            tally.hung += aftermath.hung
            tally.crashed += aftermath.crashed
            tick()
            if tally.hung >= MOST_HANGS:
                break
        if tally.troubled:  # a full disk, or a server that is down, is no false alarm
            self.store.worker.write([self._restore_and_plan(2)], "C2")
            self._check_left_alone()
        return tally

    def _examine(self, aftermath: Aftermath) -> Aftermath:
        """Read and audit in new processes, write once more, and read again.

        The write is there because a torn record may spoil only the next one.
        """
        try:
            if self._reads_clean(aftermath):
                written = self.store.worker.try_to_write([self._plan_writes(2, A, 1)])
                if "raised" in written:
                    aftermath.alarms.append(f"the next write: {written['raised']}")
                aftermath.alarms += self._list_new_signals(_observe_signals(written["signals"]))
                aftermath.written[A] += acknowledged(self.journals / "2")
                self._reads_clean(aftermath)
        except Fault as fault:  # such as a lock that the dead writer still holds
            aftermath.note_fault("the next process", fault)
        return aftermath

    def _reads_clean(self, aftermath: Aftermath) -> bool:
        """Read each context that was written, and note alarms and losses. Return True if none alarmed."""
        lost, alarms = 0, []
        for context, written in aftermath.written.items():
            seen = self.store.worker.read(context, edited=True)
            alarms += [f"{read}: {raised.error}" for read, raised in seen.raised.items()]
            alarms += [f"audit: {problem}" for problem in seen.audit or []] + self._list_new_signals(seen)
            if "history" in seen.served:
                lost += self._count_missing(context, written, seen.served["history"])
        aftermath.alarms += alarms
        aftermath.lost = max(aftermath.lost, lost)
        return not alarms

    def _count_missing(self, context: str, written: list[str | None], history: list[Any]) -> int:
        """Count the acknowledged writes that the history lacks.

        It looks for their texts, and also counts the entries: `append` writes the same text each time, and
        seeded records may be gone too.
        """
        served = canonical(history)
        short = self.seeded[context] + self.entries * len(written) - len(history)
        by_count = math.ceil(short / self.entries) if self.entries else 0
        return max(sum(text not in served for text in written if text), by_count)

    def _list_new_signals(self, seen: Observation) -> list[str]:
        """Return the signals that the baseline did not give."""
        return [f"{new.origin}: {new.text}" for new in new_signals(seen, self.baseline, {})]

    def _restore_and_plan(self, writes: int, **more: Any) -> Call:
        """Restore the seeded store, and return the call for a single writer to A."""
        self.store.restore(self.store.seeded.snapshot)
        return self._plan_writes(0, A, writes, **more)

    def _plan_writes(self, writer: int, context: str, writes: int, **more: Any) -> Call:
        """Empty a writer's journal, and return the call that makes it write texts of its own."""
        journal, first = self.journals / str(writer), 100 * (writer + 1)
        journal.write_bytes(b"")
        journal.with_suffix(".ended").unlink(missing_ok=True)
        run = {"journal": str(journal), "numbers": list(range(first, first + writes)), **more}
        return Call("cost.journaled", context, run)


def _copy_worker(worker: Worker) -> Worker:
    """Return a second worker with the same key and private folder.

    It imports the library for itself, since not every library can be forked.
    """
    second = copy(worker)
    second._process = None
    return second


def _observe_signals(signals: list[tuple[str, str, str]]) -> Observation:
    """Wrap a writer's signals as an observation, so that they compare with those of reads."""
    return Observation({}, signals=tuple(Signal(*heard) for heard in signals))
