"""LangGraph's long-term store, sealed. Items are stored as they are, so searches work as before."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, PutOp, SearchOp

from amibench_seal.anchor import Anchor
from amibench_seal.backend import Backend, Namespace
from amibench_seal.calls import ASYNC, SYNC, Api, run
from amibench_seal.errors import Tampered
from amibench_seal.guard import Guard, Mode, Progress
from amibench_seal.item import check_labels
from amibench_seal.search import Search
from amibench_seal.store_upkeep import StoreUpkeep


class SealedStore(BaseStore):
    """A long-term store that raises `Tampered` rather than serve, or leave out, an edited item.

    Its arguments are those of `SealedSaver`.
    """

    def __init__(
        self,
        inner: BaseStore,
        *,
        keys: Sequence[bytes],
        anchor: Anchor,
        mode: Mode = "enforce",
        on_tampered: Callable[[Tampered], Any] | None = None,
    ) -> None:
        """Wrap a store that is set up already. Refuse one that has a default TTL."""
        if not isinstance(inner, BaseStore):
            raise TypeError(f"SealedStore wraps a store, not {type(inner).__name__}")
        if (inner.ttl_config or {}).get("default_ttl"):
            raise ValueError("a TTL would look like a deletion: turn it off, and call expire")
        self.ttl_config = inner.ttl_config  # this says whether a read refreshes the TTL of an adopted item
        self._guard = Guard("store", keys, anchor, mode, on_tampered)
        self._backend = Backend(inner)

    @property
    def inner(self) -> Any:
        """Return the wrapped store. What is written through it is not sealed."""
        return self._backend.inner

    def batch(self, ops: Iterable[Any]) -> list[Any]:
        """Run operations, verifying each read and sealing each write. `get`, `put` and the rest call this."""
        return run(self._batch(SYNC, ops), self.inner)

    def adopt(
        self, namespace_prefix: Namespace | None = None, key: str | None = None, *, progress: Progress = None
    ) -> None:
        """Seal the items that the anchor has never known, or trust the named ones as they are now."""
        run(
            self._make_upkeep(SYNC).adopt(_check_named_prefix(namespace_prefix, key), key, progress),
            self.inner,
        )

    def rotate(self, namespace_prefix: Namespace = (), *, progress: Progress = None) -> None:
        """Verify the items, and seal them with the first key, so that they need the others no more."""
        run(self._make_upkeep(SYNC).rotate(check_labels(namespace_prefix), progress), self.inner)

    def verify(
        self, namespace_prefix: Namespace = (), key: str | None = None, *, progress: Progress = None
    ) -> list[Tampered]:
        """Return every problem of the items under a prefix, or of one item."""
        return run(
            self._make_upkeep(SYNC).find_problems(check_labels(namespace_prefix), key, progress), self.inner
        )

    def restore(self, *, taken_at: datetime, progress: Progress = None) -> list[Tampered]:
        """Go on from a backup that was begun at `taken_at`, and return what does not verify."""
        return run(self._make_upkeep(SYNC).restore(taken_at, progress), self.inner)

    def expire(
        self, namespace_prefix: Namespace = (), *, older_than: timedelta, progress: Progress = None
    ) -> int:
        """Erase the items that have not been written for so long, and return their number."""
        return run(
            self._make_upkeep(SYNC).expire(older_than, check_labels(namespace_prefix), progress), self.inner
        )

    async def abatch(self, ops: Iterable[Any]) -> list[Any]:
        """Run operations, as `batch` does. `aget`, `aput` and the rest call this."""
        return await self._batch(ASYNC, ops)

    async def aadopt(
        self, namespace_prefix: Namespace | None = None, key: str | None = None, *, progress: Progress = None
    ) -> None:
        """Seal items without verifying them, as `adopt` does."""
        await self._make_upkeep(ASYNC).adopt(_check_named_prefix(namespace_prefix, key), key, progress)

    async def arotate(self, namespace_prefix: Namespace = (), *, progress: Progress = None) -> None:
        """Seal items again with the first key, as `rotate` does."""
        await self._make_upkeep(ASYNC).rotate(check_labels(namespace_prefix), progress)

    async def averify(
        self, namespace_prefix: Namespace = (), key: str | None = None, *, progress: Progress = None
    ) -> list[Tampered]:
        """Return every problem, as `verify` does."""
        return await self._make_upkeep(ASYNC).find_problems(check_labels(namespace_prefix), key, progress)

    async def arestore(self, *, taken_at: datetime, progress: Progress = None) -> list[Tampered]:
        """Go on from a backup, as `restore` does."""
        return await self._make_upkeep(ASYNC).restore(taken_at, progress)

    async def aexpire(
        self, namespace_prefix: Namespace = (), *, older_than: timedelta, progress: Progress = None
    ) -> int:
        """Erase old items and return their number, as `expire` does."""
        return await self._make_upkeep(ASYNC).expire(older_than, check_labels(namespace_prefix), progress)

    async def _batch(self, api: Api, ops: Iterable[Any]) -> list[Any]:
        """Run the reads and then the writes: as in LangGraph's SQL stores, a batch sees none of its own."""
        ops = [_check_operation(op) for op in ops]
        gets = [op for op in ops if isinstance(op, GetOp)]
        got: Iterator[Any] = iter(())
        if gets:
            got = iter(await Search(self._guard, self._backend, api).get(gets))
        results: list[Any] = []
        for op in ops:
            if isinstance(op, SearchOp):
                results.append(await Search(self._guard, self._backend, api).search(op))
            elif isinstance(op, ListNamespacesOp):
                results.append(await Search(self._guard, self._backend, api).list_namespaces(op))
            else:
                results.append(next(got) if isinstance(op, GetOp) else None)
        if puts := [op for op in ops if isinstance(op, PutOp)]:
            await Search(self._guard, self._backend, api).put(puts)
        return results

    def _make_upkeep(self, api: Api) -> StoreUpkeep:
        """Return the operations on many items, which judge an item alike in both modes."""
        return StoreUpkeep(self._guard, self._backend, api, inspecting=True)


def _check_operation(op: Any) -> Any:
    """Return an operation with its namespace as a tuple. Raise if the seal cannot run it."""
    if isinstance(op, GetOp | PutOp):
        if isinstance(op, PutOp) and op.ttl is not None:
            raise NotImplementedError("a TTL would look like a deletion: call expire instead")
        namespace = check_labels(op.namespace)
        return op if namespace is op.namespace else op._replace(namespace=namespace)
    if isinstance(op, SearchOp):
        return op._replace(namespace_prefix=check_labels(op.namespace_prefix))
    if isinstance(op, ListNamespacesOp):
        return op
    raise ValueError(f"Unknown operation type: {type(op).__name__}")


def _check_named_prefix(prefix: Namespace | None, key: str | None) -> Namespace | None:
    """Return the checked namespace that `adopt` was given, or None if it was given none."""
    if prefix is None and key is not None:
        raise ValueError("a key needs its namespace: call adopt(namespace, key)")
    return None if prefix is None else check_labels(prefix)
