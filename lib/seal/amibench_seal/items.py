"""Reads and writes of single items, written once for both APIs. They lock as a thread's do: see thread.py."""

import copy
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from langgraph.store.base import GetOp, Item, PutOp

from amibench_seal import rows
from amibench_seal.anchor import LockLost, Session
from amibench_seal.backend import PAGE, Backend, ItemPlace, Namespace
from amibench_seal.calls import Api
from amibench_seal.errors import Malformed, Mismatch, Tampered
from amibench_seal.guard import ADOPTING, Guard, Unwatched
from amibench_seal.item import TAINT, Ledger, place_in_anchor, place_of
from amibench_seal.locks import WouldDeadlock
from amibench_seal.rows import AnchorRow

Stored: TypeAlias = Item | Malformed | None


class Items:
    """The reads and writes of single items for one call, through the sync or the async API."""

    def __init__(self, guard: Guard, backend: Backend, api: Api, inspecting: bool = False) -> None:
        """Keep the store's settings. With `inspecting`, each item is judged as under `enforce`."""
        self.guard = guard
        self.backend = backend
        self.api = api
        self.observes = guard.observes and not inspecting
        self.reported = False  # whether `observe` has served a problem in this call

    def session(self) -> Session:
        """Return a new session of the anchor for this call's API."""
        return Session(self.guard.anchor, self.api)

    async def get(self, ops: Sequence[GetOp]) -> list[Item | None]:
        """Return the verified item, or None, for each operation."""
        places = [(op.namespace, op.key) for op in ops]
        found = await self.read(places, any(op.refresh_ttl for op in ops))
        return [self.served(item) if item else None for item in found]

    async def read(self, places: Sequence[ItemPlace], refresh_ttl: bool = False) -> list[Item | None]:
        """Return the verified items. Only those on which the store and the anchor disagree are locked."""
        try:
            stored = await self.backend.fetch(self.api, places, refresh_ttl)
        except Malformed:
            return [await self.read_locked(place) for place in places]
        ledgers = await self.ledgers(places)
        for number, place in enumerate(places):
            if not ledgers[place].agrees(stored[number]):
                stored[number] = await self.read_locked(place)
        return stored

    async def read_locked(self, place: ItemPlace) -> Item | None:
        """Return a verified item. Under `observe`, report a problem and return what is stored."""
        async with self.session() as session:
            try:
                ledger = await self.lock(session, place)
            except WouldDeadlock:
                # The writer is a task of the loop that this call blocks. What it has announced may be served.
                with suppress(Mismatch):
                    (item,) = await self.backend.fetch(self.api, [place])
                    ledger = (await self.ledgers([place]))[place]
                    if TAINT not in ledger.parts:
                        ledger.settle(item)
                        return item
                raise
            (stored,) = await self.fetch([place])
            with suppress(Unwatched):
                await self.judge(session, ledger, stored)
            await self.commit(session, [ledger])
        if isinstance(stored, Malformed):  # under `observe`, the bare store's error is the answer
            return (await self.backend.batch(self.api, [GetOp(*place, False)]))[0]
        return stored

    async def put(self, ops: Sequence[PutOp]) -> None:
        """Write items. Up to `PAGE` of them reach the store in one batch."""
        latest = {(op.namespace, op.key): op for op in ops}
        values = {
            place: None if op.value is None else self.backend.as_stored(op.value)
            for place, op in latest.items()
        }
        if not self.backend.on_redis:  # Redis must get the value itself, to encode it in its own way
            latest = {
                place: op._replace(value=values[place]) if op.value else op for place, op in latest.items()
            }
        ordered = list(latest.items())
        for start in range(0, len(ordered), PAGE):
            async with self.session() as session:
                await self._put(session, dict(ordered[start : start + PAGE]), values)

    async def _put(self, session: Session, ops: dict[ItemPlace, PutOp], values: dict[ItemPlace, Any]) -> None:
        """Lock and verify the items, announce their new values, store them, and anchor what is read back."""
        places = list(ops)
        intents = {place: self.ledger(place, ()).announce(values[place]) for place in places}
        saves_early = len(places) == 1 and not self.observes  # in the round trip that takes the lock
        ledgers = {
            place: await self.lock(session, place, intents[place] if saves_early else None)
            for place in sorted(places)
        }
        if self.observes and not await self.guard.read_phase(session):
            await self._put_before_the_start(session, ops, ledgers)
            return

        before = dict(zip(places, await self.fetch(places), strict=True))
        for place, ledger in ledgers.items():
            try:
                if values[place] is None:  # an edited item can still be deleted
                    with suppress(Mismatch):
                        await self.verify(session, ledger, before[place])
                else:  # but nothing is sealed over it: PostgreSQL would keep its `created_at`
                    await self.judge(session, ledger, before[place])
            except Unwatched:
                del intents[place]
            except Tampered:
                await session.commit([rows.drop(intents[place])])
                raise
        await self.commit(
            session, ledgers.values(), [] if saves_early else list(map(rows.save, intents.values()))
        )

        await self.backend.batch(self.api, list(ops.values()), bare=True)
        after = dict(zip(places, await self.fetch(places), strict=True))  # since the store chose the times
        problems = []
        for place, intent in intents.items():
            try:
                if isinstance(stored := after[place], Malformed):
                    raise stored
                ledgers[place].confirm(
                    intent, stored, self.backend.will_index(ops[place]), before[place] is not None
                )
            except Mismatch as mismatch:
                problems.append(self.guard.report(mismatch.in_store(*place)))
        try:
            await self.commit(session, ledgers.values(), self.guard.start_sealing(), unlock=True)
        except LockLost:
            session.unlock()
            for place in intents:
                await self.read_locked(place)  # This settles the intent, unless another call has.
            # While its intent is open, a write could be taken back unnoticed, so it is not acknowledged.
            settled = await self.ledgers(places)
            if any(intent.part in settled[place].parts for place, intent in intents.items()):
                raise
        if problems and not self.observes:
            raise problems[0]

    async def _put_before_the_start(
        self, session: Session, ops: dict[ItemPlace, PutOp], ledgers: dict[ItemPlace, Ledger]
    ) -> None:
        """Write locked items unsealed, as `observe` does until `adopt()` is called."""
        await self.backend.batch(self.api, list(ops.values()), bare=True)
        if await self.guard.read_phase(session):  # `adopt` has started meanwhile, and may have passed these
            await self.trust(session, list(ledgers.values()))

    async def judge(self, session: Session, ledger: Ledger, stored: Stored) -> None:
        """Verify a locked item. Raise `Tampered`, or `Unwatched` if `observe` leaves it to the bare store."""
        try:
            if TAINT in ledger.parts and not self.observes:
                raise Mismatch(
                    ledger.parts[TAINT].value, "was served in observe mode although it did not verify"
                )
            await self.verify(session, ledger, stored)
        except Mismatch as mismatch:
            if self.observes and not ledger.is_known:
                phase = await self.guard.read_phase(session)
                if phase is None:
                    raise Unwatched from None
                if phase == ADOPTING and isinstance(stored, Item):
                    return await self.trust(session, [ledger])
            problem = self.guard.report(mismatch.in_store(*ledger.place))
            if not self.observes:
                raise problem from mismatch.__cause__
            self.reported = True
            if ledger.is_known and TAINT not in ledger.parts:
                ledger.save(TAINT, mismatch.kind, time.time())
            raise Unwatched from None

    async def verify(self, session: Session, ledger: Ledger, stored: Stored) -> None:
        """Raise `Mismatch` unless the anchor explains a locked item."""
        if isinstance(stored, Malformed):
            raise stored
        if ledger.is_format_1:
            sql = "SELECT part, value FROM seal_format1 WHERE scope = 'store' AND space = ? AND name = ?"
            old = dict(await session.select(sql, ".".join(ledger.place[0]) + ".", ledger.place[1]))
            ledger.verify_format_1(stored, old)
            ledger.drop_format_1()
            if stored is None:
                ledger.forget()
            else:
                indexed = await self.backend.with_vectors(self.api, [ledger.place])
                expiries = await self.backend.expiries(self.api, [ledger.place])
                ledger.adopt(stored, bool(indexed), expiries.get(ledger.place))
        ledger.settle(stored)

    async def trust(self, session: Session, ledgers: Sequence[Ledger]) -> None:
        """Seal locked items as they are now, unverified, and forget those that are gone."""
        places = [ledger.place for ledger in ledgers]
        expiries = await self.backend.expiries(self.api, places)
        indexed = await self.backend.with_vectors(self.api, places)
        problems = []
        for ledger, stored in zip(ledgers, await self.fetch(places), strict=True):
            try:
                if isinstance(stored, Malformed):
                    raise stored
                if stored is None:
                    if ledger.entry:
                        ledger.erase()
                    ledger.drop(TAINT)
                    continue
                ledger.drop_format_1()
                ledger.adopt(stored, ledger.place in indexed, expiries.get(ledger.place))
                ledger.drop(TAINT)
            except Mismatch as mismatch:
                ledger.changes.clear()
                problems.append(self.guard.report(mismatch.in_store(*ledger.place)))
        await self.commit(session, ledgers)
        if problems and not self.observes:
            raise problems[0]

    async def lock(self, session: Session, place: ItemPlace, intent: AnchorRow | None = None) -> Ledger:
        """Lock an item, save the intent if there is one, and return the item's other rows."""
        found = await session.lock(f"item:{place!r}", rows.at_places([place_in_anchor(place)]), intent)
        return self.ledger(place, [row for row in found if not intent or row.part != intent.part])

    async def fetch(self, places: Sequence[ItemPlace]) -> list[Stored]:
        """Return what is stored at each place, so that one malformed item hides no other."""
        try:
            return list(await self.backend.fetch(self.api, places))
        except Malformed as malformed:
            return [malformed] if len(places) == 1 else [(await self.fetch([place]))[0] for place in places]

    def ledger(self, place: ItemPlace, found: Sequence[AnchorRow]) -> Ledger:
        """Return the ledger of an item whose rows have been read."""
        return Ledger(self.guard.keys, self.backend, place, found)

    async def ledgers(self, places: Sequence[ItemPlace]) -> dict[ItemPlace, Ledger]:
        """Read the ledgers of some items from the anchor, without a lock."""
        return self.sort_into_ledgers(
            places, await self.session().read_places(list(map(place_in_anchor, places)))
        )

    def sort_into_ledgers(
        self, places: Sequence[ItemPlace], found: Sequence[AnchorRow]
    ) -> dict[ItemPlace, Ledger]:
        """Return a ledger for each place, with those of the rows that belong to it."""
        grouped: dict[Any, list[AnchorRow]] = {}
        for row in found:
            grouped.setdefault(row[:4], []).append(row)
        return {place: self.ledger(place, grouped.get(place_in_anchor(place), ())) for place in places}

    async def anchored(self, prefix: Namespace) -> AsyncIterator[list[AnchorRow]]:
        """Yield the rows of the items under a prefix, a page at a time."""
        session, size = self.session(), PAGE
        space, end = rows.span_of(".".join(prefix) if prefix else None)
        name = ""
        while True:
            found = await session.read(rows.items_from(space, name, end, size))
            is_last = len(found) < size
            if not is_last:  # the last item's rows may be cut off, so it opens the next page
                space, name = found[-1][2:4]
                found = [row for row in found if row[2:4] != (space, name)]
            size = PAGE if found else size * 2
            yield [row for row in found if place_of(row)[0][: len(prefix)] == prefix]
            if is_last:
                return

    @staticmethod
    async def commit(
        session: Session, ledgers: Any, more: Sequence[rows.Statement] = (), unlock: bool = False
    ) -> None:
        """Put the ledgers' queued changes and `more` on the anchor's disk, in one transaction."""
        changes = [*more, *(change for ledger in ledgers for change in ledger.changes)]
        if changes:
            await session.commit(changes, unlock)
        for ledger in ledgers:
            ledger.changes = []

    def served(self, item: Item) -> Item:
        """Return a verified item for the application."""
        if self.backend.lists_newest_first:
            return item
        copied = copy.copy(item)
        copied.value = self.backend.as_served(item.value)
        return copied
