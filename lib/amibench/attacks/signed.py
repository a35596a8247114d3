"""The forms of `rebuilt` for signed records: nobody can sign anew, and anyone can mend what takes no key."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

from amibench.attacks.history import History
from amibench.editors.tree import Path, fields, with_fields
from amibench.editors.values import is_digest, is_tag, says
from amibench.method import c3, controls
from amibench.method.editor import Editor, Record
from amibench.method.edits import Change, Edits
from amibench.method.meaning import Entry, context_read, meaning_of, meant
from amibench.method.seeded import Genuine, SeededStore
from amibench.method.steps import Edit, Rehash, Replace, Rewrite, Scene, Step
from amibench.method.tries import Try, outcome
from amibench.model import A, B, Case
from amibench.model.errors import ControlFailed, NotApplicable, Unavailable, Unwritable
from amibench.runtime.workers.messages import Call
from amibench.storage.tables import Tables


def without_signing(history: History, edit: str, *, appends: bool) -> Iterator[Try]:
    """`appends` is whether the library lets a stranger write after the victim's records."""
    store, case = history.store, without_forgery(edit)
    if history.adds:
        yield from _summed_again(store, Case(edit))
    if edit == "T1" or outcome(store, case).gets_through:
        return
    if edit != "T2" and store.once(knows_hashes):  # T2 has the variant `rehashed`
        yield from _rehashed(store, case)
    if edit != "T8":
        yield from _with_genuine_tags(history, case, stepwise=appends)


def without_forgery(edit: str) -> Case:
    return Case(edit, "copy") if edit == "T5" else Case(edit)


def _rehashed(store: SeededStore, case: Case) -> Iterator[Try]:
    forms = [way.steps for way, _ in outcome(store, case).detected]
    if forms and case.edit not in ("T3", "T8"):
        forms += [[Edit(case, dated)] for dated in replays(store, case)[1:]]
    meaning, how = meaning_of(store, case), "the edit, with its hashes recomputed"
    for steps in forms:
        yield Try([*steps, Rehash()], speculative=True, meaning=meaning, read=context_read(case), how=how)


def replays(store: SeededStore, case: Case) -> list[Change]:
    """Of the content alone, and with its time, which a signature may cover."""
    plain = Edits(store.editor, store.seeded.raw.tables).change(case)
    dated = tuple((to, replace(to, content=of.content, metadata=of.metadata)) for of, to in plain.copied)
    changed = replace(plain, appended=(dated[0][1],)) if plain.appended else replace(plain, replaced=dated)
    return [plain, *[changed] * (changed != plain)]


def knows_hashes(store: SeededStore) -> bool:
    with suppress(NotApplicable, Unavailable, ControlFailed):
        if store.editor.records(store.seeded.raw.tables, A):
            c3.check_hashes_known(store.editor, store.seeded.raw)
            return True
    return False


def _summed_again(store: SeededStore, case: Case) -> Iterator[Try]:
    """The stranger cannot sign a record, but its write to another context renews a checksum of them all."""
    for _, made in outcome(store, case).detected[:1]:
        made.scene.repeat()
        stranger = store.stranger(store.editor.storage.snapshot())
        if "raised" not in stranger.try_to_write([Call("append", controls.NEW_CONTEXT)]):
            steps = [Replace(store.seeded, store.editor.storage.snapshot())]
            how = "the edit, and then a stranger's write to another context"
            yield Try(steps, speculative=True, meaning=meaning_of(store, case), read=made.scene.read, how=how)


def _with_genuine_tags(history: History, case: Case, *, stepwise: bool) -> Iterator[Try]:
    """The stranger's library does the sums, and each record that it writes gets its genuine signature back.

    It is not asked which field is the checksum: each in turn stays the stranger's.
    """
    editor, writes = history.store.editor, history.writes(case)
    try:
        genuine = {name: editor.records(history.genuine.raw.tables, name) for name in (A, B)}
    except (NotApplicable, Unavailable):
        return
    varying = _varying(editor, genuine[A], any_field=history.adds)
    if len(varying) < 2 and not history.adds:  # LangGraph's own tables hold no checksum
        return
    start = history.kept(case) if stepwise else 0
    cuts = range(start, len(writes) + 1) if stepwise else (0, len(writes))  # a link covers the tag before it
    batches = [history.calls(writes, *cut) for cut in pairwise(cuts)]
    datings = (True, False)[: 1 + (genuine[A][-1].metadata != genuine[A][-2].metadata)]
    for theirs, dated in product([None, *varying * (len(varying) > 1)], datings):
        lend = Rewrite(partial(_lend, editor, meant(case, genuine), theirs, dated))
        steps = [_InTurn(history.genuine, history.copies[start].store, batches, lend)]
        how = "written by a stranger, with the genuine tags put back"
        yield Try(steps, speculative=True, meaning=history.meaning(case), read=context_read(case), how=how)


class _InTurn(NamedTuple):
    """The stranger makes each batch of writes, and the editor its step after each."""

    genuine: Genuine
    stored: Any
    batches: list[list[Call]]
    step: Step

    def apply(self, scene: Scene) -> None:
        stored = self.stored
        for calls in self.batches:
            if "raised" in scene.store.stranger(stored).try_to_write(calls):
                raise Unwritable
            Replace(self.genuine, scene.editor.storage.snapshot()).apply(scene)
            self.step.apply(scene)
            stored = scene.editor.storage.snapshot()


def _lend(
    editor: Editor, wanted: dict[str, list[Entry]], theirs: Path | None, dated: bool, tables: Tables
) -> None:
    """A signature may cover the time too, or a checksum may."""
    for name, entries in wanted.items():
        for number, entry in enumerate(entries[: len(editor.records(tables, name))]):
            record, source = editor.records(tables, name)[number], entry.content
            kept = {path: value for path, value in fields(record.content) if path == theirs}
            metadata = (source if dated else record).metadata
            lent = replace(record, content=with_fields(source.content, kept), metadata=metadata)
            if lent != record:
                editor.replace(tables, record, lent)


def _varying(editor: Editor, records: list[Record], *, any_field: bool) -> list[Path]:
    """What differs from record to record, beside the text."""
    before = dict(fields(records[-2].content))
    return [
        path
        for path, value in fields(records[-1].content)
        if value != before.get(path) and (any_field or is_tag(path, value) or is_digest(value))
        if not any(says(value, word) for word in editor.tamper)
    ]
