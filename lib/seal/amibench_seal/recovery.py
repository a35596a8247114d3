"""The operations that find a thread's problems and get it going again. None makes an edit genuine."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any

from amibench_seal import rewriting, rows
from amibench_seal.editing import PlaceInThread, keep_only
from amibench_seal.errors import Mismatch, Tampered
from amibench_seal.history import scan_thread
from amibench_seal.paging import PAGE
from amibench_seal.records import Record, Verified, config_of
from amibench_seal.rewriting import Content
from amibench_seal.rows import AnchorRow
from amibench_seal.rule import Known, places_of, slots_in, writes_row
from amibench_seal.thread import Thread


async def verify(thread: Thread) -> list[Tampered]:
    """Return every problem of a thread: one for each checkpoint, or one for all if it is unsealed."""
    problems = []
    async for _, outcome in scan_thread(thread):
        if isinstance(outcome, Tampered):
            problems.append(outcome)
            if outcome.kind == "unsealed":
                break
    taint = thread.taint()
    if taint and not any(problem.checkpoint_id == taint.checkpoint_id for problem in problems):
        problems.append(taint)
    return problems


async def is_short_and_intact(thread: Thread, anchored: Sequence[AnchorRow]) -> bool:
    """Return True if one page holds all of a thread, and equals all its rows. It spares `verify` a query."""
    known, count = Known(anchored), sum(row.kind == "checkpoint" for row in anchored)
    thread.take_notes(known)
    if count >= PAGE or thread.header is None or thread.taint() or not thread.is_at_rest():
        return False
    try:
        page = await thread.layout.page(thread.api, config_of(thread.name), None, PAGE)
    except Mismatch:
        return False
    is_whole = len({record[:3] for record in page}) == len(page) == count
    return is_whole and all(thread.rule.check(record, known) for record in page)


async def rewind(thread: Thread) -> Any:
    """Erase each checkpoint that does not verify or needs such a one. Return the newest one's config."""
    await thread.lock_when_whole()
    intact: dict[PlaceInThread, AnchorRow] = {}
    problems: list[Tampered] = []
    if taint := thread.taint():
        problems.append(taint)
    async for place, outcome in scan_thread(thread):
        if isinstance(outcome, Tampered):
            if outcome.kind == "unknown_key":  # a fault of the deployment, for which nothing may be erased
                raise outcome
            problems.append(outcome)
        elif outcome:
            intact[place[1:]] = outcome.entry

    tainted_since = thread.noted("tainted")["since"] if thread.noted("tainted") else float("inf")
    kept: set[PlaceInThread] = set()
    for (space, name), entry in sorted(intact.items(), key=lambda pair: pair[0][1]):
        parent = entry.value["parent"]
        needs_its_parent = parent and entry.value.get("needs") and "orphan" not in entry.value
        if entry.moment < tainted_since and (not needs_its_parent or (space, parent) in kept):
            kept.add((space, name))
    newest = max((name for space, name in kept if space == ""), default=None)
    if newest is None:
        if problems:
            raise problems[0]
        raise ValueError(f"thread {thread.name!r} has no checkpoint to continue from: check its id")
    if problems or len(kept) < len(intact):
        await keep_only(thread, kept, before=tainted_since)
    return config_of(thread.name, "", newest)


async def restore(thread: Thread, taken_at: float) -> list[Tampered]:
    """Make the anchor agree with a backup as far as its age explains, and return the problems that remain."""
    await thread.lock()
    if thread.header is None:
        return await verify(thread)
    await thread.session.commit([rows.drop(intent) for intent in thread.intents])
    thread.intents = []
    anchored = await thread.session.read(rows.of_thread(thread.scope))
    changes = []
    for space, name in {row[2:4] for row in anchored if row.kind != "blob" and _is_later(row, taken_at)}:
        with suppress(Mismatch):  # it stays refused
            changes += await _forget_what_came_later(thread, space, name, taken_at)
    if changes:
        await thread.session.commit(changes)
        anchored = await thread.session.read(rows.of_thread(thread.scope))
    entries = {row[2:4]: row for row in anchored if row.kind == "checkpoint"}
    held = {(row.space, blob) for row in entries.values() for blob in (row.value.get("holds") or {}).values()}
    unused = [
        row for row in anchored if row.kind == "blob" and row.moment > taken_at and row[2:4] not in held
    ]
    if unused or (anchored and not entries) or changes:
        await thread.note([rows.drop(row) for row in unused], empty=not entries or None)

    problems = await verify(thread)
    if problems and (thread.noted("erased") or 0) > taken_at and not thread.taint():
        with suppress(Mismatch):  # a record that the anchor wants is not intact, so nothing is erased
            await _erase_again(thread, entries)
            return await verify(thread)
    return problems


