"""The rule for checkpoints, applied to one thread while its lock is held.

A row goes to the store with its seal, then the seal goes to the anchor, then the write is acknowledged.
A row is served if its tag fits and the anchor has its seal. Whatever the anchor has must be in the store.

A crash can leave a genuine row that the anchor lacks. Rows take *turns* within their namespace, and it is a
*successor*, which a read serves and anchors, only while no anchored row has taken its turn. A tag also
covers the thread's *epoch*, which every rewrite advances, so that what was erased is genuine no more.
"""

import json
from collections import defaultdict
from typing import Any
from uuid import uuid4

from langgraph.checkpoint.base import BaseCheckpointSaver

from amibench_seal.anchor import Key, Ledger
from amibench_seal.calls import call
from amibench_seal.keys import Keys, Tampered, decoding
from amibench_seal.records import DATA, SEAL, Record, Row, config_of, place_of

# No checkpoint has an empty id, so the anchor keeps these there, and for each namespace a mark.
EPOCH, JOURNAL = ("", "", "epoch"), ("", "", "journal")
REDIS_LISTS = 10_000  # the Redis saver lists and deletes no more than this, and does not say so


class Thread:
    def __init__(self, inner: Any, name: str, keys: Keys, ledger: Ledger) -> None:
        self.inner, self.name, self.label = inner, name, f"thread {name!r}"
        self._keys, self._ledger, self._notes = keys, ledger, ledger.found
        self._on_redis = hasattr(inner, "checkpoint_writes_index")
        self._successors: list[Row] = []

    def get(self, space: str, name: str) -> Record | None:
        return self._verified(space, name, self._fetch(space, name), self._ledger.at(space, name))

    def has(self, space: str, name: str) -> bool:
        return (space, name, "") in self._ledger.at(space, name) or self.get(space, name) is not None

    def head(self, space: str) -> Record | None:
        """The anchor says which is the newest. What the store takes for it must be genuine too."""
        newest = self._mark(space)[1]
        if found := self._fetch(space, None):
            name = found.checkpoint.name
            if (
                record := self._verified(space, name, found, self._ledger.at(space, name))
            ) and name >= newest:
                return record
        return self.get(space, newest) if newest else None

    def history(self, space: str | None, before: str | None = None, limit: int | None = None) -> list[Record]:
        """Newest first. All that the store lists is verified, and all that the anchor lists is demanded."""
        anchored: dict[tuple[str, str], dict[Key, str]] = defaultdict(dict)
        for key, value in self._ledger.where().items():
            (anchored[key[:2]] if key[1] else self._notes)[key] = value
        bound = config_of(self.name, space, before) if before else None
        with decoding(self.label):
            listing = call(self.inner, "list", config_of(self.name, space, None), before=bound, limit=limit)
            ours = (
                found for found in listing if place_of(found)[0] == self.name
            )  # Redis ignores letter case
            listed = {place_of(found)[1:]: Record.stored(found) for found in ours}
        records: list[Record] = []
        for place in sorted({*anchored, *listed}, key=lambda place: place[::-1], reverse=True):
            if limit is not None and len(records) >= limit:
                break
            if space in (None, place[0]) and not (before and place[1] >= before):
                stored = listed.get(place)
                if stored is None or (self._on_redis and place in anchored):  # its lists drop writes
                    stored = self._fetch(*place)
                if record := self._verified(*place, stored, anchored[place]):
                    records.append(record)
        return records

    def awaits_a_checkpoint(self) -> bool:
        anchored = self._ledger.where()
        return any(name and (space, name, "") not in anchored for space, name, _ in anchored)

    def append(self, row: Row) -> None:
        if not row.part and row.name <= self._mark(row.space)[1] and (old := self.get(row.space, row.name)):
            row.labels["parent"] = old.checkpoint.labels["parent"]  # PostgreSQL would keep it in any case
        self.settle()
        row = self._sealed(row)
        self._store(row)
        self._anchor(row)

    def settle(self) -> None:
        """Anchor the successors that were met. After a power cut there may be more, so look for them all."""
        if self._successors:
            for space in {row.space for row in self._successors}:
                self.history(space)
            while self._successors:
                self._anchor(self._successors.pop())
            self._ledger.commit()

    def trusted(self, reader: Any) -> list[Record]:
        """Whatever is stored now, unverified, as the application's own serializer reads it."""
        listed = call(reader, "list", config_of(self.name, None, None))
        if self._on_redis and len(listed) >= REDIS_LISTS:
            raise ValueError(f"{self.label} is too long to adopt: Redis lists {REDIS_LISTS} checkpoints")
        if self._on_redis:  # its lists also leave messages undecoded
            places = [place for place in map(place_of, listed) if place[0] == self.name]
            for place in places:
                self._reveal(*place[1:])
            listed = [call(reader, "get_tuple", config_of(*place)) for place in places]
        return [Record.adopted(found, reader.serde) for found in listed]

    def rewrite(self, records: list[Record]) -> None:
        """Make these the whole thread. The anchor keeps them as a journal until the store has them all."""
        deletes = type(self.inner).delete_thread, type(self.inner).adelete_thread
        if deletes == (BaseCheckpointSaver.delete_thread, BaseCheckpointSaver.adelete_thread):
            raise NotImplementedError(f"{type(self.inner).__name__} cannot delete a thread")
        epoch, rows = int(self._notes.get(EPOCH, 0)) + 1, []
        self._ledger.clear()
        self._notes, self._successors = {}, []
        self._note(EPOCH, str(epoch))
        for record in sorted(records, key=lambda record: record.checkpoint.name):
            for row in (record.checkpoint, *record.writes):
                rows.append(self._sealed(row))
                self._anchor(rows[-1])
        self._rehearse(rows)
        self._note(JOURNAL, json.dumps(rows))
        self._ledger.commit()
        self.recover()

    def _rehearse(self, rows: list[Row]) -> None:
        """Write the rows to a scratch thread, so that the store refuses any before the thread is deleted."""
        scratch = Thread(self.inner, f"amibench-seal-{uuid4().hex}", self._keys, self._ledger)
        try:
            for row in rows:
                scratch._store(row)
        finally:
            if rows:
                call(self.inner, "delete_thread", scratch.name)

    def recover(self) -> None:
        """Finish a rewrite."""
        if journal := self._notes.pop(JOURNAL, None):
            call(self.inner, "delete_thread", self.name)
            for row in json.loads(journal):
                self._store(Row(*row))
            self._ledger.set(JOURNAL, None)
            self._ledger.commit()

    def _verified(
        self, space: str, name: str, found: Record | None, anchored: dict[Key, str]
    ) -> Record | None:
        if self._on_redis and found and not found.writes and any(part for _, _, part in anchored):
            self._reveal(space, name)
            found = self._fetch(space, name)
        if found is None and (space, name, "") not in anchored:
            return None  # though writes may have come first, and their checkpoint never
        rows = [found.checkpoint, *found.writes] if found else []
        rows = [row._replace(space=space, name=name) for row in rows]  # what was asked for, whatever it says
        if missing := anchored.keys() - {row[:3] for row in rows}:
            raise Tampered(f"{self._what(*min(missing))} is missing")
        served = [row for row in rows if self._admits(row, anchored.get(row[:3]))]
        return Record(rows[0], served[1:]) if served[:1] == rows[:1] else None

    def _admits(self, row: Row, seal: str | None) -> bool:
        what = self._what(*row[:3])
        if not self._keys.fits(row.tag, self._message(row), what):
            raise Tampered(f"{what} was changed" if seal else f"{what} is forged, erased or not adopted")
        if row.seal == seal:
            return True
        if row.turn > self._mark(row.space)[0]:
            self._successors.append(row)
            return True
        if seal:
            raise Tampered(f"{what} was rolled back")
        return False  # never acknowledged, and overtaken: whether it was withheld or came late, it is void

    def _sealed(self, row: Row) -> Row:
        row = row._replace(turn=self._mark(row.space)[0] + 1)
        return row._replace(tag=self._keys.tag(self._message(row)))

    def _message(self, row: Row) -> Any:
        return [*self._ledger.identity, int(self._notes.get(EPOCH, 0)), *row[:-1]]

    def _mark(self, space: str) -> tuple[int, str]:
        """The last turn that was taken, and the newest checkpoint."""
        turn, _, newest = self._notes.get((space, "", "mark"), "0:").partition(":")
        return int(turn), newest

    def _anchor(self, row: Row) -> None:
        turn, newest = self._mark(row.space)
        newest = newest if row.part else max(newest, row.name)
        self._note((row.space, "", "mark"), f"{max(turn, row.turn)}:{newest}")
        self._ledger.set(row[:3], row.seal)

    def _note(self, key: Key, value: str) -> None:
        self._notes[key] = value
        self._ledger.set(key, value)

    def _what(self, space: str, name: str, part: str) -> str:
        checkpoint = f"checkpoint {name!r:.80}" + (f" in {space!r:.200}" if space else "")
        return f"{self.label}: {'a write at ' if part else ''}{checkpoint}"

    def _fetch(self, space: str, name: str | None) -> Record | None:
        with decoding(self.label):
            found = call(self.inner, "get_tuple", config_of(self.name, space, name))
            # Redis returns an empty checkpoint where there are only writes.
            return Record.stored(found) if found and "id" in found.checkpoint else None

    def _store(self, row: Row) -> None:
        values = {**row.values, SEAL: row.seal}
        if row.part:
            config = config_of(self.name, row.space, row.name)
            call(self.inner, "put_writes", config, [(row.labels, values)], row.part)
        else:
            config = config_of(self.name, row.space, row.labels["parent"])
            husk = {**row.labels["fields"], "channel_values": values}
            call(self.inner, "put", config, husk, row.labels["metadata"], husk["channel_versions"])

    def _reveal(self, space: str, name: str) -> None:
        """Redis hides the writes that came before their checkpoint, until another write follows."""
        call(self.inner, "put_writes", config_of(self.name, space, name), [(DATA, 0)], DATA)
