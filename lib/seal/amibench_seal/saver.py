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
        return self._rules.inner

    @property
    def config_specs(self) -> builtins.list[Any]:
        return self.inner.config_specs

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self.inner.get_next_version(current, channel)

    def get_tuple(self, config: Any) -> CheckpointTuple | None:
        return self._run(self._sync.get_tuple(config))

    def list(
        self,
        config: Any,
        *,
        filter: dict[str, Any] | None = None,
        before: Any = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        yield from self._run(self._sync.list(config, filter, before, limit))

    def get_delta_channel_history(self, *, config: Any, channels: Sequence[str]) -> Any:
        return self._run(self._sync.get_delta_channel_history(config, channels))

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        return self._run(self._sync.put(config, checkpoint, metadata, new_versions))

    def put_writes(
        self, config: Any, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        self._run(self._sync.put_writes(config, writes, task_id, task_path))

    def delete_thread(self, thread_id: str) -> None:
        """Erase a thread. It verifies nothing, so it also clears a thread that was edited."""
        self._run(self._sync.delete_thread(thread_id))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        self._run(self._sync.delete_for_runs(run_ids))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        self._run(self._sync.copy_thread(source_thread_id, target_thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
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
        return await self._async.get_tuple(config)

    async def alist(
        self,
        config: Any,
        *,
        filter: dict[str, Any] | None = None,
        before: Any = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        for found in await self._async.list(config, filter, before, limit):
            yield found

    async def aget_delta_channel_history(self, *, config: Any, channels: Sequence[str]) -> Any:
        return await self._async.get_delta_channel_history(config, channels)

    async def aput(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        return await self._async.put(config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: Any, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await self._async.put_writes(config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        await self._async.delete_thread(thread_id)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await self._async.delete_for_runs(run_ids)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await self._async.copy_thread(source_thread_id, target_thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await self._async.prune(thread_ids, strategy)

    async def athreads(self) -> builtins.list[str]:
        return await self._async.threads()

    async def aadopt(self, thread_id: str | None = None, *, progress: Progress = None) -> None:
        await self._async.adopt(thread_id, progress)

    async def arotate(self, thread_id: str | None = None, *, progress: Progress = None) -> None:
        await self._async.rotate(thread_id, progress)

    async def averify(
        self, thread_id: str | None = None, *, progress: Progress = None
    ) -> builtins.list[Tampered]:
        return await self._async.verify(thread_id, progress)

    async def arewind(self, thread_id: str) -> Any:
        return await self._async.rewind(thread_id)

    async def arestore(self, *, taken_at: datetime, progress: Progress = None) -> builtins.list[Tampered]:
        return await self._async.restore(taken_at, progress)

    async def aexpire(self, *, older_than: timedelta, progress: Progress = None) -> int:
        return await self._async.expire(older_than, progress)

    @property
    def _sync(self) -> Upkeep:
        return Upkeep(self._rules, SYNC, self.serde)

    @property
    def _async(self) -> Upkeep:
        return Upkeep(self._rules, ASYNC, self.serde)

    def _run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return run(coroutine, self._rules.inner)
