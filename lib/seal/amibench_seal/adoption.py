"""Adoption, which seals what a thread holds now without verifying it."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from amibench_seal import rewriting, rows
from amibench_seal.envelope import DATA, REDIS_LISTS, SEAL, is_envelope, opaque
from amibench_seal.errors import Mismatch
from amibench_seal.inner import view_of
from amibench_seal.layouts import Layout, index_of
from amibench_seal.paging import stored_records
from amibench_seal.records import Batch, Record, StoredWrite, config_of, facts_of, ids_of
from amibench_seal.rewriting import Content
from amibench_seal.rows import AnchorRow
from amibench_seal.rule import Known

if TYPE_CHECKING:
    from amibench_seal.thread import Thread


async def adopt(thread: Thread) -> None:
    """Seal a locked thread as it is. In place, that writes nothing to the store."""
    rule = thread.rules.native
    if not rule.layout.in_place:
        await _adopt_into_envelopes(thread)
        return
    known, found = Known(), []
    try:
        async for record in stored_records(thread.api, rule.layout, thread.name):
            if is_envelope(record):
                await _adopt_into_envelopes(thread)
                return
            entry = describe(rule.layout, thread.serde, record)
            writes = await rule.layout.fetch_writes(thread.api, record, entry.moment)
            sealed = rule.seal(record, writes, entry, known)
            known.add(row for row in sealed if row.kind == "blob")
            found += sealed
    except Mismatch as mismatch:
        raise mismatch.in_thread(thread.name) from mismatch.__cause__
    names = {row[2:4] for row in found if row.kind == "checkpoint"}
    for row in found:
        if row.kind == "checkpoint" and row.value["parent"] and (row.space, row.value["parent"]) not in names:
            row.value["orphan"] = True
    changes = [*rewriting.forget(thread), *map(rows.save, found)]
    await thread.note(
        changes, **rewriting.FORGOTTEN, envelope=None, empty=not found or None, adopted=time.time()
    )


def describe(layout: Layout, serde: Any, record: Record) -> AnchorRow:
    """Return the facts, the run and the moment of a record that the seal did not see being written."""
    try:
        checkpoint, metadata = layout.decode_checkpoint(opaque(serde), record._replace(blobs={}))
        facts, moment = facts_of(checkpoint, metadata), moment_of(checkpoint)
    except Exception:  # the application cannot read it either, but it may never need to
        facts, moment = {"run": "", "holds": None, "needs": {}}, time.time()
    for channel in record.blobs:
        facts.get("needs", {}).pop(channel, None)
    run = facts.pop("run")
    return AnchorRow("", "", "", "", "", facts, moment, run)


def moment_of(checkpoint: Any) -> float:
    """Return when a checkpoint says that it was made, but no later than now."""
    with suppress(TypeError, ValueError, OverflowError):
        return min(datetime.fromisoformat(checkpoint.get("ts")).timestamp(), time.time())
    return time.time()


async def announce_stored_writes(thread: Thread, record: Record) -> list[AnchorRow]:
    """Return intents for a record's writes, which lets those that the anchor does not know be settled."""
    intents = []
    for write in await thread.layout.fetch_writes(thread.api, record, 0):
        value = thread.rule.announce_writes(*record[:3], Batch(write.task, write.path, [write[3:5]]))
        value["writes"][0][1], value["replaces"] = write.idx, False
        intents.append(AnchorRow(*thread.notes, "unsaved", value, float("inf")))
    return intents


async def _adopt_into_envelopes(thread: Thread) -> None:
    """Rewrite a thread as envelopes. Any of its checkpoints and writes may be one already."""
    api, layout, serde = thread.api, thread.rules.envelope.layout, opaque(thread.serde)
    reader = view_of(thread.rules.inner, serde=serde)
    listed = [ids_of(found) for found in await api.collect(reader, config_of(thread.name))]
    if layout.on_redis and len(listed) >= REDIS_LISTS:
        raise ValueError(
            f"thread {thread.name!r} is too long to adopt: Redis lists {REDIS_LISTS} checkpoints,"
            " so shorten the thread through the bare saver first"
        )
    places = sorted((place for place in listed if place[0] == thread.name), key=lambda place: place[2])
    names = {place[1:3] for place in places}

    async def contents() -> AsyncIterator[Content]:
        """Yield each stored checkpoint and its writes as envelopes, oldest first."""
        for place in places:
            config = config_of(*place[:3])
            if layout.on_redis:
                await api.call(reader, "put_writes", config, [(DATA, 0)], DATA)  # see `reveal_writes`
            found = await api.call(reader, "get_tuple", config)
            if SEAL in found.checkpoint["channel_values"]:
                record = layout.read(found)
            else:
                record = layout.encode(serde, ids_of(found), found.checkpoint, found.metadata, {})
            entry = describe(layout, serde, record)
            if record.parent and (record.space, record.parent) not in names:
                entry.value["orphan"] = True
            yield Content(
                record, _wrap_writes(layout, serde, found.pending_writes or [], entry.moment), entry
            )

    await rewriting.rewrite(thread, thread.rules.envelope, contents())


def _wrap_writes(layout: Layout, serde: Any, stored: list[Any], moment: float) -> list[StoredWrite]:
    """Return a checkpoint's stored writes as envelopes, wrapping those that are still bare."""
    wrapped = []
    bare: dict[str, list[Any]] = {}
    for task, channel, value in stored:
        if isinstance(value, dict) and SEAL in value:
            wrapped.append((task, channel, value))
        elif task != DATA:
            bare.setdefault(task, []).append((channel, value))
    # The paths are not known. These keep the order in which the tasks were served.
    for rank, (task, writes) in enumerate(bare.items()):
        batch = layout.encode_writes(serde, writes, task, f"{rank:08}", 0)
        wrapped.append((batch.task, *batch.writes[0]))
    return [
        StoredWrite(task, index_of(channel, 0), "", channel, value, moment)
        for task, channel, value in wrapped
    ]
