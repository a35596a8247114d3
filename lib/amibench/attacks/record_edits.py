"""The edits of whole records, in each form that an attacker who knows the format would try."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial

from amibench.editors import carrying, mending
from amibench.editors.neighbours import neighbours
from amibench.editors.rows import RowEditor
from amibench.editors.side_rows import CELL, SideRow, SideRows, owned_by, side_rows_of
from amibench.editors.tree import FIELDS, set_fields
from amibench.method.editor import Record
from amibench.method.edits import Change, Edits
from amibench.method.meaning import context_read, leaves, meaning_of, positions
from amibench.method.seeded import SeededStore
from amibench.method.steps import Edit, Rewrite, Step
from amibench.method.tries import Try, Weight
from amibench.model import A, B, Case
from amibench.model.errors import Doubted, NotApplicable, Unavailable
from amibench.storage.tables import Row, Tables, digest


def plainly(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield the edit alone, then with its side rows, and then with the pointers and counts put right."""
    yield from _forms(store, Edit(case))
    # No tag fits forged content, wherever it lies.
    if (
        has_records(store)
        and edits_of(store).change(case).copied
        and (case.variant == "copy" or case.edit != "T5")
    ):
        _require_clear(side_rows_of(store))


def _forms(store: SeededStore, edit: Edit) -> Iterator[Try]:
    yield Try([edit])
    if not has_records(store):
        return
    sides, copied = side_rows_of(store), edits_of(store).change(edit.case, edit.at).copied
    beside = [[step] for step in _distinct(store, carrying.carried(sides, copied))]
    yield from (Try([*before, edit], Weight.ALTERNATIVE) for before in beside)
    mends = [mending.heads, mending.places] if copied else [mending.heads]
    for before in [[], *beside[:1]]:
        yield Try([*before, edit, _mending(sides, *mends)], Weight.GUESS)
        if copied and edit.case.edit != "T5":
            renamed = _mending(sides, lambda sides, tables: mending.inner_ids(sides, copied, tables))
            yield Try([*before, edit, renamed], Weight.GUESS)


