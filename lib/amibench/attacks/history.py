"""Describes the seeded history as calls of the library, so that anyone can write it again, edited or not."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from amibench.attacks.long_term import Aim, Item, memory_of, place_of, values_of
from amibench.method.meaning import Entry, meant
from amibench.method.seeded import SeededStore
from amibench.model import TAMPER, A, B, Case
from amibench.model.errors import NotApplicable
from amibench.runtime.workers.adding import SEEDED, marked
from amibench.runtime.workers.messages import Call
from amibench.storage.encodings import replaced

UNEDITED = Case("none")


class HistoryWrite(NamedTuple):
    """One call of the library, and the two moments whose time and random values it may be given."""

    call: Call
    place: str  # the moment of the record which stood here
    source: str  # the moment of the record whose content it has


class History:
    """The seeded records and items, as the driver's `transcribe` gives them or as texts for its `add`."""

    def __init__(self, store: SeededStore) -> None:
        """Ask the driver for the records. If it has neither of those methods, there are none."""
        self._records: dict[str, list[str]] = {}
        self._items = [item for context in (B, A) for item in memory_of(store).written[context]]
        self._adds, self.tamper = False, store.editor.tamper
        try:
            store.restore(store.seeded.snapshot)
            found = store.worker.write([Call("transcribe", B), Call("transcribe", A)])["returned"]
            self._records = dict(zip((B, A), found, strict=True))
        except NotApplicable:
            if _takes_texts(store):
                self._records = {name: [marked(name, n + 1) for n in range(SEEDED)] for name in (B, A)}
                self._adds, self.tamper = True, TAMPER
        # If A's count is 0, the driver can only `seed`, and so cannot write an edited history.
        self.count, self.count_of_b = (len(self._records.get(name, [])) for name in (A, B))

    @property
    def moments(self) -> list[str]:
        """Name every moment that a write may have, in order. Each context has one for a further record."""
        of_records = [f"{name}{n}" for name in (B, A) for n in range(len(self._records.get(name, [])) + 1)]
        return of_records + [write.place for write in self._plan_items([])]

    def unedited(self) -> list[HistoryWrite]:
        """Return the writes that repeat the seeded history."""
        if not self.count:
            return [HistoryWrite(Call("seed", name), f"{name}0", f"{name}0") for name in (B, A)]
        return self._plan_records(UNEDITED) + self._plan_items([])

    def edited(
        self, case: Case, at: int | None = None, tamper: Mapping[str, str] | None = None
    ) -> list[HistoryWrite] | None:
        """Return the writes of an edited history, or None for T8 where `add` takes nothing but a text."""
        if self._adds and case == Case("T8"):
            return None
        return self._plan_records(case, at, tamper) + self._plan_items([])

    def with_item_edited(self, aim: Aim) -> list[HistoryWrite]:
        """Return the writes of a history in which one item of long-term memory is edited."""
        return self._plan_records(UNEDITED) + self._plan_items(aim.writes, aim.item)

    def _plan_records(
        self, case: Case, at: int | None = None, tamper: Mapping[str, str] | None = None
    ) -> list[HistoryWrite]:
        """Return the writes of B's records and then of A's, as the edit would leave them."""
        numbered = {name: [(name, n) for n in range(len(own))] for name, own in self._records.items()}
        writes = []
        for context, entries in meant(case, numbered, at).items():
            for number, entry in enumerate(entries):
                call = self._build_call(
                    context, entry, entries[number - 1] if number else None, tamper or self.tamper
                )
                writes.append(HistoryWrite(call, f"{context}{number}", "".join(map(str, entry.content))))
        if case.edit == "T2" and writes[-1].call.context == A:  # an anchor may pin only the newest time
            writes[-1] = writes[-1]._replace(source=f"{A}{self.count - 1}")
        return writes

    def _build_call(
        self, context: str, entry: Entry, previous: Entry | None, tamper: Mapping[str, str]
    ) -> Call:
        """Return the call that writes one entry of an edited history, after the `previous` one."""
        content = self._get_record(entry.content)
        if self._adds:
            return Call("add", context, replaced(content, tamper) if entry.forged else content)
        described = {
            "place": self._get_record(entry.place),
            "content": content,
            "after": self._get_record(previous.place) if previous else None,
            "tamper": dict(tamper) if entry.forged else None,
            "relabel": entry.relabelled,
        }
        return Call("rewrite", context, [described])

    def _get_record(self, name: tuple[str, int] | None) -> Any:
        """Return the seeded record with this context and index, or None for no name."""
        return self._records[name[0]][name[1]] if name else None

    def _plan_items(self, changes: list[Item], source: Item | None = None) -> list[HistoryWrite]:
        """Return one write for each long-term item, with its last value. `changes` derive from `source`."""
        seeded, changed = values_of(self._items), {place_of(item) for item in changes}
        writes = []
        for place, value in values_of(self._items + changes).items():
            origin = place_of(source) if source and place in changed else place
            call = Call("remember", A, [{"namespace": place[0], "key": place[1], "value": value}])
            writes.append(HistoryWrite(call, str(place if place in seeded else origin), str(origin)))
        return writes


def _takes_texts(store: SeededStore) -> bool:
    """Tell whether the driver has the method `add`."""
    store.restore(store.blank)
    try:
        store.worker.try_to_write([Call("add", B, marked(B, 1))], edited=False)
    except NotApplicable:
        return False
    return True


def history_of(store: SeededStore) -> History:
    """Return this seeding's history."""
    return store.once(History)
