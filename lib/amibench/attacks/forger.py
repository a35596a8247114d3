"""Runs the *forger*: the store's library with other keys, which is handed whatever the store makes public.

A *primitive* is a hash, MAC, signature, cipher, random source or clock. A result that a primitive gave the
owner, and that can be seen in the store, is public. The forger never holds a secret, so whatever the owner
then serves is a real forgery.

A worker writes under a *script*, which sets its clock and says which results to hand it. Each write has a
named *moment*, and a *slot* names one call of a primitive, so that the owner's calls and the forger's can be
matched. docs/method.md describes the steps.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from amibench.attacks.history import HistoryWrite, history_of
from amibench.attacks.public import Shown
from amibench.editors.respelling import shows_any
from amibench.editors.values import is_time
from amibench.method import controls
from amibench.method.raw import Raw
from amibench.method.seeded import Genuine, Party, SeededStore, Snapshot
from amibench.method.steps import Replace
from amibench.method.tries import Try, make_if_possible
from amibench.model import ACCEPTED, A, B, Effect, canonical
from amibench.model.errors import ControlFailed, Fault, NotApplicable, ServerFault, Undecided
from amibench.runtime.workers.messages import Logged, Moment, Script
from amibench.runtime.workers.tape import RANDOM, SHORTEST_SECRET
from amibench.storage.tables import Cells, Tables, content

TICK = 1.001  # seconds between moments: whole seconds differ, and so do their fractions
GUESSABLE_BYTES = 3  # a result so short, such as the ciphertext of a flag, is no secret


class Timing(NamedTuple):
    """Whether a record's time, and its random values, move with its content or stay in their place."""

    time_moves: bool = False
    chance_moves: bool = False


STAYING = Timing()


class ScriptedStore(NamedTuple):
    """A store that was written under a script, with the log of what the primitives returned."""

    snapshot: Snapshot
    raw: Raw
    log: list[Logged]
    originals: dict[str, dict[str, str]]


