"""The operations that shorten, copy and re-key threads. Each verifies all of the thread first."""

import time
from collections.abc import AsyncIterator, Collection, Mapping
from typing import Any

from langgraph.checkpoint.serde.types import TASKS

from amibench_seal import rewriting, rows
from amibench_seal.envelope import Envelope, opaque
from amibench_seal.errors import Mismatch, Tampered
from amibench_seal.history import scan_thread
from amibench_seal.layouts import PostgresLayout
from amibench_seal.records import Verified
from amibench_seal.rewriting import Content
from amibench_seal.rows import AnchorRow
from amibench_seal.rule import Known, Rule
from amibench_seal.thread import Thread

PlaceInThread = tuple[str, str]  # a checkpoint's namespace and id


async def prune(thread: Thread) -> None:
    """Keep the newest checkpoint of each namespace."""
    await thread.lock_when_whole()
    entries = await _verify_all(thread)
    heads = dict(sorted(entries))  # of each namespace's ids, the last and newest one stays
    kept = set(heads.items())
    if isinstance(thread.layout, PostgresLayout):
        kept = await _choose_as_postgres_does(thread, thread.layout, heads, entries)
    if len(kept) < len(entries):
        if any("needs" in entry.value for entry in entries.values()):
            raise NotImplementedError(
                f"thread {thread.name!r} has a DeltaChannel, which needs its history: leave it out of prune"
            )
        await keep_only(thread, kept)


async def delete_runs(thread: Thread, runs: Collection[str]) -> None:
    """Erase the checkpoints that some runs wrote, unless a delta channel needs them."""
    await thread.lock_when_whole()
    entries = await _verify_all(thread)
    gone = {place for place, entry in entries.items() if entry.run in runs}
    for (space, name), entry in entries.items():
        if (space, name) not in gone and (space, entry.value["parent"]) in gone and entry.value.get("needs"):
            raise NotImplementedError(
                f"thread {thread.name!r} has a DeltaChannel, and a later run builds on this one:"
                " delete the later runs too"
            )
    if gone:
        await keep_only(thread, entries.keys() - gone)


async def copy(source: Thread, target: Thread) -> None:
    """Add the source's checkpoints to the target. Where both have one, the target's stands."""
    await target.lock_when_whole(source)
    owners = dict.fromkeys(await _verify_all(source), source)
    if not owners:
        await _verify_all(target)
        return
    owners |= dict.fromkeys(await _verify_all(target), target)
    rules = {owner.rule for owner in owners.values()}
    rule = rules.pop() if len(rules) == 1 else target.rules.native

    async def contents() -> AsyncIterator[Content]:
        now = time.time()
        for place in _sort_oldest_first(owners):
            record, writes, entry = _convert(await _get(owners[place], place), rule, target.serde)
            if owners[place] is source:
                record = rule.layout.move(target.serde, record, target.name)
                writes, entry = [write._replace(moment=now) for write in writes], entry._replace(moment=now)
            yield Content(record, writes, entry)

    await rewriting.rewrite(target, rule, contents())


async def rotate(thread: Thread) -> None:
    """Tag a thread with the first key, and take it out of format 1's envelope where the saver allows."""
    await thread.lock_when_whole()
    known, found = Known(), []
    async for verified in _verify_each(thread):
        sealed = thread.rule.seal(verified.record, verified.writes(), verified.entry, known)
        known.add(row for row in sealed if row.kind == "blob")
        found += sealed
    if not found:
        return
    await thread.session.commit([rows.drop_records(thread.scope), *map(rows.save, found)])
    native = thread.rules.native
    if thread.rule is not native:

        async def contents() -> AsyncIterator[Content]:
            for place in _sort_oldest_first([row[2:4] for row in found if row.kind == "checkpoint"]):
                yield _convert(await _get(thread, place), native, thread.serde)

        await rewriting.rewrite(thread, native, contents())


