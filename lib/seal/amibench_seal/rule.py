"""The rule for checkpoints, as pure functions of a stored record and the anchor's rows.

A record is served only if it equals the anchor's rows: every value, at its place, in its order, with nothing
added and nothing left out. A write first puts its *intent* in the anchor, then its data in the store, and
then its rows in the anchor. So a record may also hold what an open intent announced, which `settle` anchors.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from amibench_seal.errors import Mismatch
from amibench_seal.keys import Keys
from amibench_seal.layouts import Layout, index_of
from amibench_seal.records import Batch, Record, Slot, StoredWrite, Verified, blob_name
from amibench_seal.rows import THREAD, AnchorRow, Place

PAST_WRITES = 8  # overwritten writes that a task's row remembers, for `restore`


class Known:
    """Rows that were read from the anchor, by their place."""

    def __init__(self, found: Iterable[AnchorRow] = ()) -> None:
        """Start with the rows that a query found."""
        self._places: dict[Any, dict[str, AnchorRow]] = {}
        self.add(found)

    def add(self, found: Iterable[AnchorRow]) -> None:
        """Add rows, each in place of any that has its key."""
        for row in found:
            self._places.setdefault(row[:4], {})[row.part] = row

    def parts(self, *place: str) -> dict[str, AnchorRow]:
        """Return the rows at a place, by their part."""
        return self._places.get(place, {})

    def row(self, *place: str) -> AnchorRow | None:
        """Return the main row at a place, whose part is empty, or None."""
        return self.parts(*place).get("")


def places_of(record: Record) -> list[Place]:
    """Return the places of all rows that bear on a record."""
    scope, space = THREAD + record.thread, record.space
    return [
        (scope, "checkpoint", space, record.name),
        (scope, "writes", space, record.name),
        *blob_places(record),
    ]


def blob_places(record: Record) -> list[Place]:
    """Return the place in the anchor of the blob for each channel version that a record names."""
    scope = THREAD + record.thread
    return [(scope, "blob", record.space, blob_name(*pair)) for pair in record.versions.items()]


def slots_in(row: AnchorRow | None, which: str = "writes") -> list[Slot]:
    """Return the writes that a task's row lists, or with "past" those that were overwritten."""
    return [Slot(row.part, *fields) for fields in row.value.get(which, ())] if row else []


