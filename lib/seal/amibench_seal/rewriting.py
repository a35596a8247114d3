"""The erasure or replacement of a whole thread, done so that a crash at any step loses nothing.

LangGraph's savers can delete only a whole thread. So the new content is first copied to a *stage*, a thread
of its own in the same store. The `journal` in the header says how far the work has come, and whoever locks
the thread next finishes it. The anchor never holds content.

| Phase    | The anchor's rows describe | What comes next                      |
|----------|----------------------------|--------------------------------------|
| copying  | the old content            | After a crash, the stage is dropped. |
| deleting | the new content            | The thread is deleted.               |
| filling  | the new content            | The stage is copied to the thread.   |
| done     | the new content            | The stage is dropped.                |
"""

from __future__ import annotations

import secrets
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from langgraph.checkpoint.base import BaseCheckpointSaver

from amibench_seal import rows
from amibench_seal.calls import Api
from amibench_seal.envelope import REDIS_LISTS, turn_of
from amibench_seal.errors import AnchorError, Malformed, Mismatch
from amibench_seal.layouts import Layout
from amibench_seal.paging import STAGE
from amibench_seal.records import Batch, Record, StoredWrite, blob_name
from amibench_seal.rows import AnchorRow
from amibench_seal.rule import Known, Rule

if TYPE_CHECKING:
    from amibench_seal.thread import Thread

LEASE = 5.0  # seconds for a deletion to land whose process has died, or has lost its lock
FORGOTTEN = dict.fromkeys(("tainted", "format1", "void"))  # these fields of the header are of the old content


class Content(NamedTuple):
    """One checkpoint of a thread's new content."""

    record: Record
    writes: list[StoredWrite]
    entry: AnchorRow  # which gives its facts, its run and its moment


async def erase(thread: Thread) -> None:
    """Delete a locked thread, and leave a tombstone."""
    _check_that_it_can_delete(thread.rules.inner)
    unfinished = thread.noted("journal") or {}
    await _wait_for_the_lease(thread, unfinished)
    # Redis deletes only so many rows at once.
    rounds = 1
    if thread.layout.on_redis:
        rounds += len(await thread.session.read(rows.of_thread(thread.scope))) // REDIS_LISTS
    journal = {"stage": unfinished.get("stage"), "phase": "deleting", "since": time.time(), "rounds": rounds}
    fields = {**FORGOTTEN, "envelope": None, "empty": True, "erased": time.time()}
    await thread.note(forget(thread), journal=journal, **fields)
    await _finish(thread)


async def rewrite(thread: Thread, rule: Rule, contents: AsyncIterator[Content], **fields: Any) -> None:
    """Make `contents`, oldest first, the whole of a locked thread. `fields` go to its header."""
    _check_that_it_can_delete(thread.rules.inner)
    stage, layout = STAGE + secrets.token_hex(12), rule.layout
    was_unknown = thread.header is None
    await thread.note(journal={"stage": stage, "phase": "copying", "unknown": was_unknown})
    known, found, turn = Known(), [], thread.noted("turn") or 0
    try:
        stored_blobs: set[Any] = set()
        async for record, writes, entry in contents:
            record = _drop_stored_blobs(record, stored_blobs)
            sealed = rule.seal(record, writes, entry, known)
            known.add(sealed)
            found += sealed
            await _store(thread.api, layout, record._replace(thread=stage), writes)
            if not layout.in_place:
                turn = max([turn, *(turn_of(write.value) for write in writes)])
        for row in found:
            if row.kind == "checkpoint":
                await _check_the_copy(thread, rule, stage, row, known)
        await thread.session.commit([])  # if the lock was lost, nobody else knows of all that is staged
    except Exception:
        await _finish(thread)
        raise
    old = await thread.session.read(rows.of_thread(thread.scope)) if layout.on_redis else []
    journal = {
        "stage": stage,
        "phase": "deleting",
        "since": time.time(),
        "rounds": 1 + len(old) // REDIS_LISTS,
    }
    fields |= {"envelope": not layout.in_place or None, "turn": turn or None, "empty": not found or None}
    await thread.note([*forget(thread), *map(rows.save, found)], journal=journal, **FORGOTTEN, **fields)
    await _finish(thread)


async def recover(thread: Thread) -> None:
    """Finish the rewrite that another call has left. It needs no key."""
    journal = thread.noted("journal")
    if journal["phase"] == "deleting":
        await _wait_for_the_lease(thread, journal)
        # If the stage has been damaged since, the thread itself may hold the only copy of a record.
        phase = "deleting" if await _is_staged(thread, journal["stage"]) else "filling"
        await thread.note(journal={**journal, "phase": phase, "since": time.time()})
    await _finish(thread)


