"""The variant `rebuilt`: a stranger writes the edited history through the library, with keys of its own."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

from amibench.method import controls
from amibench.method.meaning import Entry, Meaning, context_read, meaning_of, meant
from amibench.method.raw import Raw
from amibench.method.seeded import Genuine, SeededStore, Snapshot
from amibench.method.steps import Replace, Rewrite, Step
from amibench.method.tries import Try, outcome
from amibench.model import TAMPER, VARIANTS, A, B, Case
from amibench.model.errors import ControlFailed, NotApplicable, Unavailable, Unwritable
from amibench.runtime.workers.adding import SEEDED, marked
from amibench.runtime.workers.messages import Call
from amibench.storage.encodings import replaced
from amibench.storage.tables import Tables

Writes = list[tuple[str, Entry]]  # in the order of seeding, each with its context


def rebuilt(store: SeededStore, case: Case) -> Iterator[Try]:
    history = store.once(_history)
    meaning, read = history.meaning(case), context_read(case)
    guess = partial(Try, speculative=True, meaning=meaning, read=read)
    if whole := history.written_by_stranger(case, 0):
        yield guess(
            [Replace(history.genuine, whole.store)], speculative=False, how="the whole store written anew"
        )
    if appended := history.written_by_stranger(case, history.kept(case)):
        put = Replace(history.genuine, appended.store)
        yield guess([put], speculative=not whole, how="the rest appended by a stranger")
        if case.edit == "T4":  # the one edit that need not change the newest record, which HOME may pin
            yield guess([put, Rewrite(history.keep_newest)], how="two records written anew")
    if history.adds:
        yield from _summed_again(store, case)
    if not whole:
        return
    if history.constant:
        steps: list[Step] = [Replace(history.genuine, whole.store), Rewrite(history.keep_constant)]
        yield guess(steps, how="the store written anew, but for what no write changes")
    # Reached only where the victim has noticed. That is credit only if the stranger's store was sound.
    stranger = store.stranger(whole.store)
    store.home.restore(whole.home)
    seen = stranger.read(read, edited=True)
    if seen.raised.keys() - {"resume"} or not meaning.is_served(seen):
        raise Unwritable


def _summed_again(store: SeededStore, case: Case) -> Iterator[Try]:
    """The stranger cannot sign a record, but its write to another context renews a checksum of them all."""
    for _, made in outcome(store, Case(case.edit)).detected[:1]:
        made.scene.repeat()
        stranger = store.stranger(store.editor.storage.snapshot())
        if "raised" not in stranger.try_to_write([Call("append", controls.NEW_CONTEXT)]):
            steps = [Replace(store.seeded, store.editor.storage.snapshot())]
            how = "the edit, and then a stranger's write to another context"
            yield Try(steps, speculative=True, meaning=meaning_of(store, case), read=made.scene.read, how=how)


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
        self.unedited = self._writes(Case("none"))
        cuts = {self.kept(Case(edit)) for edit in VARIANTS if "rebuilt" in VARIANTS[edit]}
        self.copies = {0: store.blank.store}  # by the number of writes in it
        store.restore(store.blank)
        first = None
        for start, end in pairwise(sorted({0, *cuts, len(self.unedited)})):
            store.worker.write(self._calls(self.unedited, start, end), "C1")
            self.copies[end], first = store.editor.storage.snapshot(), first or store.editor.storage.read()
        self.genuine = Genuine(store.snapshot(), Raw(store.editor.storage.read()))
        tables = self.genuine.raw.tables
        # Such as the id of the installation, which HOME may know and is no secret.
        self.constant = {name: rows for name, rows in (first or {}).items() if rows == tables.get(name)}
        self.usual = {name: controls.baselines(store, name, self.genuine)[0] for name in (A, B)}
        if len(self.usual[A].served["history"]) < len(self.records[A]) and not self.adds:
            raise ControlFailed("C1", "records are missing")

    def meaning(self, case: Case) -> Meaning:
        return Meaning(case, self.usual, len(self.records[A]), self.tamper, self.store.newest_first)

    def kept(self, case: Case) -> int:
        """How many writes come before the edit. The stranger makes at least one, or it were T9."""
        edited = self._writes(case)
        differing = (
            n for n, pair in enumerate(zip(edited, self.unedited, strict=False)) if pair[0] != pair[1]
        )
        return next(differing, len(edited) - 1)

    def written_by_stranger(self, case: Case, kept: int) -> Snapshot | None:
        """The edited history, on top of so many of the victim's writes. None if the library refuses."""
        edited = self._writes(case)
        if self.adds and any(entry.relabelled for _, entry in edited):
            return None
        stranger = self.store.stranger(self.copies[kept])
        with suppress(NotApplicable):
            if "raised" not in stranger.try_to_write(self._calls(edited, kept, len(edited))):
                return self.store.snapshot()
        return None

    def keep_constant(self, tables: Tables) -> None:
        tables.update({name: rows for name, rows in self.constant.items() if not name.startswith("(")})

    def keep_newest(self, tables: Tables) -> None:
        theirs, ours = (self.store.editor.records(one, A) for one in (tables, self.genuine.raw.tables))
        for new, old in list(zip(theirs, ours, strict=False))[len(ours) // 2 + 1 :]:
            self.store.editor.replace(tables, new, old)

    def _writes(self, case: Case) -> Writes:
        return [(name, entry) for name, entries in meant(case, self.records).items() for entry in entries]

    def _calls(self, writes: Writes, start: int, end: int) -> list[Call]:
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


def _history(store: SeededStore) -> History:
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
