"""Reads and writes of one thread.

A read takes no lock if the store and the anchor agree. If they do not, a write may be under way, so the
record is read again under the thread's lock, and only then judged.

A write holds the lock. Its intent is on the anchor's disk before the store sees it, and its tags are before
it is acknowledged. So the anchor can explain whatever a crash of any of the three leaves in the store.
"""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from amibench_seal import adoption, format1, locks, rewriting, rows
from amibench_seal.anchor import LockLost, Session
from amibench_seal.calls import database_of
from amibench_seal.envelope import Envelope
from amibench_seal.errors import AnchorError, Malformed, Mismatch, Tampered
from amibench_seal.guard import ADOPTING, Guard, Unwatched
from amibench_seal.layouts import Layout, MongoLayout, PostgresLayout, SqliteLayout
from amibench_seal.records import Record, Verified, config_of, facts_of
from amibench_seal.rows import INTENT_LIFETIME, THREAD, AnchorRow, Statement
from amibench_seal.rule import Known, Rule, blob_places, places_of

QUIET = 5.0  # seconds without a write, after which a checkpoint that has not come was lost in a crash
CLOCK_SKEW = 5.0  # seconds by which the clocks of two hosts may differ
_IN_PLACE = {"sqlite": SqliteLayout, "postgres": PostgresLayout, "mongodb": MongoLayout}


class Rules:
    """The rules for one saver: `native` for new threads, and `envelope` for those that have one."""

    def __init__(self, inner: Any, guard: Guard) -> None:
        """Choose the layout for the inner saver's database. One that has none gets envelopes."""
        self.inner = inner
        self.guard = guard
        self.envelope = Rule(guard.keys, Envelope(inner))
        in_place = _IN_PLACE.get(database_of(inner))
        self.native = Rule(guard.keys, in_place(inner)) if in_place else self.envelope


