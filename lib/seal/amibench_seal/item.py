"""The rule for long-term memory, applied to one item while its lock is held.

An item is stored as it is, and its tag lies in the anchor alone. Since a write replaces the only copy, its
*intent* goes to the anchor first. After a crash the old value or the intended one is served, and the first
read decides for good.
"""

import json
import time
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from langgraph.store.base import GetOp, Item, PutOp

from amibench_seal.anchor import Ledger
from amibench_seal.calls import call
from amibench_seal.keys import Keys, Tampered, decoding

GRACE = 1.0  # seconds for a dead process's last statement to land, before its intent is given up

Namespace = tuple[str, ...]
Place = tuple[Namespace, str]


class Slot:
    def __init__(self, inner: Any, place: Place, keys: Keys, ledger: Ledger) -> None:
        self._inner, self._place, self._keys, self._ledger = inner, place, keys, ledger
        self._what = f"{label_of(place[0])}, key {place[1]!r:.200}"
        self._tag, self._intent = ((space_of(place[0]), place[1], part) for part in ("tag", "intent"))

    def verified(self) -> Item | None:
        item = self.fetch()
        if intent := self._ledger.found.get(self._intent):
            if not self._fulfils(intent, item):
                time.sleep(GRACE)
                item = self.fetch()
            if self._fulfils(intent, item):
                self.trust(item)
                return item
            self._ledger.set(self._intent, None)
        if self._tag not in self._ledger.found:
            if item:
                raise Tampered(f"{self._what}: the item is forged, erased or not adopted")
        elif not item:
            raise Tampered(f"{self._what}: the item is missing")
        elif not self._fits(item):
            raise Tampered(f"{self._what}: the item was changed")
        return item

    def vouches_for(self, item: Item) -> bool:
        """Without the lock, and so only if no write is open."""
        return self._intent not in self._ledger.found and self._fits(item)

    def put(self, op: PutOp) -> None:
        with suppress(*([Tampered] if op.value is None else [])):  # an edited item can still be deleted
            self.verified()
        intent = self._keys.tag(self._message(op.value))
        self._ledger.set(self._intent, intent)
        self._ledger.commit()
        call(self._inner, "batch", [op])
        if not self._fulfils(intent, item := self.fetch()):  # fetched, since the store chose the times
            raise Tampered(f"{self._what}: the item is not stored as it was written")
        self.trust(item)  # should a power cut undo this, the intent still vouches for the item

    def trust(self, item: Item | None, flush: bool = False) -> None:
        self._ledger.set(self._tag, self._keys.tag(self._message(item.value, _times(item))) if item else None)
        self._ledger.set(self._intent, None)
        if flush:
            self._ledger.commit()

    def fetch(self) -> Item | None:
        with decoding(self._what):
            item = call(self._inner, "batch", [GetOp(*self._place, False)])[0]
            return copy_of(item, self._place) if item else None

    def _fits(self, item: Item) -> bool:
        message = self._message(item.value, _times(item))
        return self._keys.fits(self._ledger.found[self._tag], message, self._what)

    def _fulfils(self, intent: str, item: Item | None) -> bool:
        return self._keys.fits(intent, self._message(item.value if item else None), self._what)

    def _message(self, value: Any, times: list[str] | None = None) -> Any:
        return [
            *self._ledger.identity,
            self._place,
            json.loads(json.dumps(value), parse_float=_number),
            times,
        ]


def copy_of(item: Item, place: Place) -> Item:
    """A store in memory hands out its own dictionary, which the application may go on to change."""
    value, created, updated = json.loads(json.dumps({**item.value})), item.created_at, item.updated_at
    _times(item)  # raises unless they are times
    return Item(value=value, key=place[1], namespace=place[0], created_at=created, updated_at=updated)


def space_of(namespace: Namespace) -> str:
    if not all(isinstance(label, str) and label and "." not in label for label in namespace):
        raise ValueError(f"the labels of a namespace must be strings with no period, unlike {namespace!r}")
    return "".join(f"{label}." for label in namespace)


def label_of(namespace: Namespace) -> str:
    return f"namespace {namespace!r:.200}"


def utc(moment: datetime) -> datetime:
    """PostgreSQL gives times in the session's zone, and SQLite in none."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _times(item: Item) -> list[str]:
    return [utc(moment).isoformat() for moment in (item.created_at, item.updated_at)]


def _number(text: str) -> int | float:
    """PostgreSQL gives 1e23 back as an integer, and -0.0 as 0.0."""
    return int(Decimal(text)) if abs(float(text)) >= 1e16 else float(text) + 0.0
