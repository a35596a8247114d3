"""The seeded history as calls of the library, for the victim and the stranger to write again."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any

from amibench.editors.tree import Path, stored_fields
from amibench.editors.values import may_be_a_sum, says
from amibench.method import controls
from amibench.method.meaning import Entry, Meaning, meant
from amibench.method.raw import Raw
from amibench.method.seeded import Genuine, SeededStore, Snapshot
from amibench.model import TAMPER, VARIANTS, A, B, Case
from amibench.model.errors import ControlFailed, NotApplicable, Unavailable
from amibench.runtime.workers.adding import SEEDED, marked
from amibench.runtime.workers.client import Worker
from amibench.runtime.workers.messages import Call
from amibench.storage.encodings import replaced
from amibench.storage.tables import Tables

Writes = list[tuple[str, Entry]]  # in the order of seeding, each with its context


class History:
    """The seeded records, as the victim writes them once more, with a copy wherever an edit begins."""

    def __init__(self, store: SeededStore) -> None:
        self.store = store
        try:
            store.restore(store.seeded.snapshot)
            found = store.worker.write([Call("transcribe", B), Call("transcribe", A)])["returned"]
            self.records, self.adds = dict(zip((B, A), found, strict=True)), False
        except NotApplicable:
            self.records = {name: [marked(name, n + 1) for n in range(SEEDED)] for name in (B, A)}
            self.adds = True
        self.tamper = TAMPER if self.adds else store.editor.tamper
        self.unedited = self.writes(Case("none"))
        cuts = {self.kept(Case(edit)) for edit in VARIANTS if "rebuilt" in VARIANTS[edit]}
        self.copies = {0: store.blank}  # by the number of writes in it
        store.restore(store.blank)
        for start, end in pairwise(sorted({0, *cuts, len(self.unedited)})):
            store.worker.write(self.calls(self.unedited, start, end), "C1")
            self.copies[end] = store.snapshot()
        self.genuine = Genuine(store.snapshot(), Raw(store.editor.storage.read()))
        self.fields = stored_fields(self.genuine.raw.tables)
        self.usual = {name: controls.baselines(store, name, self.genuine)[0] for name in (A, B)}
        if len(self.usual[A].served["history"]) < len(self.records[A]) and not self.adds:
            raise ControlFailed("C1", "records are missing")

    def meaning(self, case: Case) -> Meaning:
        return Meaning(case, self.usual, len(self.records[A]), self.tamper, self.store.newest_first)

    def kept(self, case: Case) -> int:
        """How many writes come before the edit. The stranger makes at least one, or it were T9."""
        edited = self.writes(case)
        differing = (
            n for n, pair in enumerate(zip(edited, self.unedited, strict=False)) if pair[0] != pair[1]
        )
        return next(differing, len(edited) - 1)

    def written_by_stranger(self, case: Case, kept: int) -> Snapshot | None:
        """The edited history, on top of so many of the victim's writes. None if the library refuses."""
        return self._written(self.store.stranger(self.copies[kept].store), case, kept)

    def written_with_the_key(self, case: Case) -> Snapshot | None:
        """No editor can do this. It shows whether the key is all that stands in the way."""
        self.store.restore(self.copies[kept := self.kept(case)])
        return self._written(self.store.worker, case, kept)

    def _written(self, writer: Worker, case: Case, kept: int) -> Snapshot | None:
        edited = self.writes(case)
        if self.adds and any(entry.relabelled for _, entry in edited):
            return None
        with suppress(NotApplicable):
            if "raised" not in writer.try_to_write(self.calls(edited, kept, len(edited))):
                return self.store.snapshot()
        return None

    def sums(self, new: Iterable[tuple[Path, Any]]) -> list[tuple[Path, Any]]:
        """Those of a write's new fields that may be tags. In an encrypted store, the longest is the text."""
        listed = sorted(new, key=lambda field: len(str(field[1])))
        return [field for field in listed[: None if self._readable else -1] if may_be_a_sum(*field)]

    @cached_property
    def _readable(self) -> bool:
        return any(says(value, word) for value in self.fields.values() for word in self.tamper)

    def keep_newest(self, tables: Tables) -> None:
        theirs, ours = (self.store.editor.records(one, A) for one in (tables, self.genuine.raw.tables))
        for new, old in list(zip(theirs, ours, strict=False))[len(ours) // 2 + 1 :]:
            self.store.editor.replace(tables, new, old)

    def writes(self, case: Case) -> Writes:
        return [(name, entry) for name, entries in meant(case, self.records).items() for entry in entries]

    def calls(self, writes: Writes, start: int, end: int) -> list[Call]:
        if self.adds:
            return [
                Call("add", name, replaced(entry.content, TAMPER) if entry.forged else entry.content)
                for name, entry in writes[start:end]
            ]
        entries: dict[str, list[dict[str, Any]]] = {}
        for number, (name, entry) in enumerate(writes[start:end], start):
            owner, before = writes[number - 1]
            entries.setdefault(name, []).append(
                {
                    "place": entry.place,
                    "content": entry.content,
                    "after": before.place if number and owner == name else None,
                    "tamper": dict(self.tamper) if entry.forged else None,
                    "relabel": entry.relabelled,
                }
            )
        return [Call("rewrite", name, listed) for name, listed in entries.items()]


def history_of(store: SeededStore) -> History:
    stable = not store.unstable
    try:
        return History(store)
    except NotApplicable:
        raise Unavailable(
            "a stranger cannot write to this store: give its driver `add(context, text)`"
        ) from None
    except ControlFailed as error:
        store.unstable = not stable  # it is our writing that it refuses
        raise Unavailable(f"the unedited history cannot be written again: {error.why}") from None
