"""LangGraph's checkpointer interface, over sealed threads."""

from __future__ import annotations

import builtins
import copy
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, get_checkpoint_metadata

from amibench_seal.anchor import Anchor
from amibench_seal.calls import call, in_thread
from amibench_seal.filters import matches
from amibench_seal.keys import Keys, decoding
from amibench_seal.records import Plain, Record, checkpoint_row, config_of, place_of, writes_row
from amibench_seal.thread import Thread

SCOPE = "thread:"
WAITS = 100  # of 50 ms. A checkpoint that has not come by then was lost in a crash


class SealedSaver(BaseCheckpointSaver[Any]):
    """A checkpointer that raises `Tampered` rather than serve what the application did not write.

    The first of `keys` seals, and any of them verifies. `inner` keeps the checkpoints, and its serializer
    still encodes and encrypts them. Delta channels are rebuilt by the base class, from verified reads.
    """

    def __init__(self, inner: BaseCheckpointSaver[Any], *, keys: Sequence[bytes], anchor: Anchor) -> None:
        if not isinstance(inner, BaseCheckpointSaver):
            raise TypeError(f"SealedSaver wraps a checkpointer, not {type(inner).__name__}")
        if getattr(inner, "ttl", None) or (getattr(inner, "ttl_config", None) or {}).get("default_ttl"):
            raise ValueError("a TTL would look like a deletion: turn it off, and call delete_thread or prune")
        if any("Shallow" in kind.__name__ for kind in type(inner).__mro__):
            raise ValueError("a shallow saver deletes checkpoints behind the seal: use a full one, and prune")
        super().__init__(serde=inner.serde)  # `with_allowlist` widens only this, which reads verified bytes
        self.inner, self._keys, self._anchor = inner, Keys(keys), Anchor.checked(anchor)

    @property
    def config_specs(self) -> builtins.list[Any]:
        return self.inner.config_specs

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self.inner.get_next_version(current, channel)

    def get_tuple(self, config: Any) -> CheckpointTuple | None:
        name, space, checkpoint_id = _place(config)
        with self._thread(name, space) as thread:
            record = thread.get(space, checkpoint_id) if checkpoint_id else thread.head(space)
        return record.opened(name, self.serde) if record else None

    def list(
        self,
        config: Any,
        *,
        filter: dict[str, Any] | None = None,
        before: Any = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        """`filter` is applied here, to verified metadata: the store could leave a match out."""
        asked = config["configurable"] if config else {}
        bound = before["configurable"].get("checkpoint_id") if before else None
        only, found = asked.get("checkpoint_id") or None, []
        for name in [str(asked["thread_id"])] if "thread_id" in asked else self._every_thread():
            with self._thread(name) as thread:
                records = thread.history(asked.get("checkpoint_ns"), bound, None if filter or only else limit)
            wanted = [record for record in records if only in (None, record.checkpoint.name)]
            found += [record.opened(name, self.serde) for record in wanted]
        found.sort(key=lambda checkpoint: place_of(checkpoint)[2], reverse=True)
        yield from [checkpoint for checkpoint in found if matches(checkpoint.metadata, filter)][:limit]

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        name, space, parent = _place(config)
        if not checkpoint["id"]:
            raise ValueError("a checkpoint needs an id")
        metadata = get_checkpoint_metadata(config, metadata)
        parent = None if parent == checkpoint["id"] else parent
        checkpoint = self._with_joins(config, checkpoint, new_versions) if parent else checkpoint
        row = checkpoint_row(self.serde, space, checkpoint, metadata, parent)
        with self._thread(name, space) as thread:
            # LangGraph goes on after a failed put, and a delta channel would lose all that came before it.
            if parent and _has_deltas(metadata) and not thread.has(space, parent):
                raise ValueError(
                    f"{thread.label} has a DeltaChannel, and its parent {parent!r} is not stored"
                )
            thread.append(row)
        return config_of(config["configurable"]["thread_id"], space, checkpoint["id"])

    def put_writes(
        self, config: Any, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        name, space, checkpoint_id = _place(config)
        if not (checkpoint_id and task_id):
            raise ValueError("writes need a checkpoint's id and a task's id")
        if writes:
            row = writes_row(self.serde, space, checkpoint_id, writes, task_id, task_path)
            with self._thread(name, space) as thread:
                thread.append(row)

    def delete_thread(self, thread_id: str) -> None:
        """It verifies nothing, so it also clears a thread that was edited."""
        with self._thread(thread_id, recover=False) as thread:
            thread.rewrite([])

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        runs = _names(run_ids)
        for name in self.threads() if runs else ():
            with self._whole(name) as thread:
                records = thread.history(None)
                kept = [record for record in records if str(self._metadata(record).get("run_id")) not in runs]
                self._shorten(thread, records, kept)

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        with self._thread(source_thread_id) as source:
            records = source.history(None)
        with self._whole(target_thread_id) as target:
            merged = {record.checkpoint[:2]: record for record in [*records, *target.history(None)]}
            target.rewrite([*merged.values()])

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        if strategy not in ("keep_latest", "delete"):
            raise ValueError(f"strategy must be 'keep_latest' or 'delete', not {strategy!r}")
        for name in _names(thread_ids):
            if strategy == "delete":
                self.delete_thread(name)
                continue
            with self._whole(name) as thread:
                records = thread.history(None)
                latest = {record.checkpoint.space: record for record in reversed(records)}
                self._shorten(thread, records, [*latest.values()])

    def adopt(self, thread_id: str) -> None:
        """Trust what the thread holds now, unverified: it was never sealed, or comes from a backup."""
        with self._thread(thread_id) as thread:
            thread.rewrite(thread.trusted(self._inner_with(self.serde)))

    def rotate(self, thread_id: str) -> None:
        """Verify the thread, and seal it with the first key, so that it needs the others no more."""
        with self._whole(thread_id) as thread:
            thread.rewrite(thread.history(None))

    def threads(self) -> builtins.list[str]:
        """The ids of the sealed threads, from the anchor."""
        with self._anchor.open("") as ledger:
            scopes = ledger.read("SELECT DISTINCT scope FROM seal_entries WHERE name = '' AND part = 'mark'")
        return sorted(scope.removeprefix(SCOPE) for (scope,) in scopes)

    async def aget_tuple(self, config: Any) -> CheckpointTuple | None:
        return await in_thread(self.get_tuple, config)

    async def alist(
        self,
        config: Any,
        *,
        filter: dict[str, Any] | None = None,
        before: Any = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        for found in await in_thread(lambda: [*self.list(config, filter=filter, before=before, limit=limit)]):
            yield found

    async def aput(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        return await in_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: Any, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await in_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        await in_thread(self.delete_thread, thread_id)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await in_thread(self.delete_for_runs, run_ids)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await in_thread(self.copy_thread, source_thread_id, target_thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await in_thread(lambda: self.prune(thread_ids, strategy=strategy))

    async def aadopt(self, thread_id: str) -> None:
        await in_thread(self.adopt, thread_id)

    async def arotate(self, thread_id: str) -> None:
        await in_thread(self.rotate, thread_id)

    @contextmanager
    def _thread(self, thread_id: Any, space: str = "", recover: bool = True) -> Iterator[Thread]:
        name = str(thread_id)
        with self._anchor.locked(SCOPE + name, name, space, "") as ledger:
            thread = Thread(self._plain, name, self._keys, ledger)
            if recover:
                thread.recover()
            yield thread
            thread.settle()

    @contextmanager
    def _whole(self, thread_id: Any) -> Iterator[Thread]:
        """To be rewritten. No saver lists writes that came before their checkpoint, so it waits for that."""
        for waited in range(WAITS + 1):
            with self._thread(thread_id) as thread:
                if waited == WAITS or not thread.awaits_a_checkpoint():
                    yield thread
                    return
            time.sleep(0.05)

    @cached_property
    def _plain(self) -> Any:
        """Made on first use, so that `inner` may be set up after it is wrapped."""
        return self._inner_with(Plain())

    def _inner_with(self, serde: Any) -> Any:
        clone = copy.copy(self.inner)  # as LangGraph's `with_allowlist` does
        clone.serde = serde
        return clone

    def _every_thread(self) -> set[str]:
        with decoding("the checkpoints"):
            return {*self.threads(), *(place_of(found)[0] for found in call(self._plain, "list", None))}

    def _with_joins(self, parent: Any, checkpoint: Any, new_versions: Any) -> Any:
        """While a put waits, LangGraph adds to the set of each join. An unchanged one is as in the parent."""
        values = checkpoint["channel_values"]
        joins = {name: copy.deepcopy(values[name]) for name in values if name.startswith("join:")}
        doubtful = [name for name, seen in joins.items() if name not in new_versions and any(seen)]
        if doubtful and (found := self.get_tuple(parent)):
            before = found.checkpoint["channel_values"]
            joins |= {name: before[name] for name in doubtful if name in before}
        return {**checkpoint, "channel_values": {**values, **joins}}

    def _metadata(self, record: Record) -> Any:
        return record.checkpoint.content(self.serde)["metadata"]

    def _shorten(self, thread: Thread, records: Sequence[Record], kept: builtins.list[Record]) -> None:
        if len(kept) == len(records):
            return
        if kept and any(_has_deltas(self._metadata(record)) for record in records):
            raise NotImplementedError(f"{thread.label} has a DeltaChannel, which needs its history")
        names = {record.checkpoint.name for record in kept}
        for row, _ in kept:
            if row.labels["parent"] not in names:
                row.labels["parent"] = None
        thread.rewrite(kept)


def _has_deltas(metadata: Any) -> bool:
    return "counters_since_delta_snapshot" in metadata or "delta_writes_versioned" in metadata


def _place(config: Any) -> tuple[str, str, str | None]:
    place = config["configurable"]
    return str(place["thread_id"]), place.get("checkpoint_ns") or "", place.get("checkpoint_id") or None


def _names(ids: Sequence[str]) -> list[str]:
    if isinstance(ids, str):
        raise TypeError("give a list of ids, not one string")
    return [str(name) for name in ids]
