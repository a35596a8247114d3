"""The reads and writes of a sealed saver, written once for both APIs."""

from __future__ import annotations

import builtins
import copy
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from typing import Any, TypeVar

from langgraph.checkpoint.base import CheckpointTuple, get_checkpoint_metadata

from amibench_seal import deltas
from amibench_seal.anchor import Session
from amibench_seal.calls import Api
from amibench_seal.errors import Mismatch, Tampered, may_come_from_a_row
from amibench_seal.guard import Unwatched
from amibench_seal.history import CheckpointPlace, Scan
from amibench_seal.inner import contradicts, view_of
from amibench_seal.layouts import MongoLayout, Passthrough, PostgresLayout, SqliteLayout
from amibench_seal.paging import STAGE
from amibench_seal.records import Verified, config_of, ids_of
from amibench_seal.rows import THREAD
from amibench_seal.thread import Rules, Thread

T = TypeVar("T")


class SaverCalls:
    """The checkpointer's reads and writes for one call, through the sync or the async API."""

    def __init__(self, rules: Rules, api: Api, serde: Any) -> None:
        """Keep the saver's rules, the caller's API and the application's serializer."""
        self.rules = rules
        self.guard = rules.guard
        self.api = api
        self.serde = serde

    async def get_tuple(self, config: Any) -> CheckpointTuple | None:
        """Return the verified checkpoint that a config names, or else its thread's newest."""
        name, space, checkpoint_id = _parse_place(config)

        async def get(thread: Thread) -> CheckpointTuple | None:
            verified = await thread.get(space, checkpoint_id)
            if verified is None:
                return None
            found = await self._open(thread, verified)
            if checkpoint_id and isinstance(verified.layout, SqliteLayout):
                return found._replace(config=config)  # as the bare saver does
            return found

        return await self.guarded(name, get, "get_tuple", config)

    async def get_delta_channel_history(self, config: Any, channels: Sequence[str]) -> dict[str, Any]:
        """Return the verified seed and writes of each delta channel."""
        if not channels:
            return {}
        name, space, checkpoint_id = _parse_place(config)
        return await self.guarded(
            name,
            lambda thread: deltas.history(
                thread, space, checkpoint_id, builtins.list(channels), self._decode
            ),
            "get_delta_channel_history",
            config=config,
            channels=channels,
        )

    async def list(
        self, config: Any, filter: Any, before: Any, limit: int | None
    ) -> builtins.list[CheckpointTuple]:
        """Let the inner saver filter, and verify each checkpoint that it served or passed over."""
        if limit == 0 and not isinstance(self.rules.native.layout, MongoLayout):  # to MongoDB, 0 means all
            return []
        bound = before["configurable"].get("checkpoint_id") if before else None
        in_place = self.rules.native.layout.in_place
        async with self.session() as session:
            if not (config and "thread_id" in config["configurable"]):
                await self.upgrade_all(session)
            hits = await self._filter(config, filter, before, limit) if filter and in_place else None
            served: builtins.list[CheckpointTuple] = []
            scan = Scan(self.rules, session, lambda name: self.thread(session, name), config, bound)
            async with aclosing(scan.outcomes(limit, grow=True)) as outcomes:
                async for place, outcome in outcomes:
                    thread = self.thread(session, place[0])
                    is_hit = hits is None or place in hits
                    if isinstance(outcome, Verified):
                        if found := await self._open_if_wanted(thread, outcome, filter, is_hit):
                            served.append(found)
                    else:
                        if outcome:
                            await self.raise_unless_observing(thread, outcome)
                            thread.unlock()
                        if is_hit:  # `observe` serves what the bare saver would
                            found = await self.api.call(
                                self._make_bare_view(), "get_tuple", config_of(*place)
                            )
                            if found:
                                served.append(found)
                    if limit and 0 < limit <= len(served):
                        break
        return served

    async def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        """Store and anchor a checkpoint, and return its config."""
        name, space, parent = _parse_place(config)
        if not checkpoint["id"]:
            raise ValueError("the checkpoint has an empty id: give it one, as empty_checkpoint() does")
        if any(
            type(value).__name__.startswith("_Transcript") for value in checkpoint["channel_values"].values()
        ):
            raise NotImplementedError(
                "a TranscriptChannel cannot be sealed: use add_messages or a DeltaChannel"
            )
        if parent == checkpoint["id"] and not self.rules.native.layout.in_place:
            parent = None  # as Redis stores it
        whole = get_checkpoint_metadata(config, metadata)
        saved = await self._freeze_joins(config, checkpoint, new_versions) if parent else checkpoint

        async def put(thread: Thread) -> None:
            await thread.put(space, parent, saved, whole, new_versions)

        await self.guarded(name, put, "put", config, saved, metadata, new_versions)
        return config_of(config["configurable"]["thread_id"], space, checkpoint["id"])

    async def put_writes(self, config: Any, writes: Sequence[tuple[str, Any]], task: str, path: str) -> None:
        """Store and anchor the writes of one task."""
        name, space, checkpoint_id = _parse_place(config)
        if not (checkpoint_id and task):
            raise ValueError(
                "writes need a checkpoint's id and a task's id: pass the config that put returned"
            )

        async def put(thread: Thread) -> None:
            await thread.put_writes(space, checkpoint_id, writes, task, path)

        if writes:
            await self.guarded(name, put, "put_writes", config, writes, task, path)

    def session(self) -> Session:
        """Return a new session of the anchor for this call's API."""
        return Session(self.guard.anchor, self.api)

    def thread(self, session: Session, thread_id: Any, inspecting: bool = False) -> Thread:
        """Return a view of a thread that works through a session."""
        return Thread(self.rules, session, self.serde, str(thread_id), inspecting)

    async def guarded(
        self, name: str, work: Callable[[Thread], Awaitable[T]], method: str, *arguments: Any, **keywords: Any
    ) -> T:
        """Do the work on a thread. If `observe` leaves it alone or finds a problem, call the bare method."""
        async with self.session() as session:
            thread = self.thread(session, name)
            try:
                return await work(thread)
            except Unwatched:
                pass
            except Tampered as problem:
                await self.raise_unless_observing(thread, problem)
            result = await self.api.call(self._make_bare_view(), method, *arguments, **keywords)
            if thread.held:
                await thread.follow_bare_write()
            return result

    async def raise_unless_observing(self, thread: Thread, problem: Tampered) -> None:
        """Report a problem and raise it. Under `observe`, mark its thread as tainted instead."""
        self.guard.report(problem)
        if not self.guard.observes or problem.thread_id is None:
            raise problem
        await thread.mark_tainted(problem)
        if not thread.layout.in_place:  # the bare saver cannot read format 1
            raise problem

    async def upgrade_all(self, session: Session) -> None:
        """Give the threads of format 1 their rows, for a query of the anchor that spans all threads."""
        if self.guard.anchor.had_format_1:
            for (scope,) in await session.select(
                "SELECT DISTINCT scope FROM seal_format1 WHERE scope <> 'store'"
            ):
                thread = self.thread(session, scope.removeprefix(THREAD), inspecting=True)
                await thread.lock()
                thread.unlock()

    def _make_bare_view(self) -> Any:
        """Return the inner saver as the application would use it without the seal."""
        return view_of(self.rules.inner, serde=self.serde)

    def _decode(self, verified: Verified) -> CheckpointTuple:
        """Build a verified checkpoint's objects, with its writes in the order that the anchor notes."""
        found = verified.layout.decode(self.serde, verified.record)
        if tasks := verified.entry.value.get("served"):
            found.pending_writes.sort(
                key=lambda write: tasks.index(write[0]) if write[0] in tasks else len(tasks)
            )
        return found

    async def _open(self, thread: Thread, verified: Verified) -> CheckpointTuple:
        """Decode a verified checkpoint, and add the `Send`s that an old one keeps with its parent."""
        found, layout, record = self._decode(verified), verified.layout, verified.record
        if isinstance(layout, PostgresLayout) and layout.takes_sends_from_parent(record):
            parent = await thread.get(record.space, record.parent)
            if parent:
                layout.add_sends(self.serde, found.checkpoint, parent.record)
        return found

    async def _open_if_wanted(
        self, thread: Thread, verified: Verified, filter: Any, is_hit: bool
    ) -> CheckpointTuple | None:
        """Return a verified checkpoint if it belongs in a filtered listing, and otherwise None.

        `is_hit` says whether the inner saver's own filter selected it.
        """
        if not verified.layout.in_place:  # the store cannot see into an envelope
            found = self._decode(verified)
            matches = all(found.metadata.get(key) == wanted for key, wanted in (filter or {}).items())
            return found if matches else None
        if not is_hit:
            return None
        try:
            found = await self._open(thread, verified)
            if contradicts(found.metadata, filter):
                raise Mismatch("changed", "matches a filter that its metadata does not").in_thread(
                    *verified.record[:3]
                )
        except Tampered as problem:
            await self.raise_unless_observing(thread, problem)
            thread.unlock()
            return await self.api.call(self._make_bare_view(), "get_tuple", config_of(*verified.record[:3]))
        return found

    async def _filter(self, config: Any, filter: Any, before: Any, limit: int | None) -> set[CheckpointPlace]:
        """Return the places of the checkpoints that the inner saver's filter selects, unverified."""
        view = self.rules.native.layout.view_with(_Filtering(self.serde))
        try:
            listed = await self.api.collect(view, config, filter=filter, before=before, limit=limit)
        except Exception as error:
            if may_come_from_a_row(error):
                await self.list(config, None, before, None)  # this raises if a row is to blame
            raise
        hits = {ids_of(found)[:3] for found in listed}
        if limit and any(place[0].startswith(STAGE) for place in hits):
            return await self._filter(config, filter, before, None)
        return hits

    async def _freeze_joins(self, parent: Any, checkpoint: Any, new_versions: Any) -> Any:
        """Return the checkpoint with each unchanged join as its parent has it.

        While a put waits for the one before it, LangGraph goes on adding to the very set that the join holds.
        """
        values = checkpoint["channel_values"]
        joins = {name: copy.deepcopy(values[name]) for name in values if name.startswith("join:")}
        if not joins:
            return checkpoint
        doubtful = [name for name, seen in joins.items() if name not in new_versions and any(seen)]
        if doubtful and (found := await self.get_tuple(parent)):
            before = found.checkpoint["channel_values"]
            joins |= {name: before[name] for name in doubtful if name in before}
        return {**checkpoint, "channel_values": {**values, **joins}}


class _Filtering(Passthrough):
    """A serializer for a filtered listing: MongoDB serializes the filter's values."""

    def __init__(self, serde: Any) -> None:
        self._serde = serde

    def dumps_typed(self, value: Any) -> tuple[str, bytes]:
        """Serialize a value of the filter with the application's serializer."""
        return self._serde.dumps_typed(value)


def _parse_place(config: Any) -> tuple[str, str, str | None]:
    """Return the thread, the namespace and the checkpoint's id that a config names."""
    place = config["configurable"]
    return str(place["thread_id"]), place.get("checkpoint_ns") or "", place.get("checkpoint_id") or None
