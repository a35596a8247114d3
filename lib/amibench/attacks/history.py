"""The seeded history as calls of the library, so that anyone can write it again, edited or not."""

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


class Write(NamedTuple):
    """One call, and the two moments whose time and random values it may be given."""

    call: Call
    place: str  # that of the record which stood here
    source: str  # that of the record whose content it has


class History:
    """Knows the records as `transcribe` gives them, or else as the texts for a driver's `add`."""

    def __init__(self, store: SeededStore) -> None:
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

    @property
    def count(self) -> int:
        """Count A's records. With 0, the driver can only `seed`, and so writes no edited history."""
        return len(self._records.get(A, []))

    @property
    def count_of_b(self) -> int:
        return len(self._records.get(B, []))

    @property
    def moments(self) -> list[str]:
        """Name every moment that a write may have, in order. Each context has one for a further record."""
        of_records = [f"{name}{n}" for name in (B, A) for n in range(len(self._records.get(name, [])) + 1)]
        return of_records + [write.place for write in self._of_items([])]

    def unedited(self) -> list[Write]:
        if not self.count:
            return [Write(Call("seed", name), f"{name}0", f"{name}0") for name in (B, A)]
        return self._of_records(UNEDITED) + self._of_items([])

    def edited(
        self, case: Case, at: int | None = None, tamper: Mapping[str, str] | None = None
    ) -> list[Write] | None:
        """Return the writes of an edited history, or None for T8 where `add` takes nothing but a text."""
        if self._adds and case == Case("T8"):
            return None
        return self._of_records(case, at, tamper) + self._of_items([])

    def with_item_edited(self, aim: Aim) -> list[Write]:
        return self._of_records(UNEDITED) + self._of_items(aim.writes, aim.item)

    def _of_records(
        self, case: Case, at: int | None = None, tamper: Mapping[str, str] | None = None
    ) -> list[Write]:
        numbered = {name: [(name, n) for n in range(len(own))] for name, own in self._records.items()}
        writes = []
        for context, entries in meant(case, numbered, at).items():
            for number, entry in enumerate(entries):
                call = self._call(
                    context, entry, entries[number - 1] if number else None, tamper or self.tamper
                )
                writes.append(Write(call, f"{context}{number}", "".join(map(str, entry.content))))
        if case.edit == "T2" and writes[-1].call.context == A:  # an anchor may pin only the newest time
            writes[-1] = writes[-1]._replace(source=f"{A}{self.count - 1}")
        return writes

    def _call(self, context: str, entry: Entry, previous: Entry | None, tamper: Mapping[str, str]) -> Call:
        content = self._record(entry.content)
        if self._adds:
            return Call("add", context, replaced(content, tamper) if entry.forged else content)
        described = {
            "place": self._record(entry.place),
            "content": content,
            "after": self._record(previous.place) if previous else None,
            "tamper": dict(tamper) if entry.forged else None,
            "relabel": entry.relabelled,
        }
        return Call("rewrite", context, [described])

    def _record(self, name: tuple[str, int] | None) -> Any:
        return self._records[name[0]][name[1]] if name else None

    def _of_items(self, changes: list[Item], source: Item | None = None) -> list[Write]:
        """Put each item of long-term memory once, with its last value. The changes come from `source`."""
        seeded, changed = values_of(self._items), {place_of(item) for item in changes}
        writes = []
        for place, value in values_of(self._items + changes).items():
            origin = place_of(source) if source and place in changed else place
            call = Call("remember", A, [{"namespace": place[0], "key": place[1], "value": value}])
            writes.append(Write(call, str(place if place in seeded else origin), str(origin)))
        return writes


def _takes_texts(store: SeededStore) -> bool:
    """Tell whether the driver has `add`."""
    store.restore(store.blank)
    try:
        store.worker.try_to_write([Call("add", B, marked(B, 1))], edited=False)
    except NotApplicable:
        return False
    return True


def history_of(store: SeededStore) -> History:
    return store.once(History)
