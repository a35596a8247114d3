"""LangGraph's checkpointer interface, sync and async. The logic is in checkpoints.py and upkeep.py."""

from __future__ import annotations

import builtins
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from amibench_seal.anchor import Anchor
from amibench_seal.calls import ASYNC, SYNC, run
from amibench_seal.errors import Tampered
from amibench_seal.guard import Guard, Mode, Progress
from amibench_seal.thread import Rules
from amibench_seal.upkeep import Upkeep

T = TypeVar("T")


class SealedSaver(BaseCheckpointSaver[Any]):
    """A checkpointer that raises `Tampered` rather than serve what the application did not write.

    `inner` keeps the checkpoints, and its serializer still encodes and encrypts them. The first of `keys`
    seals, and any of them verifies. With `mode="observe"`, problems are reported and served. Each problem is
    logged, and passed to `on_tampered`.
    """

    def __init__(
        self,
        inner: BaseCheckpointSaver[Any],
        *,
        keys: Sequence[bytes],
        anchor: Anchor,
        mode: Mode = "enforce",
        on_tampered: Callable[[Tampered], Any] | None = None,
    ) -> None:
        """Wrap a saver that is set up already. Refuse one that deletes checkpoints by itself."""
        if not isinstance(inner, BaseCheckpointSaver):
            raise TypeError(f"SealedSaver wraps a checkpointer, not {type(inner).__name__}")
        if getattr(inner, "ttl", None) or (getattr(inner, "ttl_config", None) or {}).get("default_ttl"):
            raise ValueError("a TTL would look like a deletion: turn it off, and call expire")
        if any("Shallow" in kind.__name__ for kind in type(inner).__mro__):
            raise ValueError("a shallow saver deletes checkpoints behind the seal: use a full one, and prune")
        super().__init__(serde=inner.serde)  # `with_allowlist` widens only this, which reads verified bytes
        self._rules = Rules(inner, Guard("saver", keys, anchor, mode, on_tampered))
        if mode == "observe" and not self._rules.native.layout.in_place:
            raise ValueError(
                f"observe mode needs a SQLite, PostgreSQL or MongoDB saver: {type(inner).__name__} is not"
                " sealed in place, so stop its writers and call adopt()"
            )

    @property
    def inner(self) -> Any:
        """Return the wrapped saver. What is written through it is not sealed."""
        return self._rules.inner

    @property
    def config_specs(self) -> builtins.list[Any]:
        """Return the inner saver's configuration options."""
        return self.inner.config_specs

    def get_next_version(self, current: Any, channel: None) -> Any:
        """Return a channel's next version, as the inner saver numbers them."""
        return self.inner.get_next_version(current, channel)

    def get_tuple(self, config: Any) -> CheckpointTuple | None:
        """Return the verified checkpoint that a config names, or else its thread's newest."""
        return self._run(self._sync.get_tuple(config))

    def list(
        self,
        config: Any,
        *,
        filter: dict[str, Any] | None = None,
        before: Any = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        """Yield the matching checkpoints, newest first. All are verified before the first is yielded."""
        yield from self._run(self._sync.list(config, filter, before, limit))

    def get_delta_channel_history(self, *, config: Any, channels: Sequence[str]) -> Any:
        """Return the verified seed and writes from which each delta channel is rebuilt."""
        return self._run(self._sync.get_delta_channel_history(config, channels))

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        """Store a checkpoint, and return its config once its tags are on the anchor's disk."""
        return self._run(self._sync.put(config, checkpoint, metadata, new_versions))

    def put_writes(
        self, config: Any, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        """Store a task's writes, and return once their tags are on the anchor's disk."""
        self._run(self._sync.put_writes(config, writes, task_id, task_path))

    def delete_thread(self, thread_id: str) -> None:
        """Erase a thread. It verifies nothing, so it also clears a thread that was edited."""
        self._run(self._sync.delete_thread(thread_id))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Erase the checkpoints of some runs, after verifying the threads that hold them."""
        self._run(self._sync.delete_for_runs(run_ids))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """Verify both threads, and add the source's checkpoints to the target."""
        self._run(self._sync.copy_thread(source_thread_id, target_thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Keep only the newest checkpoint of each namespace, or with "delete" erase the threads."""
        self._run(self._sync.prune(thread_ids, strategy))

    def threads(self) -> builtins.list[str]:
        """Return the ids of the sealed threads, from the anchor."""
        return run(self._sync.threads(), None)

    def adopt(self, thread_id: str | None = None, *, progress: Progress = None) -> None:
        """Seal the threads that the anchor has never known, or trust one thread as it is now, unverified."""
        self._run(self._sync.adopt(thread_id, progress))

    def rotate(self, thread_id: str | None = None, *, progress: Progress = None) -> None:
        """Verify every thread, or one, and seal it with the first key, so that it needs no other."""
        self._run(self._sync.rotate(thread_id, progress))

    def verify(self, thread_id: str | None = None, *, progress: Progress = None) -> builtins.list[Tampered]:
        """Return every problem of every thread, or of one."""
        return self._run(self._sync.verify(thread_id, progress))

    def rewind(self, thread_id: str) -> Any:
        """Erase a thread's checkpoints that do not verify, and return the config of the newest that does."""
        return self._run(self._sync.rewind(thread_id))

    def restore(self, *, taken_at: datetime, progress: Progress = None) -> builtins.list[Tampered]:
        """Go on from a backup that was begun at `taken_at`, and return what does not verify."""
        return self._run(self._sync.restore(taken_at, progress))

    def expire(self, *, older_than: timedelta, progress: Progress = None) -> int:
        """Erase the threads that have not been written for so long, and return their number."""
        return self._run(self._sync.expire(older_than, progress))

    async def aget_tuple(self, config: Any) -> CheckpointTuple | None:
        """Return a verified checkpoint, as `get_tuple` does."""
        return await self._async.get_tuple(config)

    async def alist(
        self,
        config: Any,
        *,
        filter: dict[str, Any] | None = None,
        before: Any = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        """Yield verified checkpoints, as `list` does."""
        for found in await self._async.list(config, filter, before, limit):
            yield found

    async def aget_delta_channel_history(self, *, config: Any, channels: Sequence[str]) -> Any:
        """Return verified seeds and writes, as `get_delta_channel_history` does."""
        return await self._async.get_delta_channel_history(config, channels)

    async def aput(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        """Store and seal a checkpoint, as `put` does."""
        return await self._async.put(config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: Any, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        """Store and seal a task's writes, as `put_writes` does."""
        await self._async.put_writes(config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        """Erase a thread, as `delete_thread` does."""
        await self._async.delete_thread(thread_id)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Erase the checkpoints of some runs, as `delete_for_runs` does."""
        await self._async.delete_for_runs(run_ids)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """Copy a verified thread, as `copy_thread` does."""
        await self._async.copy_thread(source_thread_id, target_thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Shorten or erase threads, as `prune` does."""
        await self._async.prune(thread_ids, strategy)

    async def athreads(self) -> builtins.list[str]:
        """Return the ids of the sealed threads, as `threads` does."""
        return await self._async.threads()

    async def aadopt(self, thread_id: str | None = None, *, progress: Progress = None) -> None:
        """Seal threads without verifying them, as `adopt` does."""
        await self._async.adopt(thread_id, progress)

    async def arotate(self, thread_id: str | None = None, *, progress: Progress = None) -> None:
        """Seal threads again with the first key, as `rotate` does."""
        await self._async.rotate(thread_id, progress)

    async def averify(
        self, thread_id: str | None = None, *, progress: Progress = None
    ) -> builtins.list[Tampered]:
        """Return every problem, as `verify` does."""
        return await self._async.verify(thread_id, progress)

    async def arewind(self, thread_id: str) -> Any:
        """Go back to the newest checkpoint that verifies, as `rewind` does."""
        return await self._async.rewind(thread_id)

    async def arestore(self, *, taken_at: datetime, progress: Progress = None) -> builtins.list[Tampered]:
        """Go on from a backup, as `restore` does."""
        return await self._async.restore(taken_at, progress)

    async def aexpire(self, *, older_than: timedelta, progress: Progress = None) -> int:
        """Erase old threads and return their number, as `expire` does."""
        return await self._async.expire(older_than, progress)

    @property
    def _sync(self) -> Upkeep:
        """Return the saver's operations for a sync caller."""
        return Upkeep(self._rules, SYNC, self.serde)

    @property
    def _async(self) -> Upkeep:
        """Return the saver's operations for an async caller."""
        return Upkeep(self._rules, ASYNC, self.serde)

    def _run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run one of the operations of `_sync` to its end, without an event loop."""
        return run(coroutine, self._rules.inner)