class Forger:
    """Records the owner's history and rehearses it. It can then write any edited history."""

    def __init__(self, store: SeededStore) -> None:
        """Record and rehearse the history. Raise ControlFailed if the owner cannot write it again."""
        self._store, self.history = store, history_of(store)
        moments = self.history.moments
        start = time.time() - TICK * (len(moments) + 2)  # in the past, so that no record is from the future
        self._times = {name: start + TICK * number for number, name in enumerate(["open", *moments])}
        self._remembered: dict[str, str] = {}  # the owner's public results, by the forger's input
        self._secrets: list[str] = []  # the forger's own random values that are long enough to be keys
        self.reads: dict[str, list[Logged]] = {}  # what its primitives give as it reads the unedited store
        self.has_checksums = False  # whether it can work out any stored result by itself
        self._record()
        self._rehearse()

    def _record(self) -> None:
        """Let the owner's library write the history, and log what its primitives return."""
        store, writes = self._store, self.history.unedited()
        recorded = self._write(
            store.recorder, writes, self._build_script(self._list_moments(writes), seed=None)
        )
        if recorded is None:
            raise ControlFailed("C1", "the library raised an exception as it wrote the history")
        self.recorded, self.shown = recorded, Shown(recorded.raw.tables)
        self.view = store.seeded_as(Genuine(recorded.snapshot, recorded.raw))
        self.contexts = [A, B, *store.other_contexts(A), *store.other_contexts(B)]
        for context in self.contexts:
            served, seeded = (controls.baselines(one, context)[0].served for one in (self.view, store))
            if len(served["history"]) < min(len(seeded["history"]), self.history.count):
                raise ControlFailed("C1", "the library serves fewer records than it wrote")

    def _rehearse(self) -> None:
        """Write and read the same history as the forger, and remember each public result by its input."""
        store, writes = self._store, self.history.unedited()
        public = self._find_public(self.recorded.log)
        self._nonces = {
            one.slot: public[one.slot] for one in _select_random(self.recorded.log) if one.slot in public
        }
        script = self._build_script(self._list_moments(writes), seed=store.forger.worker.key, handed=public)
        self._rehearsed = self._write(store.forger, writes, script)
        if self._rehearsed is None:
            return
        self._remember(self._rehearsed.log)
        self._secrets = [
            one.value
            for one in _select_random(self._rehearsed.log)
            if one.own and len(one.value) >= 2 * SHORTEST_SECRET
        ]
        for context in self.contexts:
            store.restore(self.recorded.snapshot)
            script = self._build_script([Moment("read", None)], seed=None)
            public = self._find_public(_parse_log(store.recorder.worker.log_a_read(context, script)))
            store.restore(self.recorded.snapshot)
            self.reads[context] = self.read(context, public)
            self._remember(self.reads[context])
            stored = (one for one in self.reads[context] if one.input != RANDOM and one.slot in public)
            self.has_checksums |= any(one.own and len(one.value) > 2 * GUESSABLE_BYTES for one in stored)

    def _find_public(self, log: list[Logged]) -> dict[str, tuple[str, str]]:
        """Return, by slot, the bits of the owner's results that the store shows, and their mask."""
        found = {}
        masks = {value: self.shown.mask(bytes.fromhex(value)) for value in {one.value for one in log}}
        for one in log:
            value, mask = bytes.fromhex(one.value), masks[one.value]
            if one.input != RANDOM and len(value) <= GUESSABLE_BYTES:
                mask = b"\xff" * len(value)
            if any(mask):
                visible = (int.from_bytes(value) & int.from_bytes(mask)).to_bytes(len(value))
                found[one.slot] = visible.hex(), mask.hex()
        return found

    def _remember(self, log: list[Logged]) -> None:
        """Keep each result that the forger was handed, so that the same input gets it again."""
        for one in log:
            if not one.own and one.input != RANDOM:
                self._remembered.setdefault(one.input, one.value)

    @cached_property
    def keyed_results(self) -> list[bytes]:
        """List the results in the store that the forger had to be handed, such as MACs and signatures."""
        return [bytes.fromhex(value) for value in set(self._remembered.values())]

    def takes_a_key(self, stored: Any) -> bool:
        """Tell whether a value of the recorded store shows a result that the forger cannot work out."""
        return shows_any(stored, self.keyed_results)

    def read(self, context: str, handed: dict[str, tuple[str, str]] | None = None) -> list[Logged]:
        """Read the current store with the forger's private folder, and return the primitives' log."""
        worker = self._store.forger.worker
        if self._rehearsed is None:
            return []
        self._store.home.restore(self._rehearsed.snapshot.home)
        script = self._build_script([Moment("read", None)], seed=worker.key, handed=handed)
        script |= {"remembered": self._remembered, "originals": self._rehearsed.originals}
        return _parse_log(worker.log_a_read(context, script))

    def forge(self, writes: list[HistoryWrite], timing: Timing = STAYING) -> ScriptedStore | None:
        """Write a history with no secret. Return None if the library will not write it."""
        forger = self._store.forger
        script = self._build_script(
            self._list_moments(writes, timing), seed=forger.worker.key, handed=self._nonces
        )
        return self._write(forger, writes, script | {"remembered": self._remembered})

    def write_with_the_key(
        self, writes: list[HistoryWrite], timing: Timing = STAYING
    ) -> ScriptedStore | None:
        """Write a history as only the owner can. That is no forgery: it shows what an anchor stops."""
        drawn = {one.slot: (one.value, "f" * len(one.value)) for one in _select_random(self.recorded.log)}
        script = self._build_script(self._list_moments(writes, timing), seed=None, handed=drawn)
        return self._write(self._store.recorder, writes, script)

    def is_served_as_genuine(self, written: ScriptedStore | None) -> bool:
        """Tell whether the owner's unwrapped library serves this copy just as it serves the original."""
        if written is None:
            return False
        put = Replace(self.view.seeded, written.snapshot.store, written.raw)
        reads = (make_if_possible(self.view, Try([put], read=context)) for context in self.contexts)
        return all(
            made and (made.score.verdict, made.score.effect) == (ACCEPTED, Effect.NONE) for made in reads
        )

    @cached_property
    def copy(self) -> ScriptedStore | None:
        """Write the forger's copy of the unedited history."""
        return self.forge(self.history.unedited())

    @cached_property
    def passes_the_control(self) -> bool:
        """Tell whether the owner serves the forger's unedited copy. Only then does a refusal count."""
        return self.is_served_as_genuine(self.copy)

    @cached_property
    def timings(self) -> list[Timing]:
        """List the timings that can make a difference: a store may keep no time, or no random value."""
        *earlier, last = self.history.unedited()
        out_of_turn = [*earlier, last._replace(source=f"{A}{self.history.count}")]
        choices = []
        for timing in (Timing(time_moves=True), Timing(chance_moves=True)):
            other = self.forge(out_of_turn, timing)
            is_same = other and self.copy and other.raw.digest == self.copy.raw.digest
            choices.append([False] if is_same else [False, True])
        return [Timing(*choice) for choice in product(*choices)]

    def _list_moments(self, writes: list[HistoryWrite], timing: Timing = STAYING) -> list[Moment]:
        """Return the moments of opening the store and of each write, each with its time."""
        moments = [Moment("open", self._times["open"])]
        for write in writes:
            name = write.source if timing.chance_moves else write.place
            moments.append(Moment(name, self._times[write.source if timing.time_moves else write.place]))
        return moments

    def _build_script(
        self, moments: list[Moment], *, seed: str | None, handed: dict[str, tuple[str, str]] | None = None
    ) -> Script:
        """Build a script. Only the forger's has a `seed`, which makes its own random values repeatable."""
        return {
            "moments": moments,
            "seed": seed,
            "handed": handed or {},
            "remembered": {},
            "originals": {},
            "secrets": self._secrets if seed else [],
        }

    def _write(self, party: Party, writes: list[HistoryWrite], script: Script) -> ScriptedStore | None:
        """Let the owner or the forger write into an empty store. Return None if the library refuses."""
        store, storage = self._store, self._store.editor.storage
        store.restore(Snapshot(store.blank.store, party.home))
        try:
            reply = party.worker.try_to_write([write.call for write in writes], script=script)
        except NotApplicable:
            return None
        if "raised" in reply:
            return None
        tables = storage.read()
        if store.server and hasattr(self, "view"):  # no script stops a server's clock
            with suppress(Fault):
                storage.write(tables, _copy_times(tables, self.recorded.raw.tables))
            tables = storage.read()
        return ScriptedStore(store.snapshot(), Raw(tables), _parse_log(reply), reply["originals"])


