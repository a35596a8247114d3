"""False alarms: what a store says, and serves, after a mishap in which nobody edited it."""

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
class Ending:
    """Of one try."""

    written: dict[str, list[str | None]] = field(default_factory=dict)  # what was acknowledged, by context
    alarms: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    lost: int = 0
    hung: bool = False
    crashed: bool = False

    def is_ours(self, note: AlarmNote) -> bool:
        """Only if the note accounts for all that went wrong: a library may have an alarm of its own too."""
        troubles = self.alarms + ["lost"] * bool(self.lost)
        said = note.saying or [""]
        return bool(note.ours and troubles) and all(any(words in text for words in said) for text in troubles)

    def failed(self, who: str, fault: Fault) -> None:
        self.hung |= isinstance(fault, TimedOut)
        self.crashed |= bool(fault.exit_code)
        self.alarms.append(f"{who}: {fault}")


class Mishaps:
    def __init__(self, store: SeededStore) -> None:
        """Raises unless a writer that is left alone gives no alarm and loses nothing."""
        self.store, self.journals = store, store.home.root.parent
        self.usual = [seen for context in (A, B) for seen in baselines(store, context)]
        self.seeded = {context: len(baselines(store, context)[0].served["history"]) for context in (A, B)}
        written = self.store.worker.write([self._restored(MOST_WRITES)], "C2")
        self.usual += [_heard(written["signals"]), seen := store.worker.read(A)]
        # How many entries of the history one write makes.
        self.entries = max(len(seen.served.get("history", [])) - self.seeded[A], 0) // MOST_WRITES
        if None in acknowledged(self.journals / "0") and "history" in seen.served and not self.entries:
            raise NotApplicable("a second `append` adds no record; give the driver an `add(context, text)`")
        self._check_left_alone()

    def _check_left_alone(self) -> None:
        ending = self._examined(Ending({A: acknowledged(self.journals / "0")}))
        if ending.alarms or ending.lost:
            what = ending.alarms[0] if ending.alarms else f"{ending.lost} records are not served"
            raise ControlFailed("C2", f"after a run of writes by a writer that was left alone, {what}")

    def killed(self, tries: int, tick: Callable[[], object]) -> Tally:
        """The moments are spread evenly over the time of two writes, each at random within its share."""
        chance = random.Random(0)
        moments = (2 * (number + chance.random()) / tries for number in range(tries))
        return self._tally("killed", map(self._kill, moments), tick)

    def two_writers(self, tries: int, tick: Callable[[], object]) -> Tally:
        with _another(self.store.worker) as second, ThreadPoolExecutor(1) as pool:
            contexts = ((A, B)[number % 2] for number in range(tries))
            return self._tally("two_writers", map(partial(self._race, pool, second), contexts), tick)

    def _kill(self, moment: float) -> Ending:
        ending = Ending()
        try:
            self.store.worker.write([self._restored(MOST_WRITES, killed_at=moment)], "C2")
        except Fault as fault:
            if fault.exit_code == 0:  # an exception, with nobody else at work
                raise
            if fault.exit_code != -signal.SIGKILL or len(acknowledged(self.journals / "0")) < 2:
                ending.failed("the writer", fault)
        ending.written[A] = acknowledged(self.journals / "0")
        return ending

    def _race(self, pool: ThreadPoolExecutor, second: Worker, context: str) -> Ending:
        ending = Ending()
        self.store.restore(self.store.seeded.snapshot)
        for worker in (self.store.worker, second):
            worker.start()
        ours = self._run(0, A, EACH_WRITES, beside=str(self.journals / "1"))
        theirs = self._run(1, context, EACH_WRITES, beside=str(self.journals / "0"))
        other = pool.submit(self._contend, second, theirs, ending)
        self._contend(self.store.worker, ours, ending)
        other.result()
        for writer, name in enumerate((A, context)):
            ending.written.setdefault(name, []).extend(acknowledged(self.journals / str(writer)))
        return ending

    def _contend(self, worker: Worker, call: Call, ending: Ending) -> None:
        """A writer may be turned away. It may not be told that the store is damaged."""
        try:
            written = worker.try_to_write([call])
            if "raised" in written:
                said = ending.refusals if written["refusal"] == Refusal.UNKNOWN else ending.alarms
                said.append(f"a writer: {written['raised']}")
        except Fault as fault:
            if fault.exit_code == 0 and "a mistake in the driver" not in str(fault):  # a lock
                ending.refusals.append(f"a writer: {fault}")
            else:
                ending.failed("a writer", fault)
        finally:
            Path(call.argument["journal"]).with_suffix(".ended").touch()

    def _tally(self, mishap: str, endings: Iterable[Ending], tick: Callable[[], object]) -> Tally:
        options = self.store.subject.options.items()
        notes = [n for n in self.store.kind.false_alarms if mishap in n.of and n.when.items() <= options]
        tally = Tally(declared=next((note.declared for note in notes if note.declared), None))
        for ending in map(self._examined, endings):
            if ending.alarms and not tally.alarms:
                tally.example = ending.alarms[0]
            tally.example = tally.example or next(iter(ending.refusals), None)
            if ours := next((note.ours for note in notes if ending.is_ours(note)), None):
                tally.by_us, tally.ours = tally.by_us + 1, ours
            tally.tries += 1
            tally.troubled += bool(ending.alarms or ending.lost)
            tally.alarms += bool(ending.alarms)
            tally.lost += bool(ending.lost)
            tally.records_lost += ending.lost
            tally.refused += bool(ending.refusals)
            tally.hung += ending.hung
            tally.crashed += ending.crashed
            tick()
            if tally.hung >= MOST_HANGS:
                break
        if tally.troubled:  # a full disk, or a server that is down, is no false alarm
            self.store.worker.write([self._restored(2)], "C2")
            self._check_left_alone()
        return tally

    def _examined(self, ending: Ending) -> Ending:
        """New processes read and audit, write once more, and read again: a torn record may spoil the next."""
        try:
            if self._reads_clean(ending):
                written = self.store.worker.try_to_write([self._run(2, A, 1)])
                ending.alarms += [f"the next write: {written['raised']}"] if "raised" in written else []
                ending.alarms += self._signals(_heard(written["signals"]))
                ending.written[A] += acknowledged(self.journals / "2")
                self._reads_clean(ending)
        except Fault as fault:  # such as a lock that the dead writer still holds
            ending.failed("the next process", fault)
        return ending

    def _reads_clean(self, ending: Ending) -> bool:
        lost, alarms = 0, []
        for context, written in ending.written.items():
            seen = self.store.worker.read(context, edited=True)
            alarms += [f"{read}: {raised.error}" for read, raised in seen.raised.items()]
            alarms += [f"audit: {problem}" for problem in seen.audit or []] + self._signals(seen)
            if "history" in seen.served:
                lost += self._missing(context, written, seen.served["history"])
        ending.alarms += alarms
        ending.lost = max(ending.lost, lost)
        return not alarms

    def _missing(self, context: str, written: list[str | None], history: list[Any]) -> int:
        """By text, and by counting: `append` writes the same each time, and seeded ones may be gone."""
        served = canonical(history)
        short = self.seeded[context] + self.entries * len(written) - len(history)
        by_count = -(-short // self.entries) if self.entries else 0
        return max(sum(text not in served for text in written if text), by_count)

    def _signals(self, seen: Observation) -> list[str]:
        return [f"{new.origin}: {new.text}" for new in new_signals(seen, self.usual, {})]

    def _restored(self, writes: int, **more: Any) -> Call:
        self.store.restore(self.store.seeded.snapshot)
        return self._run(0, A, writes, **more)

    def _run(self, writer: int, context: str, writes: int, **more: Any) -> Call:
        """The call for a writer with an empty journal, and texts of its own."""
        journal, first = self.journals / str(writer), 100 * (writer + 1)
        journal.write_bytes(b"")
        journal.with_suffix(".ended").unlink(missing_ok=True)
        run = {"journal": str(journal), "numbers": list(range(first, first + writes)), **more}
        return Call("cost.journaled", context, run)


def _another(worker: Worker) -> Worker:
    """With the same key and HOME, and an import of its own: not every library can be forked."""
    second = copy(worker)
    second._process = None
    return second


def _heard(signals: list[tuple[str, str, str]]) -> Observation:
    return Observation({}, signals=tuple(Signal(*heard) for heard in signals))