class Thread:
    """One call's view of a thread.

    Its `header` is None if the anchor has never known it. Otherwise the header may say:

    - `envelope`, `turn`: the thread has the envelope layout, and this was the turn of its last write.
    - `empty`, `erased`: it holds nothing, and when something of it was last erased. This is the tombstone.
    - `adopted`: when `observe` began to seal it.
    - `tainted`: a problem that `observe` served, and when.
    - `journal`: a rewrite that is not finished. See rewriting.py.
    - `format1`, `void`: see format1.py.
    """

    def __init__(
        self, rules: Rules, session: Session, serde: Any, name: str, inspecting: bool = False
    ) -> None:
        """Start with the thread unlocked and its header unread.

        With `inspecting`, each record is judged as under `enforce`, and even if the thread is tainted.
        """
        self.rules = rules
        self.session = session
        self.api = session.api
        self.serde = serde
        self.name = name
        self.scope = THREAD + name
        self.header: dict[str, Any] | None = None
        self.intents: list[AnchorRow] = []
        self.held = False
        self.observes = rules.guard.observes and not inspecting
        self._refuses_taint = not (rules.guard.observes or inspecting)
        self._before_the_start = False
        self.notes = (self.scope, "note", "", "")  # the place of its header and intents

    @property
    def rule(self) -> Rule:
        """Return the rule for the layout in which this thread is stored."""
        return self.rules.envelope if self.noted("envelope") else self.rules.native

    @property
    def layout(self) -> Layout:
        """Return the layout in which this thread is stored."""
        return self.rule.layout

    def noted(self, field: str) -> Any:
        """Return a field of the header, or None if the field or the header is absent."""
        return self.header.get(field) if self.header else None

    def take_notes(self, known: Known) -> None:
        """Take the thread's header and open intents from rows that were just read."""
        notes = known.parts(*self.notes)
        self.header = notes[""].value if "" in notes else None
        self.intents = [row for part, row in notes.items() if part]

    def is_at_rest(self) -> bool:
        """Return True if a read may trust the anchor's rows without taking the lock."""
        if self.rule is not self.rules.native or self.noted("journal") or self.noted("format1") == "waiting":
            return False
        if self._refuses_taint and self.noted("tainted"):
            return False
        return not any(intent.moment < time.time() - INTENT_LIFETIME for intent in self.intents)

    async def get(self, space: str, name: str | None) -> Verified | None:
        """Return a checkpoint, or the newest one if `name` is None."""
        if self.held:
            return await self._get_locked(space, name)
        with suppress(Malformed):
            rule = self.rules.native
            record = await rule.layout.fetch(self.api, self.name, space, name)
            places = [self.notes]
            if record:
                # Its entry is left to the query below, so that an older checkpoint cannot pass as the newest.
                places += places_of(record)[1:]
            if name:
                found = await self.session.read_places([*places, (self.scope, "checkpoint", space, name)])
            else:
                found = await self.session.read_places(places, rows.newest_checkpoint(self.scope, space))
            known = Known(found)
            self.take_notes(known)
            if self.is_at_rest():
                if record is None and all(row.kind == "note" for row in found):
                    return None
                if record and (verified := rule.check(record, known)):
                    return verified
        if self.observes and self.header is None and not await self.rules.guard.read_phase(self.session):
            raise Unwatched
        try:
            await self.lock()
            return await self._get_locked(space, name)
        except locks.WouldDeadlock:
            # The writer is a task of the loop that this call blocks. What it has announced may be served.
            if verified := await self._peek(space, name):
                return verified
            raise
        finally:
            self.unlock()

    async def put(
        self, space: str, parent: str | None, checkpoint: Any, metadata: Any, new_versions: Any
    ) -> None:
        """Lock the thread, announce a checkpoint, store it, and anchor it."""
        place = self.name, space, checkpoint["id"], parent
        facts = facts_of(checkpoint, metadata)
        rule = self.rules.native
        record = rule.layout.encode(self.serde, place, checkpoint, metadata, new_versions)
        intent = self._make_intent(rule.announce_checkpoint(record, facts))
        places = [(self.scope, "checkpoint", space, name) for name in (record.name, parent) if name]
        known = await self._lock_to_write([*places, *blob_places(record)], [], intent)
        # LangGraph may go on after a failed put, and a delta channel would lose all that came before it.
        if parent and "needs" in facts and not self.observes and not known.row(*places[1]):
            await self.session.commit([rows.drop(intent)])
            raise ValueError(
                f"thread {self.name!r} has a DeltaChannel, and its parent {parent!r} is not stored:"
                " run the graph again from the thread's latest state"
            )
        if self.rule is not rule:
            record = self.layout.encode(self.serde, place, checkpoint, metadata, new_versions)
            intent = intent._replace(value=self.rule.announce_checkpoint(record, facts))
        # If this step began before the thread was adopted, its writes may have reached the store unseen.
        if self.observes and adoption.moment_of(checkpoint) < (self.noted("adopted") or 0) + CLOCK_SKEW:
            intent.value["trusts_writes"] = True
        if self.observes or self.rule is not rule:
            await self.session.commit([rows.save(intent)])
        await self.layout.put(self.api, record)
        is_certain = not (known.row(*places[0]) or "trusts_writes" in intent.value)
        await self._confirm(
            intent, self.rule.confirm_checkpoint(record, intent.value, known, time.time()), is_certain
        )

    async def put_writes(self, space: str, name: str, writes: Sequence[Any], task: str, path: str) -> None:
        """Lock the thread, announce a task's writes, store them, and anchor them."""
        rule, intent = self.rules.native, self._make_intent({})
        if rule.layout.in_place:
            batch = rule.layout.encode_writes(self.serde, writes, task, path, 0)
            intent.value.update(rule.announce_writes(self.name, space, name, batch))
        query = rows.at_key((self.scope, "writes", space, name, task))
        known = await self._lock_to_write([], [query], intent)
        if self.noted("format1"):
            await self.examine(space, name)  # Format 1's rows must be verified before new ones join them.
        if not self.layout.in_place:
            turn = (self.noted("turn") or 0) + 1
            batch = self.layout.encode_writes(self.serde, writes, task, path, turn)
            intent = intent._replace(value=self.rule.announce_writes(self.name, space, name, batch))
            await self.note([rows.save(intent)], turn=turn, empty=None)
        elif self.observes:
            await self.session.commit([rows.save(intent)])
        await self.layout.put_writes(self.api, self.name, space, name, batch)
        await self._confirm(
            intent, self.rule.confirm_writes(self.scope, intent.value, known, time.time()), True
        )

    async def lock(self, prepare: bool = True) -> None:
        """Take the thread's lock, and with `prepare` finish whatever a crash has left open."""
        if not self.held:
            self.take_notes(Known(await self.session.lock(self.scope, rows.at_places([self.notes]))))
            self.held = True
            if prepare:
                await self.prepare()

    def unlock(self) -> None:
        """Let go of the thread's lock, and of any other that its session holds."""
        self.held = False
        self.session.unlock()

    async def lock_when_whole(self, *others: "Thread") -> None:
        """Lock this thread and the others once none has writes that still await their checkpoint.

        No saver lists such writes, so whatever goes through all of a thread would leave them behind.
        """
        threads = sorted([self, *others], key=lambda thread: thread.scope)
        deadline = time.monotonic() + locks.PATIENCE
        while True:
            for thread in threads:
                await thread.lock()
            if not any([await thread._awaits_a_checkpoint() for thread in threads]):
                return
            for thread in threads:
                thread.unlock()
            if time.monotonic() > deadline:
                raise AnchorError(
                    f"thread {self.name!r} has been written without a pause for {locks.PATIENCE:g} s:"
                    " try again when its run has ended"
                )
            await self.api.sleep(0.01)

    async def prepare(self, writing: bool = False) -> bool:
        """Bring a thread that was just locked to rest. Return True if that may have changed its rows."""
        before, intents = self.header, self.intents
        if self.header is None and self.observes:
            await self._start_observing(writing)
        if self.noted("format1") == "waiting":
            await format1.upgrade_thread(self)
        if self.noted("journal"):
            await rewriting.recover(self)
        for place in sorted({(intent.value["space"], intent.value["name"]) for intent in intents}):
            with suppress(Tampered):  # Whoever reads that checkpoint gets the alarm.
                await self.examine(*place)
        return self.header is not before or bool(intents)

    async def examine(self, space: str, name: str) -> Verified | None:
        """Judge a checkpoint under the lock, and anchor what an open intent announced for it."""
        try:
            try:
                return await self._examine(space, name)
            except Mismatch:
                if not await format1.upgrade_checkpoint(self, space, name):
                    raise
                return await self._examine(space, name)
        except Mismatch as mismatch:
            raise self.blame(mismatch, space, name) from mismatch.__cause__

    async def fetch(self, space: str, name: str | None) -> Record | None:
        """Return a stored record, unverified, without the rows that format 1 made void."""
        record = await self.layout.fetch(self.api, self.name, space, name)
        return format1.without_void(record, self.noted("void")) if record else None

    def blame(self, mismatch: Mismatch, space: str | None, name: str | None) -> Tampered:
        """Return the alarm for a record, telling unsealed data from forged data where the anchor can."""
        if mismatch.kind == "forged" or isinstance(mismatch, Malformed):
            if self.header is None:
                mismatch = Mismatch("unsealed")
            elif self.noted("empty") and self.noted("erased"):
                mismatch = Mismatch("rolled_back", "belongs to a thread that was erased")
        return mismatch.in_thread(self.name, space, name)

    def taint(self) -> Tampered | None:
        """Return the problem that `observe` has served from this thread, if any."""
        if taint := self.noted("tainted"):
            mismatch = Mismatch(taint["kind"], "was served in observe mode although it did not verify")
            return mismatch.in_thread(self.name, taint["space"], taint["name"])
        return None

    async def mark_tainted(self, problem: Tampered) -> None:
        """Note that a problem is about to be served, so that `enforce` refuses what is built on it."""
        await self.lock()
        if self.header is not None and not self.noted("tainted"):
            place = {"space": problem.checkpoint_ns, "name": problem.checkpoint_id}
            await self.note(tainted={"kind": problem.kind, **place, "since": time.time()})

    async def follow_bare_write(self) -> None:
        """Adopt the thread if `adopt` has started meanwhile, since it may have listed the threads already."""
        if self._before_the_start and await self.rules.guard.read_phase(self.session):
            await adoption.adopt(self)

    async def note(self, changes: Sequence[Statement] = (), **fields: Any) -> None:
        """Commit changes together with new fields of the header. A field that is None is removed."""
        header = {
            field: value for field, value in {**(self.header or {}), **fields}.items() if value is not None
        }
        saved = rows.save(AnchorRow(*self.notes, "", header, time.time()))
        await self.session.commit([*changes, saved, *self.rules.guard.start_sealing()])
        self.header = header

    async def _get_locked(self, space: str, name: str | None) -> Verified | None:
        """Return a verified checkpoint of the locked thread, or the newest if `name` is None."""
        if self._refuses_taint and (problem := self.taint()):
            raise problem
        if name:
            return await self.examine(space, name)
        # The anchor says which is the newest. What the store takes for the newest must be genuine too.
        try:
            record, malformed = await self.fetch(space, None), None
        except Malformed as error:
            record, malformed = None, error
            await format1.upgrade_checkpoint(self, space, None)
        verified = await self.examine(space, record.name) if record else None
        newest = await self.session.read(rows.newest_checkpoint(self.scope, space))
        if newest and not (verified and verified.record.name == newest[0].name):
            verified = await self.examine(space, newest[0].name)
        if malformed:
            try:
                await self.fetch(space, None)  # again, since the thread may have turned out to be of format 1
            except Malformed:
                raise self.blame(malformed, space, None) from malformed.__cause__
        return verified

    async def _examine(self, space: str, name: str) -> Verified | None:
        """Verify a checkpoint, and settle the intents that concern it. Raise `Mismatch` if it is wrong."""
        record = await self.fetch(space, name)
        entry_place = (self.scope, "checkpoint", space, name)
        known = Known(await self.session.read_places(places_of(record) if record else [entry_place]))
        here = [row for row in self.intents if (row.value["space"], row.value["name"]) == (space, name)]
        expects_writes = here or known.parts(self.scope, "writes", space, name)
        if record and not record.writes and expects_writes and isinstance(self.layout, Envelope):
            await self.layout.reveal_writes(self.api, self.name, space, name)
            record = await self.fetch(space, name)
        now = time.time()
        done = [intent for intent in here if intent.moment < now - INTENT_LIFETIME]
        if record is None:
            if known.row(*entry_place):
                raise Mismatch("missing")
            await self._commit([], done)
            return None  # though its writes may have come first
        if not here and (verified := self.rule.check(record, known)):
            return verified
        intents = self.intents
        if any("trusts_writes" in intent.value for intent in here):
            intents = [*intents, *await adoption.announce_stored_writes(self, record)]
        found, fulfilled = self.rule.settle(record, known, intents, now)
        await self._commit(found, [*done, *fulfilled])
        known.add(found)
        return self.rule.vouch(record, known)

    async def _peek(self, space: str, name: str | None) -> Verified | None:
        """Return a checkpoint that the tags and open intents explain, or None. Lock and write nothing."""
        with suppress(Mismatch):
            record = await self.fetch(space, name)
            if record and self.is_at_rest():
                newest = rows.newest_checkpoint(self.scope, space)
                found = await self.session.read_places([self.notes, *places_of(record)], newest)
                known = Known(found)
                self.take_notes(known)
                known.add(self.rule.settle(record, known, self.intents, time.time())[0])
                if name or all(row.name <= record.name for row in found if row.kind == "checkpoint"):
                    return self.rule.vouch(record, known)
        return None

    def _make_intent(self, value: dict[str, Any]) -> AnchorRow:
        """Return an intent of this thread, with a random id."""
        return AnchorRow(*self.notes, secrets.token_hex(8), value, time.time())

    async def _lock_to_write(
        self, places: list[rows.Place], queries: list[Statement], intent: AnchorRow
    ) -> Known:
        """Lock the thread and read its rows. Under `enforce`, the same round trip saves a finished intent."""
        query = rows.union([rows.at_places([self.notes, *places]), *queries])
        is_ready = bool(intent.value) and not self.observes
        known = Known(await self.session.lock(self.scope, query, intent if is_ready else None))
        self.held = True
        known.parts(*self.notes).pop(intent.part, None)
        self.take_notes(known)
        if await self.prepare(writing=True):
            known = Known(await self.session.read(query))
        if self._refuses_taint and (problem := self.taint()):
            await self.session.commit([rows.drop(intent)])
            raise problem
        return known

    async def _confirm(self, intent: AnchorRow, predicted: list[AnchorRow], is_certain: bool) -> None:
        """Anchor a write that the store has taken. Read it back unless it is certain what the store holds."""
        space, name = intent.value["space"], intent.value["name"]
        if any((row.value["space"], row.value["name"]) == (space, name) for row in self.intents):
            is_certain = False
        try:
            if not is_certain:
                self.intents.append(intent)
                if await self.examine(space, name) or "entry" in intent.value:
                    if intent in self.intents:
                        raise Mismatch("changed", "is not stored as it was written").in_thread(
                            self.name, space, name
                        )
                    return
            await self._commit(predicted, [intent], unlock=True)
        except LockLost:
            # Whoever takes the lock next settles the intent, and that may as well be this call.
            self.unlock()
            await self.lock()
            if (
                any(row.part == intent.part for row in self.intents)
                or intent.moment < time.time() - INTENT_LIFETIME
            ):
                raise

    async def _commit(self, found: list[AnchorRow], done: list[AnchorRow], unlock: bool = False) -> None:
        """Save the rows that were `found`, and drop the intents that are `done`, in one transaction."""
        changes = [*map(rows.save, found), *map(rows.drop, done)]
        if found and (self.header is None or self.noted("empty")):
            await self.note(changes, empty=None)
        elif changes:
            await self.session.commit(changes, unlock)
            self.held = self.held and not unlock
        self.intents = [intent for intent in self.intents if intent not in done]

    async def _start_observing(self, writing: bool) -> None:
        """Decide what `observe` does with a thread that has no header.

        It adopts the thread while `adopt()` runs, and afterwards seals a new one from its first write. It
        raises `Unwatched` before `adopt()` has started, and for a write to a thread that was left unsealed.
        """
        phase = await self.rules.guard.read_phase(self.session)
        if phase is None:
            self._before_the_start = True
            raise Unwatched
        if phase == ADOPTING:
            await adoption.adopt(self)
        elif writing:
            if await self.api.collect(self.layout.view, config_of(self.name), limit=1):
                raise Unwatched  # it stays unsealed until it is adopted
            await self.note(adopted=time.time(), empty=True)

    async def _awaits_a_checkpoint(self) -> bool:
        """Return True if the thread is in use and has writes whose checkpoint has not come yet."""
        found = await self.session.read(rows.of_thread(self.scope))
        stored = {row[2:4] for row in found if row.kind == "checkpoint"}
        has_early_writes = any(row.kind == "writes" and row[2:4] not in stored for row in found)
        return has_early_writes and max(row.moment for row in found) > time.time() - QUIET