class Rule:
    """The rule for one layout under one set of keys."""

    def __init__(self, keys: Keys, layout: Layout) -> None:
        """Keep the keys that make the tags, and the layout that orders the writes."""
        self.keys = keys
        self.layout = layout

    def announce_checkpoint(self, record: Record, facts: dict[str, Any]) -> dict[str, Any]:
        """Return the intent of a `put`."""
        entry = {
            **facts,
            "parent": record.parent,
            "labels": self.keys.tag((*record[:3], "labels"), record.labels),
            "values": {
                name: self.keys.tag((*record[:3], "value", name), v) for name, v in record.values.items()
            },
        }
        blobs = {}
        for channel, blob in record.blobs.items():
            name = blob_name(channel, record.versions[channel])
            blobs[name] = self.keys.tag((*record[:2], "blob", name), blob)
        return {"space": record.space, "name": record.name, "entry": entry, "blobs": blobs}

    def announce_writes(self, thread: str, space: str, name: str, batch: Batch) -> dict[str, Any]:
        """Return the intent of a `put_writes`."""
        replaces = all(index_of(channel, 0) < 0 for channel, _ in batch.writes)
        writes: dict[int, Any] = {}
        for position, (channel, value) in enumerate(batch.writes):
            idx = index_of(channel, position)
            if replaces or idx not in writes:
                tag = self.keys.tag((thread, space, name, "write", batch.task, channel), value)
                writes[idx] = [batch.task, idx, batch.path, channel, tag]
        return {"space": space, "name": name, "writes": list(writes.values()), "replaces": replaces}

    def confirm_checkpoint(
        self, record: Record, intent: dict[str, Any], known: Known, now: float
    ) -> list[AnchorRow]:
        """Return the rows for a checkpoint that the store has taken. A blob that was there before stands."""
        scope = THREAD + record.thread
        found = [
            AnchorRow(scope, "blob", record.space, name, "", tag, now)
            for name, tag in intent["blobs"].items()
            if not known.row(scope, "blob", record.space, name)
        ]
        entry = {**intent["entry"], "parent": record.parent}
        if record.versions:
            entry["holds"] = {channel: "" for channel, value in record.values.items() if value is not None}
            for channel, version in record.versions.items():
                name = blob_name(channel, version)
                if name in intent["blobs"] or known.row(scope, "blob", record.space, name):
                    entry["holds"][channel] = name
        earlier = known.row(scope, "checkpoint", record.space, record.name)
        if earlier:
            entry["past"] = {field: earlier.value.get(field) for field in ("labels", "values")}
        run = entry.pop("run")
        moment = earlier.moment if earlier else now
        return [*found, AnchorRow(scope, "checkpoint", record.space, record.name, "", entry, moment, run)]

    def confirm_writes(self, scope: str, intent: dict[str, Any], known: Known, now: float) -> list[AnchorRow]:
        """Return the row for writes that the store has taken. Savers ignore most writes that are repeated."""
        place, task = (scope, "writes", intent["space"], intent["name"]), intent["writes"][0][0]
        row = known.parts(*place).get(task)
        standing = {slot.idx: slot for slot in slots_in(row)}
        for fields in intent["writes"]:
            slot = Slot._make([*fields, now])
            if slot.idx not in standing:
                standing[slot.idx] = slot
            elif intent["replaces"]:
                standing[slot.idx] = self._replace(standing[slot.idx], slot)
        return [writes_row(place, list(standing.values()), row)]

    def seal(
        self, record: Record, writes: Sequence[StoredWrite], entry: AnchorRow, known: Known
    ) -> list[AnchorRow]:
        """Return new rows for a whole record. `entry` gives its facts, its run and its moment."""
        facts = {name: value for name, value in entry.value.items() if name != "past"}
        intent = self.announce_checkpoint(record, {**facts, "run": entry.run})
        found = self.confirm_checkpoint(record, intent, known, entry.moment)
        tasks: dict[str, list[Slot]] = {}
        for write in writes:
            tag = self.keys.tag((*record[:3], "write", write.task, write.channel), write.value)
            tasks.setdefault(write.task, []).append(Slot(*write[:4], tag, write.moment))
        place = (THREAD + record.thread, "writes", record.space, record.name)
        return [*found, *(writes_row(place, slots, None) for slots in tasks.values())]

    def check(self, record: Record, known: Known) -> Verified | None:
        """Return the record as verified if it equals the anchor's rows, and otherwise None."""
        scope = THREAD + record.thread
        entry = known.row(scope, "checkpoint", record.space, record.name)
        try:
            if not (entry and entry.value.get("parent") == record.parent and self.fits(record, entry.value)):
                return None
            for channel, version in record.versions.items():
                name = blob_name(channel, version)
                row = known.row(scope, "blob", record.space, name)
                if row is None:
                    if channel in record.blobs:
                        return None
                elif not self._fits_blob(record, channel, row.value):
                    return None
            slots = self.expected_writes(known, scope, record.space, record.name)
            if len(slots) != len(record.writes):
                return None
            for slot, write in zip(slots, record.writes, strict=True):
                if not self.fits_write(record[:3], write, slot):
                    return None
        except Mismatch:
            return None
        return Verified(self.layout, record, entry, slots)

    def vouch(self, record: Record, known: Known) -> Verified:
        """Return the record as verified, or raise `Mismatch`."""
        if verified := self.check(record, known):
            return verified
        raise Mismatch("changed")

    def expected_writes(
        self, known: Known, scope: str, space: str, name: str, channel: str | None = None
    ) -> list[Slot]:
        """Return a checkpoint's writes, or those to one channel, in the order of the saver."""
        slots = [
            Slot(task, *fields)
            for task, row in known.parts(scope, "writes", space, name).items()
            for fields in row.value["writes"]
            if channel is None or fields[2] == channel
        ]
        return sorted(slots, key=self.layout.order) if len(slots) > 1 else slots

    def settle(
        self, record: Record, known: Known, intents: Sequence[AnchorRow], now: float
    ) -> tuple[list[AnchorRow], list[AnchorRow]]:
        """Explain a record by the anchor's rows and the open intents, or raise `Mismatch`.

        Return the rows that make the anchor equal to the record, and the intents that are done with.
        """
        here = [row for row in intents if (row.value["space"], row.value["name"]) == record[1:3]]
        intent = self._find_checkpoint(record, known, [row for row in here if "entry" in row.value])
        found = self._settle_blobs(record, known, intents, now)
        done = []
        if intent:
            known.add(found)
            found += self.confirm_checkpoint(record, {**intent.value, "blobs": {}}, known, now)
            done.append(intent)
        writes, finished = self._settle_writes(
            record, known, [row for row in here if "writes" in row.value], now
        )
        return found + writes, done + finished

    def fits(self, record: Record, entry: dict[str, Any]) -> bool:
        """Return True if a record's labels and values are those of an entry."""
        tags = entry.get("values")
        # PostgreSQL returns a blob in place of a value of the same name.
        if tags is None or tags.keys() - record.blobs.keys() != record.values.keys():
            return False
        if not self.keys.fits(entry["labels"], (*record[:3], "labels"), record.labels):
            return False
        return all(
            self.keys.fits(tags[name], (*record[:3], "value", name), v) for name, v in record.values.items()
        )

    def fits_write(self, place: Sequence[str], write: Any, slot: Slot) -> bool:
        """Return True if a stored write of the checkpoint at a place is the one that a slot describes."""
        task, channel, value = write
        if (task, channel) != (slot.task, slot.channel):
            return False
        return self.keys.fits(slot.tag, (*place, "write", task, channel), value)

    def _fits_blob(self, record: Record, channel: str, tag: str) -> bool:
        """Return True if a record has a blob for a channel, and the tag was made for it."""
        name = blob_name(channel, record.versions[channel])
        return channel in record.blobs and self.keys.fits(
            tag, (*record[:2], "blob", name), record.blobs[channel]
        )

    def _find_checkpoint(self, record: Record, known: Known, intents: list[AnchorRow]) -> AnchorRow | None:
        """Return the intent that announced the checkpoint, or None if it is the anchored one."""
        entry = known.row(THREAD + record.thread, "checkpoint", record.space, record.name)
        # When a checkpoint is put again, PostgreSQL keeps the parent that it had at first.
        parents = [entry.value.get("parent")] if entry else []
        for intent in intents:
            announced = intent.value["entry"]
            if record.parent in (announced["parent"], *parents) and self.fits(record, announced):
                return intent
        if not entry:
            raise Mismatch("forged")
        if self.fits(record, entry.value):
            if record.parent in parents:
                return None
        elif self.fits(record, entry.value.get("past", {})):
            raise Mismatch("rolled_back")
        raise Mismatch("changed")

    def _settle_blobs(
        self, record: Record, known: Known, intents: Sequence[AnchorRow], now: float
    ) -> list[AnchorRow]:
        """Return rows for the blobs that only an intent explains. Raise `Mismatch` if nothing does."""
        found = []
        for channel, place in zip(record.versions, blob_places(record), strict=True):
            row = known.row(*place)
            if row and channel not in record.blobs:
                raise Mismatch("missing", "has a value that is missing")
            if channel not in record.blobs or (row and self._fits_blob(record, channel, row.value)):
                continue
            # The first blob of a version stands, so only an earlier write can have displaced an anchored one.
            earlier = [each for each in intents if each.value["space"] == record.space]
            tags = [
                each.value.get("blobs", {}).get(place[3])
                for each in earlier
                if not row or each.moment < row.moment
            ]
            tag = next((tag for tag in tags if tag and self._fits_blob(record, channel, tag)), None)
            if tag is None:
                raise Mismatch("changed" if row else "forged")
            found.append(AnchorRow(*place, "", tag, now))
        return found

    def _settle_writes(
        self, record: Record, known: Known, intents: list[AnchorRow], now: float
    ) -> tuple[list[AnchorRow], list[AnchorRow]]:
        """Match each stored write with an anchored or announced one, or raise `Mismatch`.

        Return the rows of the tasks whose writes have changed, and the intents that the record fulfils.
        """
        place = (THREAD + record.thread, "writes", record.space, record.name)
        task_rows = known.parts(*place)
        anchored = {slot[:2]: slot for row in task_rows.values() for slot in slots_in(row)}
        candidates = {task: slots_in(row) for task, row in task_rows.items()}
        for intent in intents:
            for fields in intent.value["writes"]:
                slot = Slot._make([*fields, now])
                old = anchored.get(slot[:2])
                if old and intent.value["replaces"]:
                    slot = self._replace(old, slot)
                elif old and old.moment < intent.moment:
                    continue  # the saver ignores it
                candidates.setdefault(slot.task, []).append(slot)

        served: dict[Any, Slot] = {}
        for write in record.writes:
            free = [slot for slot in candidates.get(str(write[0]), ()) if slot[:2] not in served]
            fitting = [slot for slot in free if self.fits_write(record[:3], write, slot)]
            if not fitting:
                raise self._explain(record, write, free, task_rows.get(str(write[0])))
            slot = min(fitting, key=self.layout.order)
            served[slot[:2]] = slot
        if anchored.keys() - served.keys():
            raise Mismatch("missing", "has a write that is missing")
        if list(served.values()) != sorted(served.values(), key=self.layout.order):
            raise Mismatch("changed", "has writes whose order was changed")

        changed = {slot.task for key, slot in served.items() if anchored.get(key) != slot}
        found = [
            writes_row(place, [slot for slot in served.values() if slot.task == task], task_rows.get(task))
            for task in changed
        ]

        def is_done(intent: AnchorRow) -> bool:
            """Return True if the record has all that an intent announced."""
            for task, idx, _, _, tag in intent.value["writes"]:
                slot = served.get((task, idx))
                if slot is None or (
                    intent.value["replaces"] and slot.tag != tag and not is_rewritten(slot, tag)
                ):
                    return False
            return True

        def is_rewritten(slot: Slot, tag: str) -> bool:
            """Return True if the tag, though made with another key, is of the value that stands."""
            write = record.writes[list(served).index(slot[:2])]
            return self.fits_write(record[:3], write, slot._replace(tag=tag))

        return found, [intent for intent in intents if is_done(intent)]

    def _explain(self, record: Record, write: Any, free: list[Slot], row: AnchorRow | None) -> Mismatch:
        """Return the kind of mismatch for a write that fits none of the `free` slots of its task."""
        if any(self.fits_write(record[:3], write, slot) for slot in slots_in(row, "past")):
            return Mismatch("rolled_back", "has a write that was rolled back")
        if free:
            return Mismatch("changed", "has a write that was changed")
        return Mismatch("forged", "has a write that is forged, or was written without the seal")

    def _replace(self, old: Slot, new: Slot) -> Slot:
        """Return the slot that stands after the saver has overwritten `old` with `new`."""
        return new if self.layout.replaces_path else new._replace(path=old.path)


def writes_row(place: Place, slots: list[Slot], earlier: AnchorRow | None) -> AnchorRow:
    """Return the row for one task's writes. It remembers those of the `earlier` row that they replace."""
    value = {"writes": [slot[1:] for slot in slots]}
    past = slots_in(earlier, "past") + [slot for slot in slots_in(earlier) if slot not in slots]
    if past:
        value["past"] = [slot[1:] for slot in past[-PAST_WRITES:]]
    return AnchorRow(*place, slots[0].task, value, max(slot.moment for slot in slots))
