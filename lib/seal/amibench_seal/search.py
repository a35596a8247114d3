"""Searches and lists of namespaces. The inner store answers, so that the answer is the bare store's.

Each item that it serves is verified. The anchor says what it may have left out: by its times, where the
store lists the newest first, and otherwise when a page is short.
"""

import sqlite3
import time
from collections.abc import Collection, Sequence
from json import JSONDecodeError
from typing import Any

from langgraph.store.base import Item, ListNamespacesOp, SearchItem, SearchOp

from amibench_seal import rows
from amibench_seal.backend import NOWHERE, PAGE, ItemPlace, Namespace
from amibench_seal.errors import Malformed, Mismatch, may_come_from_a_row, read_or_blame
from amibench_seal.inner import compare_texts, contradicts
from amibench_seal.item import ENTRY, place_in_anchor, place_of, seconds
from amibench_seal.items import Items
from amibench_seal.rows import UNDATED, AnchorRow

ATTEMPTS = 3  # how often a search is tried while writers keep changing its answer
_ALL = 2**31 - 1


class Search(Items):
    """The searches of a sealed store for one call, on top of its reads and writes."""

    async def search(self, op: SearchOp) -> list[SearchItem]:
        """Return the inner store's hits, after verifying them and that it left none out."""
        if self.observes and not await self.guard.read_phase(self.session()):
            return (await self.backend.batch(self.api, [op], bare=True))[0]
        if op.filter and op.offset and self.backend.lists_newest_first and not self.backend.ranks(op):
            # An edit among the items that the offset skips would shift the page, so they are checked too.
            await self._search(op._replace(offset=0, limit=op.offset + op.limit))
        return [self.served(hit) for hit in await self._search(op)]

    async def list_namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        """Return the inner store's namespaces. Verify the items of any on which the anchor disagrees."""
        (listed,) = await self.backend.batch(self.api, [op])
        if self.observes and not await self.guard.read_phase(self.session()):
            return listed
        anchored = await self._list_anchored_namespaces(op, op.offset + op.limit if op.limit >= 0 else _ALL)
        if listed != anchored[op.offset :]:
            # The store may only sort by another alphabet, so all of both lists are compared.
            (everything,) = await self.backend.batch(self.api, [op._replace(offset=0, limit=_ALL)])
            stored, known = {*listed, *everything}, set(await self._list_anchored_namespaces(op, _ALL))
            for namespace in sorted(known - stored):
                await self._verify_anchored(namespace)
            for namespace in sorted(stored - known):
                await self._verify_stored(SearchOp(namespace, None, PAGE, 0, None, False))
        return listed

    async def _search(self, op: SearchOp) -> list[SearchItem]:
        """Ask and check up to `ATTEMPTS` times, since a writer can make an honest answer look wrong."""
        earlier, started = None, time.time()
        for attempt in range(ATTEMPTS):
            hits = await self._ask(op)
            served, doubt, evidence = await self._check(op, hits, started, is_last=attempt == ATTEMPTS - 1)
            if self.reported:
                return hits
            if doubt is None:
                break
            # Each item verifies, and yet the answer is not the anchor's. That is an edit, or a writer.
            if evidence == earlier and not await self._was_written(op, started):
                self._raise_alarm(*doubt)
                return hits
            earlier = evidence
        return served

    async def _ask(self, op: SearchOp) -> list[SearchItem]:
        """Return the inner store's hits, unverified. If it fails, look for a row that is to blame."""
        try:
            return (await self.backend.batch(self.api, [op]))[0]
        except Exception as error:
            # The filter or the embedder may be at fault. A row is to blame only if it does not verify.
            if may_come_from_a_row(error):
                await self._verify_stored(SearchOp(op.namespace_prefix, None, PAGE, 0, None, False))
                if isinstance(error, JSONDecodeError | sqlite3.Error) or not (op.filter or op.query):
                    await self._verify_anchored(op.namespace_prefix)
            raise

    async def _check(
        self, op: SearchOp, hits: list[SearchItem], started: float, is_last: bool
    ) -> tuple[list[SearchItem], tuple[Mismatch, Any] | None, Any]:
        """Return the verified hits, any doubt that is left about the answer, and all that it rests on."""
        places = [(tuple(hit.namespace), hit.key) for hit in hits]
        is_plain = self.backend.lists_newest_first and not (op.filter or self.backend.ranks(op))
        session, prefix = self.session(), ".".join(op.namespace_prefix) or None
        queries = []
        if is_plain:
            queries.append(
                rows.times_of_items(prefix, op.limit if op.limit >= 0 else _ALL, max(op.offset, 0))
            )
        found = await session.read_places(list(map(place_in_anchor, places)), *queries)
        ledgers = self.sort_into_ledgers(places, found)

        served = []
        doubt: tuple[Mismatch, Any] | None = None
        seen: set[ItemPlace] = set()
        for place, hit in zip(places, hits, strict=True):
            if not ledgers[place].agrees(hit):
                item = await self.read_locked(place)
                if item and _is_same(item, hit, self.backend.on_redis):
                    hit.value = item.value
                else:
                    doubt = Mismatch("forged"), place
                    if not (item and is_last and not op.filter):
                        continue
                    hit = SearchItem(*place, item.value, item.created_at, item.updated_at, hit.score)
            # A second copy of a genuine row would verify, and could stand in for a deleted item.
            is_repeated = place in seen and not (self.backend.database == "other" and self.backend.ranks(op))
            seen.add(place)
            if is_repeated or (self.backend.on_redis and self._is_lured(op, place)):
                doubt = Mismatch("forged"), place
            elif self.backend.database == "sqlite" and contradicts(hit.value, op.filter):
                doubt = Mismatch("changed", "matches a filter that its value does not"), place
            else:
                served.append(hit)

        is_short = len(hits) < op.limit or op.limit < 0
        if self.backend.ranks(op):
            if is_short or any(hit.score is None for hit in hits):
                await self._check_vectors(
                    op, {place for place, hit in zip(places, hits, strict=True) if hit.score is not None}
                )
        elif is_plain:
            expected = sorted((row.moment for row in found if row.kind == "time"), reverse=True)
            if [seconds(hit.updated_at) for hit in served] != expected:
                await self._verify_the_newest(op)
                doubt = doubt or (
                    Mismatch("changed", "is not listed in the order of its time"),
                    (op.namespace_prefix,),
                )
        elif op.limit and (op.filter or is_short):
            oldest = None
            if served and self.backend.lists_newest_first and not is_short:
                oldest = seconds(served[-1].updated_at)
            doubt = await self._check_passed_over(op, set(places), oldest, started) or doubt
        if doubt is None:
            return served, None, None
        anchored = sorted(
            (row.kind, row.space, row.name, row.part, row.moment, repr(row.value)) for row in found
        )
        return served, doubt, (places, anchored)

    def _is_lured(self, op: SearchOp, place: ItemPlace) -> bool:
        """Return True for a hit from another namespace. Redis goes by the one beside the vector."""
        is_inside = ".".join(place[0]).lower().startswith(".".join(op.namespace_prefix).lower())
        return self.backend.ranks(op) and not is_inside

    async def _verify_the_newest(self, op: SearchOp) -> None:
        """Verify all that the store or the anchor puts on the page or before it."""
        session, prefix = self.session(), ".".join(op.namespace_prefix) or None
        if self.guard.anchor.had_format_1:
            undated = rows.items(prefix, "AND part = '' AND moment = ?", UNDATED)
            await self._verify(list(map(place_of, await session.read(undated))))
        count = max(op.offset, 0) + op.limit if op.limit >= 0 else _ALL
        newest = rows.items(prefix, "AND part = '' ORDER BY moment DESC LIMIT ?", count)
        await self._verify(list(map(place_of, await session.read(newest))))
        if op.offset:
            await self._verify_stored(op._replace(offset=0, limit=op.offset, refresh_ttl=False))

    async def _check_passed_over(
        self, op: SearchOp, hits: Collection[ItemPlace], oldest: float | None, started: float
    ) -> tuple[Mismatch, ItemPlace] | None:
        """Verify the other items from `oldest` on, since a changed or missing one might have matched."""
        doubt = None
        async for page in self._read_anchored_since(op.namespace_prefix, oldest):
            others = [row for row in page if row.part == ENTRY and place_of(row) not in hits]
            items = await self.read(list(map(place_of, others)))
            if self.backend.database != "sqlite" or not op.filter or op.offset:
                continue
            for row, item in zip(others, items, strict=True):
                is_older = row.value.get("recorded", started) < started
                is_on_the_page = item and row.moment == seconds(item.updated_at) > (oldest or 0)
                if item and is_older and is_on_the_page and all(compare_texts(item.value, op.filter)):
                    doubt = (
                        Mismatch("changed", "is hidden from a filter that its value matches"),
                        place_of(row),
                    )
        return doubt

    async def _read_anchored_since(self, prefix: Namespace, oldest: float | None) -> Any:
        """Yield the rows of the items under a prefix in pages: all, or those updated from `oldest` on."""
        if oldest is None:
            async for page in self.anchored(prefix):
                yield page
            return
        found = await self.session().read(
            rows.items(".".join(prefix) or None, "AND part = '' AND moment >= ?", oldest)
        )
        for start in range(0, len(found), PAGE):
            yield found[start : start + PAGE]

    async def _check_vectors(self, op: SearchOp, ranked: Collection[ItemPlace]) -> None:
        """Check a short page of a semantic search: an index may cut it, but no vector may be gone."""
        if op.filter:
            async for page in self.anchored(op.namespace_prefix):
                await self._verify_vectors(
                    [row for row in page if row.part == ENTRY and place_of(row) not in ranked]
                )
            return
        # If vectors are missing from a short page, then at least one of so many indexed items lacks its own.
        ending = "AND part = '' AND (value LIKE ? OR moment = ?) LIMIT ?"
        count = op.offset + op.limit if op.limit >= 0 else _ALL
        query = rows.items(".".join(op.namespace_prefix) or None, ending, '%"indexed":true%', UNDATED, count)
        others = [row for row in await self.session().read(query) if place_of(row) not in ranked]
        for start in range(0, len(others), PAGE):
            await self._verify_vectors(others[start : start + PAGE])

    async def _verify_vectors(self, entries: Sequence[AnchorRow]) -> None:
        """Verify some items, and raise an alarm for an indexed one that has no vector."""
        await self._verify(list(map(place_of, entries)))
        for place in await self.without_vectors(
            [place_of(row) for row in entries if row.value.get("indexed")]
        ):
            self._raise_alarm(Mismatch("missing", "has lost its vector"), place)

    async def without_vectors(self, places: Sequence[ItemPlace]) -> list[ItemPlace]:
        """Return those of the items that the anchor knows as indexed, and that have no vector."""
        if not getattr(self.backend.inner, "index_config", None):
            return []
        lost = []
        for place in sorted(set(places) - await self.backend.with_vectors(self.api, places)):
            async with self.session() as session:
                ledger = await self.lock(session, place)
                is_indexed = ledger.entry and ledger.entry.value.get("indexed") and not ledger.intents
                if is_indexed and not await self.backend.with_vectors(self.api, [place]):
                    lost.append(place)
        return lost

    async def _verify(self, places: Sequence[ItemPlace]) -> None:
        """Verify the items at any number of places, a page at a time."""
        for start in range(0, len(places), PAGE):
            await self.read(places[start : start + PAGE])

    async def _verify_anchored(self, prefix: Namespace) -> None:
        """Verify every item that the anchor has under a prefix."""
        async for page in self.anchored(prefix):
            await self._verify([place_of(row) for row in page if row.part == ENTRY])

    async def _verify_stored(self, op: SearchOp) -> None:
        """Verify what a search with no filter and no query finds."""
        try:
            (hits,) = await read_or_blame(
                lambda: self.backend.batch(self.api, [op]),
                lambda: self.backend.batch(self.api, [op._replace(namespace_prefix=NOWHERE)]),
            )
        except Malformed as malformed:
            await self._verify_anchored(op.namespace_prefix)  # this names the item, if the anchor knows it
            self._raise_alarm(malformed, (op.namespace_prefix,))
        else:
            await self._verify([(tuple(hit.namespace), hit.key) for hit in hits])

    async def _was_written(self, op: SearchOp, since: float) -> bool:
        """Return True if an item under the search's prefix has a new intent, tombstone or taint."""
        query = rows.items(
            ".".join(op.namespace_prefix) or None, "AND part <> '' AND moment >= ? LIMIT 1", since
        )
        return bool(await self.session().read(query))

    async def _list_anchored_namespaces(self, op: ListNamespacesOp, count: int) -> list[Namespace]:
        """Return the first namespaces that the anchor has for a listing."""
        conditions = op.match_conditions or ()
        path = next((tuple(each.path) for each in conditions if each.match_type == "prefix"), ())
        start, end = rows.span_of(".".join(path[: (*path, "*").index("*")]) or None)
        found: dict[Namespace, None] = {}
        size = min(count, PAGE)
        while len(found) < count:
            sql, values = rows.namespaces(start, end, size)
            spaces = [space for (space,) in await self.session().select(sql, *values)]
            for namespace in (tuple(space.split(".")) for space in spaces):
                if all(_matches(namespace, *condition) for condition in conditions):
                    found[namespace[: op.max_depth]] = None
            if len(spaces) < size:
                break
            start, size = spaces[-1] + "\x01", size * 4
        return list(found)[:count]

    def _raise_alarm(self, mismatch: Mismatch, place: Any) -> None:
        """Report a problem, and raise it unless the mode is `observe`."""
        problem = self.guard.report(mismatch.in_store(*place))
        if not self.observes:
            raise problem
        self.reported = True


def _is_same(item: Item, hit: SearchItem, on_redis: bool) -> bool:
    """Return True if a hit is the verified item. Redis moves floats, but gives each write its own time."""
    if (item.created_at, item.updated_at) != (hit.created_at, hit.updated_at):
        return False
    return on_redis or item.value == hit.value


def _matches(namespace: Namespace, match_type: str, path: Sequence[str]) -> bool:
    """Return True if a namespace begins or ends with a path, in which "*" stands for any label."""
    labels = namespace[: len(path)] if match_type == "prefix" else namespace[len(namespace) - len(path) :]
    return len(namespace) >= len(path) and all(
        wanted in ("*", label) for wanted, label in zip(path, labels, strict=True)
    )
