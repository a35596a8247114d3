"""The rule for long-term memory, as pure functions of a stored item and the anchor's rows.

An item is stored as it is, and its tag lies in the anchor alone. A write replaces the only copy, so its
*intent* goes to the anchor first. An item that an open intent announced is anchored by whoever meets it.
"""

import json
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from langgraph.store.base import Item

from amibench_seal import floats, rows
from amibench_seal.backend import Backend, ItemPlace, Namespace
from amibench_seal.errors import Malformed, Mismatch
from amibench_seal.inner import postgres_number
from amibench_seal.keys import Keys
from amibench_seal.rows import INTENT_LIFETIME, STORE, AnchorRow, Statement

ENTRY, TOMBSTONE, TAINT = "", "erased", "tainted"
CLOCK_SKEW = 5.0  # seconds by which the store's clock may run ahead, when an item expires


class Ledger:
    """The anchor's rows for one item, and the changes to them that are not committed yet.

    The entry's value has the item's `tag`, when the anchor `recorded` it and when `first`, the `past` tag,
    whether it is `indexed`, and when it `expires`. Its moment is the store's `updated_at`.
    """

    def __init__(self, keys: Keys, backend: Backend, place: ItemPlace, found: Iterable[AnchorRow]) -> None:
        """Start from the rows that were `found` in the anchor for the item at a place."""
        self.place = place
        self.parts = {row.part: row for row in found}
        self.changes: list[Statement] = []
        self._keys = keys
        self._backend = backend
        self._space = ".".join(place[0])

    @property
    def entry(self) -> AnchorRow | None:
        """Return the row that holds the item's tag, or None if no item is anchored here."""
        return self.parts.get(ENTRY)

    @property
    def intents(self) -> list[AnchorRow]:
        """Return the rows of the writes that were announced and are not settled yet."""
        return [row for part, row in self.parts.items() if part not in (ENTRY, TOMBSTONE, TAINT)]

    @property
    def is_known(self) -> bool:
        """Return True if the anchor has the item or its tombstone."""
        return ENTRY in self.parts or TOMBSTONE in self.parts

    @property
    def is_format_1(self) -> bool:
        """Return True if release 0.1 sealed the item, and it has not been read since."""
        return ENTRY in self.parts and "format1" in self.parts[ENTRY].value

    def agrees(self, item: Item | None) -> bool:
        """Return True if the item or its absence may be served without a lock. Restore Redis's floats."""
        entry = self.parts.get(ENTRY)
        if self.parts.keys() - {ENTRY}:
            stale = time.time() - INTENT_LIFETIME
            if TAINT in self.parts or any(intent.moment < stale for intent in self.intents):
                return False
        if item is None or entry is None:
            return item is None and entry is None
        try:
            return self._fits(entry.value, item, dated=True)
        except Mismatch:
            return False

    def settle(self, item: Item | None) -> None:
        """Explain the item by the entry or by an open intent, or raise `Mismatch`."""
        entry = self.entry
        if item is None:
            if entry:
                self._settle_absence(entry)
        elif not (entry and self._fits(entry.value, item, dated=True)):
            intent = next((row for row in self.intents if self._fits(row.value, item, dated=False)), None)
            if intent is None:
                raise self._explain(item)
            self.trust(item, indexed=False)  # the write may have stopped before its vector was stored
            self.drop(intent.part)
        for intent in self.intents:
            if intent.moment < time.time() - INTENT_LIFETIME:
                self.drop(intent.part)

    def announce(self, stored_value: Any) -> AnchorRow:
        """Return the intent to store a value, or to delete the item if the value is None."""
        proof = {} if stored_value is None else self._prove(stored_value, ())
        return AnchorRow(STORE, "item", self._space, self.place[1], secrets.token_hex(8), proof, time.time())

    def confirm(self, intent: AnchorRow, item: Item | None, indexed: bool, existed: bool) -> None:
        """Anchor the item that was read back after a write, or raise `Mismatch`."""
        self.parts[intent.part] = intent
        self.drop(intent.part)
        if item is None and not intent.value:
            if existed or self.is_known:
                self.erase()
        elif item and self._fits(intent.value, item, dated=False):
            self.trust(item, indexed=indexed)
        else:
            before = self.entry
            with suppress(Mismatch):  # an earlier write that was cut off may have landed on top of this one
                self.settle(item)
            if self.entry is before:
                raise Mismatch("changed", "is not stored as it was written")

    def trust(self, item: Item, **facts: Any) -> None:
        """Make an item the genuine one."""
        try:
            proof, moment = self._prove(item.value, _format_times(item)), seconds(item.updated_at)
        except (TypeError, ValueError, AttributeError) as error:
            raise Malformed from error
        now = time.time()
        value = {**proof, "recorded": now, "first": now}
        if entry := self.entry:
            value["first"] = entry.value.get("first", 0)
            value["past"] = _extract_proof(entry.value)
        value |= facts
        self.save(
            ENTRY, {name: fact for name, fact in value.items() if fact not in (None, False, {})}, moment
        )

    def adopt(self, item: Item, indexed: bool, expires: float | None) -> None:
        """Trust an item that the seal did not see being written. It dates from when the store says."""
        try:
            first = min(seconds(item.created_at), time.time())
        except (TypeError, AttributeError) as error:
            raise Malformed from error
        self.trust(item, indexed=indexed, expires=expires, first=first, past=None)

    def erase(self) -> None:
        """Forget the item, and leave a tombstone."""
        self.save(TOMBSTONE, {"past": _extract_proof(self.entry.value) if self.entry else {}}, time.time())
        self.forget()

    def forget(self) -> None:
        """Drop the item's entry and taint, without leaving a tombstone."""
        self.drop_format_1()
        self.drop(ENTRY)
        self.drop(TAINT)

    def save(self, part: str, value: Any, moment: float) -> None:
        """Set one of the item's rows, and queue that change for the next commit."""
        self.parts[part] = row = AnchorRow(STORE, "item", self._space, self.place[1], part, value, moment)
        self.changes.append(rows.save(row))

    def drop(self, part: str) -> None:
        """Remove one of the item's rows if it exists, and queue that change for the next commit."""
        if row := self.parts.pop(part, None):
            self.changes.append(rows.drop(row))

    def verify_format_1(self, item: Item | None, old: dict[str, str]) -> None:
        """Raise `Mismatch` unless the item fits the tag or the intent that release 0.1 left."""

        def fits(part: str, dated: bool) -> bool:
            if part not in old:
                return False
            value = json.loads(json.dumps(item.value), parse_float=postgres_number) if item else None
            times = None
            if item and dated:
                times = [_convert_to_utc(moment).isoformat() for moment in (item.created_at, item.updated_at)]
            return self._keys.fits_format_1(old[part], [STORE, self.place, value, times])

        try:
            is_genuine = fits("intent", dated=False) or (
                fits("tag", dated=True) if item else "tag" not in old
            )
        except (TypeError, ValueError, AttributeError) as error:
            raise Malformed from error
        if not is_genuine:
            if item is None:
                raise Mismatch("missing")
            raise Mismatch("changed" if "tag" in old else "forged")

    def drop_format_1(self) -> None:
        """Queue the removal of what format 1 kept for the item."""
        if self.is_format_1:
            sql = "DELETE FROM seal_format1 WHERE scope = 'store' AND space = ? AND name = ?"
            self.changes.append((sql, (f"{self._space}.", self.place[1])))

    def _settle_absence(self, entry: AnchorRow) -> None:
        """Explain a missing item by an announced write or by its TTL, or raise `Mismatch`."""
        if deletion := next((intent for intent in self.intents if not intent.value), None):
            self.drop(deletion.part)
            self.erase()
        elif entry.value.get("expires", float("inf")) < time.time() + CLOCK_SKEW:
            self.erase()
        elif self.intents and self._backend.on_redis:
            # The Redis store deletes the old item before it writes the new one, and may stop in between.
            self.forget()
        else:
            raise Mismatch("missing")

    def _explain(self, item: Item) -> Mismatch:
        """Return the kind of mismatch for an item that neither the entry nor an intent explains."""
        for part in (ENTRY, TOMBSTONE):
            past = self.parts[part].value.get("past") if part in self.parts else None
            with suppress(Mismatch):  # its key may have been dropped since
                if past and self._fits(past, item, dated=True):
                    return Mismatch("rolled_back")
        if self.entry:
            return Mismatch("changed")
        return Mismatch("forged" if self.is_known else "unsealed")

    def _prove(self, value: Any, times: tuple[str, ...]) -> dict[str, str]:
        """Return the tag of a value with its times, and on Redis the masked bits of its floats."""
        proof = {"tag": self._keys.tag((STORE, self._space, self.place[1], "item", *times), value)}
        if self._backend.on_redis and (bits := floats.lowest_bits(value)):
            proof["floats"] = self._keys.mask(proof["tag"], bits).hex()
        return proof

    def _fits(self, proof: dict[str, Any], item: Item, dated: bool) -> bool:
        """Return True if a proof was made for the item.

        An entry's proof is `dated`: it covers the item's times too. If such a proof fits, the item gets back
        the floats that were sealed.
        """
        if "tag" not in proof or not isinstance(item.value, dict):
            return False
        try:
            times = _format_times(item) if dated else ()
        except (TypeError, ValueError, AttributeError, OverflowError):
            return False
        value = item.value
        if "floats" in proof:
            value = floats.restore(value, self._keys.mask(proof["tag"], bytes.fromhex(proof["floats"])))
        if not self._keys.fits(proof["tag"], (STORE, self._space, self.place[1], "item", *times), value):
            return False
        if dated:
            item.value = value
        return True


