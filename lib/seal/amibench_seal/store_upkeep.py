"""The operations that go through many items, written once for both APIs."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from langgraph.store.base import PutOp

from amibench_seal.anchor import Session
from amibench_seal.backend import ItemPlace, Namespace
from amibench_seal.errors import Malformed, Mismatch, Tampered
from amibench_seal.guard import ADOPTING, SEALED, Progress, cutoff_of, seconds_of
from amibench_seal.item import ENTRY, TAINT, TOMBSTONE, Ledger, place_of
from amibench_seal.rows import UNDATED
from amibench_seal.search import Search


class StoreUpkeep(Search):
    """The operations on many items. Each locks one page of items at a time, and only briefly."""

    async def adopt(self, prefix: Namespace | None, key: str | None, progress: Progress) -> None:
        """Seal the items that the anchor has never known, or trust those under a prefix as they are."""
        problems: list[Tampered] = []
        async with self.session() as session:
            if prefix is None:
                await self.guard.enter_phase(session, ADOPTING)
            else:
                await self.guard.check_that_it_has_started(session)
            pages = (
                self._list_unknown((), problems) if prefix is None else self._list_all(prefix, key, problems)
            )
            async for places in pages:
                async with self.session() as locked:
                    ledgers = await self._lock_all(locked, places)
                    try:
                        await self.trust(
                            locked, [each for each in ledgers if prefix is not None or not each.is_known]
                        )
                    except Tampered as problem:
                        problems.append(problem)
                _advance(progress, places)
            if prefix is None:
                await self.guard.enter_phase(session, SEALED)
        if problems:
            raise problems[0]

    async def rotate(self, prefix: Namespace, progress: Progress) -> None:
        """Verify items and tag them with the first key. Raise the first problem after the rest are done."""
        problems = []
        async for places in self._list_known(prefix):
            async with self.session() as session:
                ledgers = await self._lock_all(session, places)
                for ledger, stored in zip(
                    ledgers, await self.fetch([each.place for each in ledgers]), strict=True
                ):
                    try:
                        await self.judge(session, ledger, stored)
                    except Tampered as problem:
                        problems.append(problem)
                        continue
                    if ledger.entry and stored and not isinstance(stored, Malformed):
                        facts = {
                            name: ledger.entry.value.get(name) for name in ("recorded", "indexed", "expires")
                        }
                        ledger.trust(stored, past=None, **facts)
                await self.commit(session, ledgers)
            _advance(progress, places)
        if problems:
            raise problems[0]

    async def find_problems(self, prefix: Namespace, key: str | None, progress: Progress) -> list[Tampered]:
        """Return every problem of the items under a prefix, or of the one with a key."""
        problems: list[Tampered] = []
        async for places in self._list_all(prefix, key, problems):
            problems += await self._find_problems_among(places)
            _advance(progress, places)
        return problems

    async def restore(self, taken_at: datetime, progress: Progress) -> list[Tampered]:
        """Make the anchor agree with a backup as far as its age explains. Return the problems that remain."""
        moment = seconds_of(taken_at)
        problems: list[Tampered] = []
        async for places in self._list_all((), None, problems):
            ledgers = await self.ledgers(places)
            for place, stored in zip(places, await self.fetch(places), strict=True):
                if (
                    ledgers[place].intents
                    or isinstance(stored, Malformed)
                    or not ledgers[place].agrees(stored)
                ):
                    await self._restore(place, moment)
            problems += await self._find_problems_among(places)
            _advance(progress, places)
        return problems

    async def expire(self, older_than: timedelta, prefix: Namespace, progress: Progress) -> int:
        """Erase the items under a prefix that have not been written for so long. Return their number."""
        cutoff, count = cutoff_of(older_than), 0
        async for page in self.anchored(prefix):
            entries = [row for row in page if row.part == ENTRY]
            for row in entries:
                if row.moment == UNDATED:
                    with suppress(Tampered):  # It is reported. The age is unknown, so the item stays.
                        await self.read_locked(place_of(row))
                if row.moment < cutoff or row.moment == UNDATED:
                    async with self.session() as session:
                        ledger = await self.lock(session, place_of(row))
                        if ledger.entry and all(
                            each.moment < cutoff for each in (ledger.entry, *ledger.intents)
                        ):
                            await self._delete(session, ledger)
                            count += 1
            _advance(progress, entries)
        return count

    async def _restore(self, place: ItemPlace, taken_at: float) -> None:
        """Make the anchor agree with a backup of one item, as far as the backup's age explains."""
        async with self.session() as session:
            ledger = await self.lock(session, place)
            (stored,) = await self.fetch([place])
            try:
                await self.verify(session, ledger, stored)
            except Mismatch:
                is_newer = ledger.entry is None or ledger.entry.value.get("first", 0) > taken_at
                was_erased = TOMBSTONE in ledger.parts and ledger.parts[TOMBSTONE].moment > taken_at
                if is_newer and was_erased:
                    await self._delete(session, ledger)
                elif is_newer and stored is None:
                    ledger.forget()
            for intent in ledger.intents:
                ledger.drop(intent.part)
            await self.commit(session, [ledger])

    async def _delete(self, session: Session, ledger: Ledger) -> None:
        """Announce the deletion of a locked item, delete it, and leave a tombstone."""
        intent = ledger.announce(None)
        ledger.save(intent.part, intent.value, intent.moment)
        await self.commit(session, [ledger])
        await self.backend.batch(self.api, [PutOp(*ledger.place, None)])
        ledger.drop(intent.part)
        ledger.erase()
        await self.commit(session, [ledger])

    async def _find_problems_among(self, places: Sequence[ItemPlace]) -> list[Tampered]:
        """Return the problems of one page of items, including lost vectors."""
        problems: list[Tampered] = []
        indexed: list[ItemPlace] = []
        stored, ledgers = await self.fetch(places), await self.ledgers(places)
        for place, item in zip(places, stored, strict=True):
            entry = ledgers[place].entry
            try:
                if isinstance(item, Malformed) or not ledgers[place].agrees(item):
                    await self.read_locked(place)
                elif entry and entry.value.get("indexed"):
                    indexed.append(place)
            except Tampered as problem:
                problems.append(problem)
        for place in await self.without_vectors(indexed):
            problems.append(self.guard.report(Mismatch("missing", "has lost its vector").in_store(*place)))
        return problems

    async def _lock_all(self, session: Session, places: Sequence[ItemPlace]) -> list[Ledger]:
        """Lock items in sorted order, which rules out a deadlock, and return their ledgers."""
        return [await self.lock(session, place) for place in sorted(set(places))]

    async def _list_all(
        self, prefix: Namespace, key: str | None, problems: list[Tampered]
    ) -> AsyncIterator[list[ItemPlace]]:
        """Yield the places under a prefix that the anchor or the store has, or the one with a key."""
        if key is not None:
            yield [(prefix, key)]
            return
        async for places in self._list_known(prefix):
            yield places
        async for places in self._list_unknown(prefix, problems):
            yield places

    async def _list_known(self, prefix: Namespace) -> AsyncIterator[list[ItemPlace]]:
        """Yield the places under a prefix that have an entry, a tombstone or a taint, in pages."""
        async for page in self.anchored(prefix):
            yield list(dict.fromkeys(place_of(row) for row in page if row.part in (ENTRY, TOMBSTONE, TAINT)))

    async def _list_unknown(
        self, prefix: Namespace, problems: list[Tampered]
    ) -> AsyncIterator[list[ItemPlace]]:
        """Yield the stored places that the anchor has never known. Add a failed listing to `problems`."""
        try:
            async for places in self.backend.places(self.api, prefix):
                ledgers = await self.ledgers(places)
                yield [place for place in places if not ledgers[place].is_known]
        except Malformed as malformed:
            problems.append(self.guard.report(malformed.in_store(prefix)))


def _advance(progress: Progress, done: Sequence[object]) -> None:
    """Call `progress` once for each item that is done."""
    if progress:
        for _ in done:
            progress()