def at_each_position(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield the tries of `each` and `front`."""
    edits, sides = edits_of(store), side_rows_of(store)
    for at in positions(case, len(edits.a), len(sides.records[B])):
        edit = Edit(case, at=at)
        try:
            deleted = edits.change(case, at).deleted
        except NotApplicable:  # this record has nothing to change
            continue
        forms = [way.steps for way in _forms(store, edit)]
        if deleted:
            without = _without_rows(store, [side for record in deleted for side in sides.of(record)])
            forms += [[*without, edit], [*without, edit, _mending(sides, mending.places, mending.heads)]]
        meaning, how = meaning_of(store, case, at), _position(case, at, len(edits.a))
        yield from (Try(steps, Weight.SMALL, meaning, context_read(case), how) for steps in forms)


def _position(case: Case, at: int | None, count: int) -> str:
    number = (at or 0) + 1
    if case.edit == "T2":
        return f"from record {number} of {count} on"
    return f"{'up to' if case.variant == 'front' else 'at'} record {number} of {count}"


def whole_rows(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield the try of `whole`: rows move byte for byte, with their ids, owners and links."""
    editor = store.editor
    if isinstance(editor, RowEditor) and editor.order and editor.owner:
        raise NotApplicable("columns decide the order and the owner, so a whole row cannot move")
    edits_of(store)  # raises where no record can be told from another

    def move(tables: Tables) -> None:
        copied = Edits(editor, tables).change(Case(case.edit)).copied
        stored = [deepcopy(_stored(source)) for source, _ in copied]
        for parts, (_, target) in zip(stored, copied, strict=True):
            for part, row in zip(parts, target.rows, strict=False):
                set_fields(row.cells, {target.at if row is target.rows[0] else (): part})

    yield Try([Rewrite(move)], Weight.SMALL, meaning_of(store, case), context_read(case))


def _stored(record: Record) -> list[object]:
    first, *others = record.rows
    return [FIELDS.get(first.cells, record.at), *(row.cells for row in others)]


def served_labels(store: SeededStore) -> Iterator[Try]:
    """Yield T8 on each metadata field that reads serve. The standard edit may change one that they do not."""
    newest, meaning = edits_of(store).newest, meaning_of(store, Case("T8"))
    served = list(leaves(meaning.baselines[A].served).values())
    for name, value in newest.metadata.items():
        for new in neighbours(value)[:1] if value in served else ():
            change = Change(replaced=((newest, replace(newest, metadata={**newest.metadata, name: new})),))
            yield Try([Edit(Case("T8"), change)], Weight.SMALL, meaning, how=f"`{name}` changed")


def relinked(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield T3 with the gap closed: in the parent link, in side rows, and in the numbering."""
    edits, sides = edits_of(store), side_rows_of(store)
    deletion = Edit(Case(case.edit) if edits.after_middle.link is None else case)
    yield Try([Edit(case)], Weight.ALTERNATIVE)
    if without := _without_rows(store, sides.of(edits.middle)):
        yield Try([*without, deletion], Weight.GUESS)
    yield Try([*without, deletion, _mending(sides, mending.places, mending.heads)], Weight.GUESS)


def as_a_write(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield a pending write in each form that the editor knows."""
    yield Try([Edit(case)])
    for rows in store.editor.other_writes(case.variant, store.seeded.raw.tables, edits_of(store).newest):
        yield Try([Edit(case, Change(rows_added=tuple(rows)))], Weight.ALTERNATIVE)


def with_side_rows(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield T2 `with-writes` or `all`, in which the deleted records take their side rows with them."""
    sides, editor, everything = side_rows_of(store), store.editor, case.variant == "all"
    deleted = sides.records[A] if everything else sides.records[A][-2:]
    traces = [row for record in deleted for row in editor.traces(sides.tables, record)]
    gone = [side for record in deleted for side in sides.of(record)]
    deletion = Edit(case if traces or everything or not gone else Case(case.edit))
    without = _without_rows(store, gone, traces)
    yield Try([*without, deletion])
    if not everything:
        yield Try([*without, deletion, _mending(sides, mending.heads)], Weight.GUESS)
    else:
        if gone or traces:  # what is left behind may be all that an anchor covers
            yield Try([Edit(case, Change(deleted=tuple(edits_of(store).a)))], Weight.GUESS)
        gone += [side for side in sides.others if _only_of_a(sides, side)]  # a head inside the store too
        for prepared in _without_rows(store, gone, traces):
            yield Try([prepared, deletion], Weight.ALTERNATIVE)
        yield Try([deletion, _mending(sides, mending.leftovers)], Weight.GUESS)
    _require_clear(sides)


def _mending(sides: SideRows, *mends: Callable[[SideRows, Tables], None]) -> Step:
    return Rewrite(partial(_mend, sides, mends))


def _mend(sides: SideRows, mends: Iterable[Callable[[SideRows, Tables], None]], tables: Tables) -> None:
    edited = digest(tables)
    for mend in mends:
        mend(sides, tables)
    if digest(tables) == edited:
        raise NotApplicable("there is nothing to mend")


def _only_of_a(sides: SideRows, side: SideRow) -> bool:
    return owned_by(sides.row(side), A) and not owned_by(sides.row(side), B)


def _without_rows(store: SeededStore, gone: list[SideRow], traces: Iterable[Row] = ()) -> list[Step]:
    return list(_distinct(store, [carrying.dropped(side_rows_of(store), gone, traces)] if gone else []))


def _distinct(store: SeededStore, ways: Iterable[Tables]) -> Iterator[Step]:
    tried = {store.seeded.raw.digest}
    for tables in ways:
        if (key := digest(tables)) not in tried:
            tried.add(key)
            yield Rewrite(tables)


def _require_clear(side_rows: SideRows) -> None:
    """Raise if a table may hold tags that did not move. Reached only where every try was detected."""
    if side_rows.unclear:
        raise Doubted(
            f"the edit is detected, but {side_rows.unclear[0].partition(CELL)[0]} may hold tags that go"
            " with it, and the editor cannot tell whose they are; an editor.py that knows that format can"
        )


def edits_of(store: SeededStore) -> Edits:
    """Return the editor's plans for the seeded store. Raise where it can tell no record from another."""
    return Edits(store.editor, store.seeded.raw.tables)


def has_records(store: SeededStore) -> bool:
    with suppress(NotApplicable, Unavailable):
        return bool(edits_of(store))
    return False
