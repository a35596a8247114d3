"""Verified listings: all that the store lists is verified, and all that the anchor lists is demanded."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

from amibench_seal import rows
from amibench_seal.anchor import Session
from amibench_seal.errors import Malformed, Tampered
from amibench_seal.guard import Unwatched
from amibench_seal.paging import PAGE, STAGE, pages
from amibench_seal.records import Record, Verified, config_of
from amibench_seal.rows import THREAD
from amibench_seal.rule import Known, places_of
from amibench_seal.thread import Rules, Thread

CheckpointPlace = tuple[str, str, str]  # a checkpoint's thread, namespace and id
ScanOutcome = Verified | Tampered | None  # None for a checkpoint that `observe` leaves to the bare saver


class Scan:
    """One pass through the checkpoints that a config names, newest first."""

    def __init__(
        self,
        rules: Rules,
        session: Session,
        open_thread: Callable[[str], Thread],
        config: Any,
        before: str | None,
    ) -> None:
        """Prepare to list what `config` names, below the checkpoint id `before` if there is one."""
        self._rule = rules.native
        self._session = session
        self._open_thread = open_thread
        self._before = before
        asked = config["configurable"] if config else {}
        self._thread = str(asked["thread_id"]) if "thread_id" in asked else None
        self._space = asked.get("checkpoint_ns")
        self._only = asked.get("checkpoint_id") or None
        self._config = None if self._thread is None else config_of(self._thread, self._space, self._only)
        self._seen: set[CheckpointPlace] = set()

    async def outcomes(
        self, size: int | None = PAGE, grow: bool = False
    ) -> AsyncGenerator[tuple[CheckpointPlace, ScanOutcome], None]:
        """Yield each checkpoint's place, with the verified record or the problem."""
        before = self._before
        try:
            listing = pages(self._session.api, self._rule.layout, self._config, before, size, grow)
            async with aclosing(listing):
                async for page, last in listing:
                    async with aclosing(self._judge(page, last, before)) as judged:
                        async for pair in judged:
                            yield pair
                    if last and not (before and before < last):  # Redis lists newer ones too
                        before = last
        except Malformed as malformed:
            # The store cannot list the rest. The anchor can, and most likely one of its records is to blame.
            seen, blamed = set(self._seen), False
            async for place, outcome in self._judge([], None, before):
                if isinstance(outcome, Tampered):
                    blamed = True
                    yield place, outcome
            if not blamed:
                yield (self._thread or "", "", ""), await self._blame_the_listing(malformed)
            self._seen = seen
            async for place, outcome in self._judge([], None, before):
                if not isinstance(outcome, Tampered):
                    yield place, outcome

    async def _judge(
        self, page: list[Record], last: str | None, before: str | None
    ) -> AsyncGenerator[tuple[CheckpointPlace, ScanOutcome], None]:
        """Yield the outcome for each record of a page, and for each that the anchor has in its range.

        The range runs from the id `last` up to `before`, and None leaves that end open.
        """
        listed = {record[:3]: record for record in page if self._is_asked_for(record)}
        names = {place[0] for place in listed} if self._thread is None else {self._thread}
        threads = {name: self._open_thread(name) for name in names}
        places = [thread.notes for thread in threads.values()]
        places += dict.fromkeys(place for record in listed.values() for place in places_of(record))
        scope = None if self._thread is None else THREAD + self._thread
        if self._only and not (before and before <= self._only):
            demand = rows.checkpoints(scope, self._space, self._only, self._only + "\x01")
        else:
            demand = rows.checkpoints(scope, self._space, last or "", before)
        found = await self._session.read_places(places, demand)
        known = Known(found)
        for thread in threads.values():
            if not thread.held:
                thread.take_notes(known)
        if self._thread is not None and (thread := threads[self._thread]).noted("format1") == "waiting":
            await thread.lock()  # which gives the anchor its checkpoints
            thread.unlock()
            found = await self._session.read(demand)

        order = list(listed)
        demanded = {
            (row.scope.removeprefix(THREAD), row.space, row.name) for row in found if row.kind == "checkpoint"
        }
        if unlisted := [place for place in demanded - listed.keys() if self._only in (None, place[2])]:
            order = sorted([*order, *unlisted], key=lambda place: place[2], reverse=True)
        for place in order:
            if place in self._seen:
                continue
            self._seen.add(place)
            thread = threads.get(place[0]) or self._open_thread(place[0])
            if (
                place in listed
                and thread.is_at_rest()
                and (verified := self._rule.check(listed[place], known))
            ):
                yield place, verified
                continue
            try:
                outcome: ScanOutcome = await thread.get(*place[1:])
                if outcome is None:  # it was erased meanwhile
                    continue
            except Tampered as problem:
                outcome = problem
            except Unwatched:
                outcome = None
            yield place, outcome

    async def _blame_the_listing(self, malformed: Malformed) -> Tampered:
        """Return the alarm for a malformed row that belongs to no checkpoint that the anchor knows."""
        if self._thread is None:
            return malformed.in_thread(None)
        thread = self._open_thread(self._thread)
        thread.take_notes(Known(await self._session.read_places([thread.notes])))
        return thread.blame(malformed, self._space, None)

    def _is_asked_for(self, record: Record) -> bool:
        """Return True if a listed record lies within the scan and is not a staged copy."""
        if self._rule.layout.on_redis:  # which lists more than it is asked for
            if self._thread not in (None, record.thread) or self._space not in (None, record.space):
                return False
            if self._before and record.name >= self._before:
                return False
        return not record.thread.startswith(STAGE)


def scan_thread(thread: Thread) -> AsyncGenerator[tuple[CheckpointPlace, ScanOutcome], None]:
    """Go through every namespace of one thread."""
    return Scan(thread.rules, thread.session, lambda _: thread, config_of(thread.name), None).outcomes()