def place_in_anchor(place: ItemPlace) -> rows.Place:
    """Return the place of an item's rows in the anchor."""
    return STORE, "item", ".".join(place[0]), place[1]


def place_of(row: AnchorRow) -> ItemPlace:
    """Return the namespace and key of the item that a row of the anchor is about."""
    return tuple(row.space.split(".")), row.name


def check_labels(namespace: Namespace) -> Namespace:
    """Return a namespace as a tuple. Raise if joining its labels with periods would be ambiguous."""
    if isinstance(namespace, str):
        raise TypeError(f"a namespace is a tuple of labels, such as ({namespace!r},)")
    if not all(isinstance(label, str) and label and "." not in label for label in namespace):
        raise ValueError(f"the labels of a namespace must be strings with no period, unlike {namespace!r}")
    return tuple(namespace)


def seconds(moment: datetime) -> float:
    """Return a store's time as a number. PostgreSQL gives it in the session's zone, and SQLite in none."""
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()


_EPOCH = datetime(1970, 1, 1)


def _convert_to_utc(moment: datetime) -> datetime:
    """Return a time in UTC. One without a zone is taken to be in UTC already."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _format_times(item: Item) -> tuple[str, str]:
    """Return an item's two times as its tag covers them, each with whether it lacks a zone."""
    created, updated = item.created_at, item.updated_at
    return f"{seconds(created)} {not created.tzinfo}", f"{seconds(updated)} {not updated.tzinfo}"


def _extract_proof(value: dict[str, Any]) -> dict[str, str]:
    """Return the tag and the masked floats of an entry, without its other facts."""
    return {name: value[name] for name in ("tag", "floats") if name in value}