async def expire(thread: Thread, cutoff: float) -> bool:
    """Erase a thread if it was last written before the cutoff, and return whether it was."""
    await thread.lock()
    found = [*await thread.session.read(rows.of_thread(thread.scope)), *thread.intents]
    if not found or any(row.moment >= cutoff for row in found):
        return False
    await rewriting.erase(thread)
    return True


def _is_later(row: AnchorRow, taken_at: float) -> bool:
    """Return True if the anchor recorded a row after a backup was begun."""
    return row.moment > taken_at and "format1" not in row.value


async def _forget_what_came_later(
    thread: Thread, space: str, name: str, taken_at: float
) -> list[rows.Statement]:
    """Return the changes that leave the anchor with what a checkpoint held in the backup."""
    record = await thread.fetch(space, name)
    entry_place, writes_place = ((thread.scope, kind, space, name) for kind in ("checkpoint", "writes"))
    known = Known(
        await thread.session.read_places(places_of(record) if record else [entry_place, writes_place])
    )
    entry, task_rows = known.row(*entry_place), list(known.parts(*writes_place).values())
    if record is None:
        if entry and entry.moment <= taken_at:
            raise Mismatch("missing")
        return [rows.drop(row) for row in (entry, *task_rows) if row]

    # The backup must have each write that stood when it began. It may have any that came while it was taken.
    known.parts(*writes_place).clear()
    later = []
    for row in task_rows:
        slots = sorted([*slots_in(row, "past"), *slots_in(row)], key=lambda slot: slot.moment)
        if standing := {slot.idx: slot for slot in slots if slot.moment <= taken_at}:
            known.add([writes_row(writes_place, list(standing.values()), None)])
        for slot in slots:
            if slot.moment > taken_at:
                announced = {"space": space, "name": name, "writes": [slot[:5]], "replaces": True}
                later.append(AnchorRow(*thread.notes, "", announced, slot.moment))
    found, _ = thread.rule.settle(_drop_pruned_parent(record, entry), known, later, taken_at)
    known.add(found)
    return [*map(rows.drop, task_rows), *map(rows.save, known.parts(*writes_place).values())]


async def _erase_again(thread: Thread, entries: dict[PlaceInThread, AnchorRow]) -> None:
    """Remove what the backup has brought back, by rewriting the thread with only what the anchor has."""
    if not entries:
        await rewriting.erase(thread)
        return

    async def fetch(place: PlaceInThread) -> Verified:
        """Return a checkpoint that the anchor has, verified, or raise `Mismatch`."""
        record = await thread.fetch(*place)
        if record is None:
            raise Mismatch("missing")
        known = Known(await thread.session.read_places(places_of(record)))
        return thread.rule.vouch(_drop_pruned_parent(record, entries[place]), known)

    async def contents() -> AsyncIterator[Content]:
        for place in sorted(entries, key=lambda place: place[::-1]):
            verified = await fetch(place)
            yield Content(verified.record, verified.writes(), verified.entry)

    await rewriting.rewrite(thread, thread.rule, contents())


def _drop_pruned_parent(record: Record, entry: AnchorRow | None) -> Record:
    """Return a record from a backup without the parent that has been erased since."""
    if entry and record.parent and record.parent == entry.value.get("former_parent"):
        return record._replace(parent=None)
    return record