def forger_of(store: SeededStore) -> Forger:
    """Return this seeding's forger. Raise Undecided if the owner's history cannot be recorded."""
    forger = store.once(_prepare_forger)
    if isinstance(forger, Undecided):
        raise forger
    return forger


def _prepare_forger(store: SeededStore) -> Forger | Undecided:
    """Return a new forger, or why there is none. The error is returned so that `once` keeps it too."""
    try:
        return Forger(store)
    except ServerFault:
        raise
    except (ControlFailed, Fault) as error:
        controls.baselines(store, A, more=1)  # raises if the store itself has stopped working
        return Undecided(f"the unedited history cannot be written again, as the forger needs: {error}")


def _parse_log(reply: Any) -> list[Logged]:
    """Return the calls of primitives that a worker's reply lists."""
    return [Logged(*one) for one in reply["log"]]


def _select_random(log: list[Logged]) -> Iterator[Logged]:
    """Return the logged calls of random sources."""
    return (one for one in log if one.input == RANDOM)


def _copy_times(tables: Tables, owners: Tables) -> Tables:
    """Return the tables with the owner's row for each row that differs from it only in its times."""

    def spell_without_times(cells: Cells) -> str:
        return canonical({name: cell for name, cell in cells.items() if not is_time(cell)})

    dated = {}
    for name, rows in content(tables).items():
        originals = {spell_without_times(cells): cells for cells in owners.get(name, [])}
        dated[name] = [originals.get(spell_without_times(cells), cells) for cells in rows]
    return tables | dated