async def _finish(thread: Thread) -> None:
    """Carry out the phases that are left in a thread's journal, and then remove the journal."""
    journal, api, layout = thread.noted("journal"), thread.api, thread.layout
    stage = journal["stage"]
    if journal["phase"] == "deleting":
        try:
            await _delete(thread, thread.name, journal["rounds"])
        except Exception:
            with suppress(AnchorError):  # the store has answered, so nobody need wait for this deletion
                await thread.note(journal={**journal, "since": 0})
            raise
        if stage:
            await thread.note(journal={**journal, "phase": "filling"})
    if thread.noted("journal")["phase"] == "filling":
        stored_blobs: set[Any] = set()
        for row in await _read_entries(thread):
            with suppress(Malformed):  # a read will find it missing
                if record := await layout.fetch(api, stage, row.space, row.name):
                    writes = await layout.fetch_writes(api, record, 0)
                    await thread.session.commit([])  # stop here if the lock is lost
                    await _store(
                        api,
                        layout,
                        _drop_stored_blobs(record, stored_blobs)._replace(thread=thread.name),
                        writes,
                    )
        await thread.note(journal={**journal, "phase": "done"})
    if stage:
        await _delete(thread, stage, journal.get("rounds", 1))
    if journal.get("unknown"):  # an adoption that failed leaves the thread to be adopted again
        await thread.session.commit([rows.drop(AnchorRow(*thread.notes, "", None, 0))])
        thread.header = None
    else:
        await thread.note(journal=None)


async def _delete(thread: Thread, name: str, rounds: int) -> None:
    """Delete a thread or a stage from the store. Redis needs a round for each `REDIS_LISTS` rows."""
    # A row of the anchor stands for one row of Redis, and the hidden write of `reveal_writes` may join it.
    for _ in range(2 * rounds - 1):
        await thread.api.call(thread.layout.view, "delete_thread", name)


async def _wait_for_the_lease(thread: Thread, journal: dict[str, Any]) -> None:
    """Wait until a deletion that another call began can no longer land in the store."""
    if journal.get("phase") == "deleting":
        await thread.api.sleep(min(LEASE, max(0, journal["since"] + LEASE - time.time())))


async def _read_entries(thread: Thread) -> list[AnchorRow]:
    """Return the anchor's entries for a thread's checkpoints, oldest first."""
    return sorted(
        await thread.session.read(rows.checkpoints(thread.scope, None, "", None)), key=lambda row: row.name
    )


async def _is_staged(thread: Thread, stage: str) -> bool:
    """Return True if a stage has a readable record for each checkpoint that the anchor lists."""
    try:
        for row in await _read_entries(thread):
            if not await thread.layout.fetch(thread.api, stage, row.space, row.name):
                return False
    except Malformed:
        return False
    return True


async def _check_the_copy(thread: Thread, rule: Rule, stage: str, row: AnchorRow, known: Known) -> None:
    """Read a staged checkpoint back, and raise `Tampered` unless it equals its new rows."""
    with suppress(Malformed):
        record = await rule.layout.fetch(thread.api, stage, row.space, row.name)
        if record and rule.check(record._replace(thread=thread.name), known):
            return
    raise Mismatch("changed", "is not stored as it was copied").in_thread(thread.name, row.space, row.name)


async def _store(api: Api, layout: Layout, record: Record, writes: Sequence[StoredWrite]) -> None:
    """Store a checkpoint with its writes, without telling the anchor."""
    await layout.put(api, record)
    for batch in _split_into_batches(writes):
        await layout.put_writes(api, *record[:3], batch)


def _split_into_batches(writes: Sequence[StoredWrite]) -> Iterator[Batch]:
    """Yield calls of `put_writes` that store each write under its own index and path."""
    tasks: dict[str, list[StoredWrite]] = {}
    for write in sorted(writes, key=lambda write: write.idx):
        tasks.setdefault(write.task, []).append(write)
    for task, own in tasks.items():
        special = [write for write in own if write.idx < 0]
        ordinary = own[len(special) :]
        for write in special:
            yield Batch(task, write.path, [(write.channel, write.value)])
        # A write's index is its position in the call. A saver ignores those before it that it has already.
        call: list[StoredWrite] = []
        for write, following in zip(ordinary, [*ordinary[1:], None], strict=False):
            # A special write has a fixed index wherever it stands, so repeating one fills a gap.
            while special and len(call) < write.idx:
                call.append(special[0])
            call.append(write)
            if following is None or following.path != write.path:
                yield Batch(task, write.path, [(each.channel, each.value) for each in call])


def _drop_stored_blobs(record: Record, stored: set[Any]) -> Record:
    """Return a record without the blobs that are stored already, and add its others to `stored`."""
    names = {
        channel: (record.space, blob_name(channel, record.versions[channel])) for channel in record.blobs
    }
    blobs = {channel: blob for channel, blob in record.blobs.items() if names[channel] not in stored}
    stored.update(names.values())
    return record._replace(blobs=blobs)


def forget(thread: Thread) -> list[rows.Statement]:
    """Return the changes that remove a thread's tags from the anchor, in either format."""
    changes = [rows.drop_records(thread.scope)]
    if thread.noted("format1"):
        changes.append(("DELETE FROM seal_format1 WHERE scope = ?", (thread.scope,)))
    return changes


def _check_that_it_can_delete(inner: Any) -> None:
    """Raise before any work is done if the inner saver has no way to delete a thread."""
    own = type(inner).delete_thread, type(inner).adelete_thread
    if own == (BaseCheckpointSaver.delete_thread, BaseCheckpointSaver.adelete_thread):
        raise NotImplementedError(
            f"{type(inner).__name__} cannot delete a thread: give it a delete_thread method"
        )
