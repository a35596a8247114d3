"""The upgrade of threads that release 0.1 sealed, in format 1.

Each of their rows is an envelope that carries its *turn* and its tag, and the anchor's table `seal_format1`
has the same two. When such a thread is first locked, each row is verified by the old rule and gets tags of
format 2. The store is not written. The header's `format1` is "waiting" before that, and "partial" after it if
a checkpoint did not verify. Such a checkpoint is tried again whenever it is read.

The old rule: a row is served if its tag fits and the anchor has it. A genuine row that the anchor lacks is
served too, unless an anchored row has taken its turn. Then it is `void`, and ignored.
"""

from __future__ import annotations

import json
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from amibench_seal import rows
from amibench_seal.adoption import describe
from amibench_seal.envelope import SEAL, Envelope
from amibench_seal.errors import Malformed, Mismatch
from amibench_seal.paging import stored_records
from amibench_seal.records import Batch, Record
from amibench_seal.rows import AnchorRow
from amibench_seal.rule import Known

if TYPE_CHECKING:
    from amibench_seal.thread import Thread

_JOURNAL = ("", "", "journal")
Entries = dict[tuple[str, str], dict[str, str]]  # by namespace and checkpoint, and then by part


async def upgrade_thread(thread: Thread) -> bool:
    """Give rows to each checkpoint that verifies. Return False if the locked thread is not of format 1."""
    layout, entries = _get_layout(thread), await _read_entries(thread)
    if journal := entries.get(("", ""), {}).get("journal"):
        await _replay(thread, json.loads(journal))
    places = {place for place in entries if place[1]}
    with suppress(Malformed):
        async for record in stored_records(thread.api, layout, thread.name):
            places.add(record[1:3])
    found: list[AnchorRow] = []
    void: list[list[str]] = []
    is_partial = False
    for space, name in sorted(places):
        try:
            found += await _verify(thread, entries, space, name, void)
        except Mismatch:
            is_partial = True
            if "" in entries.get((space, name), {}):
                found.append(
                    AnchorRow(thread.scope, "checkpoint", space, name, "", {"format1": True}, time.time(), "")
                )
    if thread.header is None and not found:
        return False
    changes = [rows.save(row) for row in found]
    if not is_partial:
        changes.append(("DELETE FROM seal_format1 WHERE scope = ?", (thread.scope,)))
    await thread.note(
        changes,
        envelope=True,
        format1="partial" if is_partial else None,
        void=void or None,
        empty=not found or None,
        erased=None if found else 1.0,  # at some time in the past
        turn=time.time_ns() // 1000,  # beyond any turn of format 1, which counted from 1
    )
    return True


async def upgrade_checkpoint(thread: Thread, space: str, name: str | None) -> bool:
    """Try the old rule on a checkpoint that does not verify. Return True if that has given it rows."""
    if thread.header is None and thread.session.anchor.had_format_1:
        return await upgrade_thread(thread)  # a crash kept the thread's first write from the anchor
    if not (thread.noted("format1") and name):
        return False
    anchored = await thread.session.read_places([(thread.scope, "checkpoint", space, name)])
    if anchored and "format1" not in anchored[0].value:
        return False
    void = list(thread.noted("void") or ())
    found = await _verify(thread, await _read_entries(thread), space, name, void)
    await thread.note([rows.save(row) for row in found], void=void or None)
    return True


def without_void(record: Record, void: list[list[str]] | None) -> Record | None:
    """Return a record without its void writes, or None if the checkpoint itself is void."""
    parts = {part for space, name, part in void or () if (space, name) == record[1:3]}
    if "" in parts:
        return None
    if not parts:
        return record
    return record._replace(writes=[write for write in record.writes if write[0] not in parts])


async def _verify(
    thread: Thread, entries: Entries, space: str, name: str, void: list[list[str]]
) -> list[AnchorRow]:
    """Return the new rows for one checkpoint, and add its void rows to `void`."""
    layout, anchored = _get_layout(thread), entries.get((space, name), {})
    record = await layout.fetch(thread.api, thread.name, space, name)
    if record and not record.writes and any(anchored):
        await layout.reveal_writes(thread.api, thread.name, space, name)
        record = await layout.fetch(thread.api, thread.name, space, name)
    if record is None:
        if "" in anchored:
            raise Mismatch("missing")
        return []
    stored = [("", {**record.labels, "parent": record.parent}, record.values), *record.writes]
    if anchored.keys() - {part for part, _, _ in stored}:
        raise Mismatch("missing", "has a write that is missing")
    epoch = int(entries.get(("", ""), {}).get("epoch", 0))
    last_turn = int(entries.get((space, ""), {}).get("mark", "0:").partition(":")[0])
    ignored = []
    for part, labels, values in stored:
        try:
            content = {field: value for field, value in values.items() if field != SEAL}
            turn, tag = values[SEAL].split(":", 1)
            message = [thread.scope, epoch, space, name, part, labels, content, int(turn)]
            fits = thread.rules.guard.keys.fits_format_1(tag, message)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Malformed from error
        if not fits:
            raise Mismatch("changed" if part in anchored else "forged")
        if values[SEAL] != anchored.get(part) and int(turn) <= last_turn:
            if part in anchored:
                raise Mismatch("rolled_back")
            ignored.append([space, name, part])
    void += ignored
    record = without_void(record, ignored)
    if record is None:
        return []
    entry = describe(layout, thread.serde, record)
    return thread.rules.envelope.seal(
        record, await layout.fetch_writes(thread.api, record, entry.moment), entry, Known()
    )


async def _replay(thread: Thread, journal: list[Any]) -> None:
    """Finish a rewrite of format 1, whose rows lie in the anchor."""
    layout = _get_layout(thread)
    await thread.api.call(layout.view, "delete_thread", thread.name)
    for space, name, part, labels, content, turn, tag in journal:
        values = {**content, SEAL: f"{turn}:{tag}"}
        if part:
            await layout.put_writes(thread.api, thread.name, space, name, Batch(part, "", [(labels, values)]))
        else:
            await layout.put(
                thread.api, Record(thread.name, space, name, labels["parent"], labels, values, {}, {}, [])
            )
    sql = "DELETE FROM seal_format1 WHERE scope = ? AND space = ? AND name = ? AND part = ?"
    await thread.session.commit([(sql, (thread.scope, *_JOURNAL))])


async def _read_entries(thread: Thread) -> Entries:
    """Return what format 1 kept in the anchor for a thread."""
    entries: Entries = {}
    sql = "SELECT space, name, part, value FROM seal_format1 WHERE scope = ?"
    for space, name, part, value in await thread.session.select(sql, thread.scope):
        entries.setdefault((space, name), {})[part] = value
    return entries


def _get_layout(thread: Thread) -> Envelope:
    """Return the envelope layout, which every thread of format 1 has."""
    layout = thread.rules.envelope.layout
    assert isinstance(layout, Envelope)
    return layout
