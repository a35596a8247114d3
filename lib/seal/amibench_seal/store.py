"""LangGraph's long-term store, sealed. Items are stored as they are, so embeddings work as before."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, PutOp, SearchItem, SearchOp

from amibench_seal.anchor import Anchor
from amibench_seal.calls import call, in_thread
from amibench_seal.filters import matches
from amibench_seal.item import Namespace, Place, Slot, copy_of, label_of, space_of, utc
from amibench_seal.keys import Keys, decoding

SCOPE = "store"
PAGE = 10_000  # the most that the Redis store returns at once


class SealedStore(BaseStore):
    """A long-term store that raises `Tampered` rather than serve, or leave out, an edited item."""

    def __init__(self, inner: BaseStore, *, keys: Sequence[bytes], anchor: Anchor) -> None:
        if not isinstance(inner, BaseStore):
            raise TypeError(f"SealedStore wraps a store, not {type(inner).__name__}")
        if (inner.ttl_config or {}).get("default_ttl"):
            raise ValueError("a TTL would look like a deletion: turn it off, and call delete")
        self.inner, self._keys, self._anchor = inner, Keys(keys), Anchor.checked(anchor)

    def batch(self, ops: Iterable[Any]) -> list[Any]:
        """As in LangGraph's own stores, the reads of a batch do not see its writes."""
        ops = [_checked(op) if isinstance(op, PutOp) else op for op in ops]
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        for op in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            with self._locked((op.namespace, op.key)) as slot:
                slot.put(op)
        return results

    def adopt(self, namespace_prefix: Namespace = ()) -> None:
        """Trust the items that lie under the prefix now, unverified, and forget those that are gone."""
        for place in {*self._listed(namespace_prefix), *self._anchored(namespace_prefix)}:
            with self._locked(place) as slot:
                slot.trust(slot.fetch(), flush=True)

    def rotate(self, namespace_prefix: Namespace = ()) -> None:
        """Verify the items, and seal them with the first key, so that they need the others no more."""
        for place in self._anchored(namespace_prefix):
            with self._locked(place) as slot:
                slot.trust(slot.verified(), flush=True)

    async def abatch(self, ops: Iterable[Any]) -> list[Any]:
        return await in_thread(self.batch, list(ops))

    async def aadopt(self, namespace_prefix: Namespace = ()) -> None:
        await in_thread(self.adopt, namespace_prefix)

    async def arotate(self, namespace_prefix: Namespace = ()) -> None:
        await in_thread(self.rotate, namespace_prefix)

    def _read(self, op: Any) -> Any:
        if isinstance(op, GetOp):
            return self._get((tuple(op.namespace), op.key))
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        raise ValueError(f"Unknown operation type: {type(op).__name__}")

    def _get(self, place: Place) -> Item | None:
        with self._locked(place) as slot:
            return slot.verified()

    def _search(self, op: SearchOp) -> list[SearchItem]:
        items = self._under(op.namespace_prefix)
        if op.query:  # only the store can rank, but what it names is served from the verified items
            with decoding(label_of(op.namespace_prefix)):
                ranked = [(_place(hit), hit.score) for hit in call(self.inner, "batch", [op])[0]]
            hits = [(items[place], score) for place, score in ranked if place in items]
            hits = [hit for hit in hits if matches(hit[0].value, op.filter)]
        else:
            newest = sorted(items.values(), key=lambda item: utc(item.updated_at), reverse=True)
            hits = [(item, None) for item in newest if matches(item.value, op.filter)]
            hits = hits[op.offset : op.offset + op.limit]
        return [
            SearchItem(i.namespace, i.key, i.value, i.created_at, i.updated_at, score) for i, score in hits
        ]

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        path = next((tuple(c.path) for c in conditions if c.match_type == "prefix"), ())
        spaces = {namespace for namespace, _ in self._under(path[: (*path, "*").index("*")])}
        for kind, path in conditions:
            size = len(path)
            ends = {
                space: space[:size] if kind == "prefix" else space[len(space) - size :] for space in spaces
            }
            spaces = {
                space
                for space, end in ends.items()
                if len(space) >= size and all(p in ("*", label) for p, label in zip(path, end, strict=True))
            }
        return sorted({space[: op.max_depth] for space in spaces})[op.offset : op.offset + op.limit]

    def _under(self, prefix: Namespace) -> dict[Place, Item]:
        """Every item, verified: the one that is missing or changed may be the one that would match."""
        anchored, listed = self._anchored(prefix), self._listed(prefix)
        items = {}
        for place in sorted({*anchored, *listed}):
            slot, item = anchored.get(place), listed.get(place)
            if not (slot and item and slot.vouches_for(item)):
                item = self._get(place)  # it may be a write in progress, so it is judged under its lock
            if item:
                items[place] = item
        return items

    def _anchored(self, prefix: Namespace) -> dict[Place, Slot]:
        """Only to look at: no lock is held."""
        first = space_of(prefix)
        with self._anchor.open(SCOPE) as ledger:
            span = ("space >= ? AND space < ?", first, first[:-1] + "/") if prefix else ()  # "/" follows "."
            ledger.found = ledger.where(*span)
        places = {(tuple(space.split(".")[:-1]), key) for space, key, _ in ledger.found}
        return {place: Slot(self.inner, place, self._keys, ledger) for place in places}

    def _listed(self, prefix: Namespace) -> dict[Place, Item]:
        items: list[Item] = []
        with decoding(label_of(prefix)):
            while len(items) % PAGE == 0:
                page = call(self.inner, "batch", [SearchOp(prefix, None, PAGE, len(items), None, False)])[0]
                if not page:
                    break
                items += page
            under = (item for item in items if space_of(item.namespace).startswith(space_of(prefix)))
            return {_place(item): copy_of(item, _place(item)) for item in under}

    @contextmanager
    def _locked(self, place: Place) -> Iterator[Slot]:
        space, key = space_of(place[0]), place[1]
        with self._anchor.locked(SCOPE, space + key, space, key) as ledger:
            yield Slot(self.inner, place, self._keys, ledger)


def _checked(op: PutOp) -> PutOp:
    """Refuses what a store would not give back as it was written."""
    if op.ttl is not None:
        raise NotImplementedError("a TTL would look like a deletion: call delete instead")
    value = None if op.value is None else json.loads(json.dumps(dict(op.value), allow_nan=False))
    return op._replace(namespace=tuple(op.namespace), value=value)


def _place(item: Item) -> Place:
    return tuple(item.namespace), str(item.key)
