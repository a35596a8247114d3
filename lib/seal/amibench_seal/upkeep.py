"""The operations that change or go through whole threads, written once for both APIs."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, TypeVar

from amibench_seal import adoption, editing, recovery, rewriting, rows
from amibench_seal.anchor import Session
from amibench_seal.checkpoints import SaverCalls
from amibench_seal.errors import Tampered
from amibench_seal.guard import ADOPTING, SEALED, Progress, cutoff_of, seconds_of
from amibench_seal.paging import STAGE
from amibench_seal.rows import THREAD, AnchorRow
from amibench_seal.thread import Thread

T = TypeVar("T")
IDS = 200  # threads in one page
ROWS = 200  # of the anchor, in one page; larger pages live long enough to set off full garbage collections


class Upkeep(SaverCalls):
    """All of a sealed saver's operations for one call: those on whole threads, on top of reads and writes."""

    async def delete_thread(self, thread_id: Any) -> None:
        """Erase a thread without verifying it, and leave a tombstone."""

        async def erase(thread: Thread) -> None:
            await thread.lock(prepare=False)
            if thread.intents and not (thread.noted("journal") or thread.noted("format1")):
                await thread.prepare()  # so that no intent outlives the write that it announced
            await rewriting.erase(thread)

        await self._run_sealed_or_bare(lambda: self._work_on(thread_id, erase), "delete_thread", thread_id)

    async def prune(self, thread_ids: Sequence[str], strategy: str) -> None:
        """Shorten each thread to its newest checkpoints, or erase it, as the strategy says."""
        if strategy not in ("keep_latest", "delete", "delete_all"):
            raise ValueError(f"strategy must be 'keep_latest' or 'delete', not {strategy!r}")
        for name in _check_ids(thread_ids):
            if strategy == "keep_latest":
                await self._run_sealed_or_bare(
                    lambda name=name: self._work_on(name, editing.prune), "prune", [name]
                )
            else:
                await self.delete_thread(name)

    async def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Erase the checkpoints of some runs. The anchor says which threads hold them."""
        runs = set(_check_ids(run_ids)) - {""}

        async def delete() -> None:
            async with self.session() as session:
                await self.upgrade_all(session)
                scopes = {row.scope for run in runs for row in await session.read(rows.of_run(run))}
            for scope in sorted(scopes):
                await self._work_on(
                    scope.removeprefix(THREAD), lambda thread: editing.delete_runs(thread, runs)
                )

        await self._run_sealed_or_bare(delete, "delete_for_runs", run_ids)

    async def copy_thread(self, source_id: Any, target_id: Any) -> None:
        """Add one thread's verified checkpoints to another."""

        async def copy(target: Thread) -> None:
            if target.name != str(source_id):
                await self._adopt_ahead(target.session, source_id)
                await editing.copy(self.thread(target.session, source_id, inspecting=True), target)

        await self._run_sealed_or_bare(
            lambda: self._work_on(target_id, copy), "copy_thread", source_id, target_id
        )

    async def threads(self) -> list[str]:
        """Return the ids of the sealed threads that are not empty."""
        async with self.session() as session:
            return [name async for name in self._list_nonempty_threads(session)]

    async def adopt(self, thread_id: Any, progress: Progress) -> None:
        """Trust one thread as it is, or with None seal all that the anchor has never known."""

        async def trust(thread: Thread) -> None:
            await thread.lock_when_whole()
            await adoption.adopt(thread)

        async def adopt_if_unknown(thread: Thread) -> None:
            await thread.lock()
            if thread.header is None:
                await adoption.adopt(thread)

        async with self.session() as session:
            if thread_id is not None:
                await self.guard.check_that_it_has_started(session)
                await self._work_on(thread_id, trust)
                return
            await self.guard.enter_phase(session, ADOPTING)
            try:
                await self._work_on_each(self._list_unknown_threads(session), adopt_if_unknown, progress)
            except Tampered:  # all the others are adopted
                await self.guard.enter_phase(session, SEALED)
                raise
            await self.guard.enter_phase(session, SEALED)

    async def rotate(self, thread_id: Any, progress: Progress) -> None:
        """Verify one thread, or with None all, and tag it with the first key."""
        if thread_id is not None:
            await self._work_on(thread_id, editing.rotate)
            return
        async with self.session() as session:
            await self._work_on_each(self._list_known_threads(session), editing.rotate, progress)

    async def verify(self, thread_id: Any, progress: Progress) -> list[Tampered]:
        """Report and return every problem of one thread, or with None of all."""
        if thread_id is not None:
            return [self.guard.report(problem) for problem in await self._work_on(thread_id, recovery.verify)]
        return await self._collect_problems(self._list_doubtful_threads(progress), recovery.verify, progress)

    async def rewind(self, thread_id: Any) -> Any:
        """Erase a thread's checkpoints that do not verify, and return the config of the newest left."""
        return await self._work_on(thread_id, recovery.rewind)

    async def restore(self, taken_at: datetime, progress: Progress) -> list[Tampered]:
        """Make the anchor agree with a backup as far as its age explains. Return the problems that remain."""
        moment = seconds_of(taken_at)
        known = self._list_known_threads(self.session())
        return await self._collect_problems(known, lambda thread: recovery.restore(thread, moment), progress)

    async def expire(self, older_than: timedelta, progress: Progress) -> int:
        """Erase the threads that have not been written for so long, and return their number."""
        cutoff, count = cutoff_of(older_than), 0

        async def expire(thread: Thread) -> None:
            nonlocal count
            if not await thread.session.read(rows.written_since(thread.scope, cutoff)):
                count += await recovery.expire(thread, cutoff)

        async with self.session() as session:
            await self._work_on_each(self._list_nonempty_threads(session), expire, progress)
        return count

    async def _work_on(self, thread_id: Any, work: Callable[[Thread], Awaitable[T]]) -> T:
        """Do the work on one thread. In both modes, a problem is reported and raised."""
        async with self.session() as session:
            thread = self.thread(session, thread_id, inspecting=True)
            try:
                await self._adopt_ahead(session, thread_id)
                return await work(thread)
            except Tampered as problem:
                raise self.guard.report(problem) from problem.__cause__

    async def _adopt_ahead(self, session: Session, thread_id: Any) -> None:
        """Adopt a thread that `observe` needs before a running `adopt` has come to it."""
        if self.guard.observes and await self.guard.read_phase(session) == ADOPTING:
            await self.thread(session, thread_id).lock()
            session.unlock()

    async def _work_on_each(
        self, names: AsyncIterator[str], work: Callable[[Thread], Awaitable[Any]], progress: Progress
    ) -> None:
        """Do the work on each thread. One that is edited, or cannot be rewritten, holds up no other."""
        first: Exception | None = None
        async for name in names:
            async with self.session() as session:
                try:
                    await work(self.thread(session, name, inspecting=True))
                except Tampered as problem:
                    self.guard.report(problem)
                    first = first or problem
                except (ValueError, TypeError) as error:
                    error.add_note(f"This was in thread {name!r}. The other threads are done.")
                    first = error
            if progress:
                progress()
        if first:
            raise first

    async def _collect_problems(
        self,
        known: AsyncIterator[str],
        work: Callable[[Thread], Awaitable[list[Tampered]]],
        progress: Progress,
    ) -> list[Tampered]:
        """Do the work on some threads that the anchor knows, and then on all that it does not."""
        problems: list[Tampered] = []

        async def collect(thread: Thread) -> None:
            problems.extend(self.guard.report(problem) for problem in await work(thread))

        async with self.session() as session:
            await self._work_on_each(known, collect, progress)
            await self._work_on_each(self._list_unknown_threads(session), collect, progress)
        return problems

    async def _run_sealed_or_bare(
        self, sealed: Callable[..., Awaitable[Any]], method: str, *arguments: Any
    ) -> None:
        """Run an operation, or the bare saver's own if `observe` has not started to seal."""
        if self.guard.observes:
            async with self.session() as session:
                # `adopt` takes this lock to start, so it never lists a thread that is half deleted.
                if not await session.lock(self.guard.phase_lock, self.guard.phase_query):
                    await self.api.call(self._make_bare_view(), method, *arguments)
                    return
        await sealed()

    async def _list_known_threads(self, session: Session) -> AsyncIterator[str]:
        """Yield the id of each thread that has a header, even if it was erased."""
        async for row in _read_headers(session):
            yield row.scope.removeprefix(THREAD)

    async def _list_nonempty_threads(self, session: Session) -> AsyncIterator[str]:
        """Yield the known threads that the anchor does not note as empty."""
        async for row in _read_headers(session):
            if not row.value.get("empty"):
                yield row.scope.removeprefix(THREAD)

    async def _list_doubtful_threads(self, progress: Progress) -> AsyncIterator[str]:
        """Yield the known threads that are not plainly intact. One query serves many short ones."""
        session, after = self.session(), ""
        while found := await session.read(rows.of_next_threads(after, ROWS)):
            threads = [(scope, list(own)) for scope, own in groupby(found, lambda row: row.scope)]
            # The last thread's rows may be cut off, so it opens the next page. If it fills this one alone,
            # it goes on with no rows, which makes it doubtful.
            if len(found) == ROWS:
                threads = threads[:-1] or [(found[0].scope, [])]
            for scope, anchored in threads:
                thread = self.thread(session, scope.removeprefix(THREAD), inspecting=True)
                if not await recovery.is_short_and_intact(thread, anchored):
                    if thread.header is not None or not anchored:
                        yield thread.name
                elif progress:
                    progress()
            after = threads[-1][0]

    async def _list_unknown_threads(self, session: Session) -> AsyncIterator[str]:
        """Yield the stored threads that have no header."""
        after = None
        while stored := await self.rules.native.layout.thread_ids(self.api, after, IDS):
            names = [name for name in stored if isinstance(name, str) and not name.startswith(STAGE)]
            found = await session.read_places([(THREAD + name, "note", "", "") for name in names])
            known = {
                row.scope for row in found if not row.part and not row.value.get("journal", {}).get("unknown")
            }
            for name in names:
                if THREAD + name not in known:
                    yield name
            after = stored[-1]


async def _read_headers(session: Session) -> AsyncIterator[AnchorRow]:
    """Yield the header of each thread, reading a page at a time."""
    after = ""
    while found := sorted(await session.read(rows.headers(after, IDS)), key=lambda row: row.scope):
        for row in found:
            yield row
        after = found[-1].scope


def _check_ids(ids: Sequence[str]) -> list[str]:
    """Return ids as strings. Refuse a lone string, whose letters would be taken for ids."""
    if isinstance(ids, str):
        raise TypeError("give a list of ids, not one string")
    return [str(name) for name in ids]