async def keep_only(thread: Thread, kept: Collection[PlaceInThread], before: float = float("inf")) -> None:
    """Erase all of a locked thread but these checkpoints, and their writes from before a moment."""
    if not kept:
        await rewriting.erase(thread)
        return

    async def contents() -> AsyncIterator[Content]:
        for place in _sort_oldest_first(kept):
            verified = await _get(thread, place)
            record, entry = verified.record, verified.entry
            if record.parent and (record.space, record.parent) not in kept:
                entry = entry._replace(value={**entry.value, "former_parent": record.parent})  # for `restore`
                record = record._replace(parent=None)
            yield Content(record, [write for write in verified.writes() if write.moment < before], entry)

    await rewriting.rewrite(thread, thread.rule, contents(), erased=time.time())


async def _verify_each(thread: Thread) -> AsyncIterator[Verified]:
    """Yield each checkpoint of a thread, newest first, and raise at the first problem."""
    if problem := thread.taint():
        raise problem
    async for _, outcome in scan_thread(thread):
        if isinstance(outcome, Tampered):
            raise outcome
        if outcome:
            yield outcome


async def _verify_all(thread: Thread) -> dict[PlaceInThread, AnchorRow]:
    """Verify a whole thread, and return the anchor's entry for each of its checkpoints."""
    return {verified.record[1:3]: verified.entry async for verified in _verify_each(thread)}


async def _get(thread: Thread, place: PlaceInThread) -> Verified:
    """Return a verified checkpoint of a locked thread. Raise `Tampered` if it is gone."""
    if verified := await thread.examine(*place):
        return verified
    raise Mismatch("missing").in_thread(thread.name, *place)


def _sort_oldest_first(places: Collection[PlaceInThread]) -> list[PlaceInThread]:
    """Sort places by their checkpoints' ids, which grow with time."""
    return sorted(places, key=lambda place: place[::-1])


def _convert(verified: Verified, rule: Rule, serde: Any) -> Content:
    """Return a verified checkpoint in a rule's layout: as it is, or taken out of its envelope."""
    layout, record, entry, _ = verified
    if layout is rule.layout:
        return Content(record, verified.writes(), entry)
    assert isinstance(layout, Envelope)
    serde = opaque(serde)
    checkpoint, metadata = layout.decode_checkpoint(serde, record)
    opened = rule.layout.encode(serde, record[:4], checkpoint, metadata, checkpoint["channel_versions"])
    if opened.versions and checkpoint["channel_values"].keys() - {*opened.values, *opened.blobs}:
        raise ValueError(
            f"thread {record.thread!r} has a value without a version, which PostgreSQL would drop:"
            " leave this thread in its envelope"
        )
    moment = max([entry.moment, *(slot.moment for slot in verified.slots)])
    writes = []
    for write in layout.decode_writes(serde, record):
        batch = rule.layout.encode_writes(serde, [write[3:5]], write.task, write.path, 0)
        writes.append(write._replace(path=batch.path, value=batch.writes[0][1], moment=moment))
    if writes != sorted(writes, key=rule.layout.order):
        # MongoDB sorts writes by their task's id. A delta channel must keep the value that it had.
        entry = entry._replace(
            value={**entry.value, "served": [*dict.fromkeys(write.task for write in writes)]}
        )
    return Content(opened, writes, entry)


async def _choose_as_postgres_does(
    thread: Thread, layout: PostgresLayout, heads: Mapping[str, str], entries: Collection[PlaceInThread]
) -> set[PlaceInThread]:
    """Return what the bare `prune` keeps: no finished call of a subgraph, but the source of old sends."""
    kept: set[PlaceInThread] = set()
    for space, name in sorted(heads.items()):  # the root comes first
        record = (await _get(thread, (space, name))).record
        root = ("", (record.labels["metadata"].get("parents") or {}).get(""))
        if ":" in space and root in entries and root not in kept:
            continue
        kept.add((space, name))
        if record.parent and layout.takes_sends_from_parent(record) and (space, record.parent) in entries:
            parent = (await _get(thread, (space, record.parent))).record
            if any(channel == TASKS for _, channel, _ in parent.writes):
                kept.add((space, record.parent))
    return kept
