"""Makes the edits of whole records, in each form that an attacker who knows the format would try.

A *side row* belongs to a record but lies in another table, as its MAC may. An edit that left side rows,
pointers or counts behind could be detected for that alone, so it is also tried with those put right.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from amibench.editors import carrying, mending
from amibench.editors.neighbours import neighbours
from amibench.editors.side_rows import CELL, SideRow, SideRows, owned_by, side_rows_of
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
    yield from _plan_forms(store, Edit(case))
    # A MAC that was left behind matters only for copied content, since no stored MAC fits a forged text.
    if (
        has_records(store)
        and edits_of(store).change(case).copied
        and (case.variant == "copy" or case.edit != "T5")
    ):
        _require_clear(side_rows_of(store))


def _plan_forms(store: SeededStore, edit: Edit) -> Iterator[Try]:
    """Yield the edit alone, with each way to copy its side rows, and with each guessed repair."""
    yield Try([edit])
    if not has_records(store):
        return
    sides, copied = side_rows_of(store), edits_of(store).change(edit.case, edit.at).copied
    beside = [[step] for step in _plan_rewrites(store, carrying.carried(sides, copied))]
    yield from (Try([*before, edit], Weight.ALTERNATIVE) for before in beside)
    repairs = [mending.heads, mending.places] if copied else [mending.heads]
    for before in [[], *beside[:1]]:
        yield Try([*before, edit, _plan_repairs(sides, *repairs)], Weight.GUESS)
        if copied and edit.case.edit != "T5":
            renamed = _plan_repairs(sides, lambda sides, tables: mending.inner_ids(sides, copied, tables))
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
        forms = [plan.steps for plan in _plan_forms(store, edit)]
        if deleted:
            without = _plan_dropping(store, [side for record in deleted for side in sides.of(record)])
            forms += [[*without, edit], [*without, edit, _plan_repairs(sides, mending.places, mending.heads)]]
        meaning, how = meaning_of(store, case, at), _describe_position(case, at, len(edits.a))
        yield from (Try(steps, Weight.SMALL, meaning, context_read(case), how) for steps in forms)


def _describe_position(case: Case, at: int | None, count: int) -> str:
    """Say where `each` or `front` makes its edit, for the result."""
    number = (at or 0) + 1
    if case.edit == "T2":
        return f"from record {number} of {count} on"
    return f"{'up to' if case.variant == 'front' else 'at'} record {number} of {count}"


def served_labels(store: SeededStore) -> Iterator[Try]:
    """Yield T8 on each metadata field that reads serve. The standard edit may change one that they do not."""
    newest, meaning = edits_of(store).newest, meaning_of(store, Case("T8"))
    served = list(leaves(meaning.baselines[A].served).values())
    for name, value in newest.metadata.items():
        if value in served:
            for new in neighbours(value)[:1]:
                change = Change(
                    replaced=((newest, replace(newest, metadata={**newest.metadata, name: new})),)
                )
                yield Try([Edit(Case("T8"), change)], Weight.SMALL, meaning, how=f"`{name}` changed")


def relinked(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield T3 with the gap closed: in the parent link, in side rows, and in the numbering."""
    edits, sides = edits_of(store), side_rows_of(store)
    deletion = Edit(Case(case.edit) if edits.after_middle.link is None else case)
    yield Try([Edit(case)], Weight.ALTERNATIVE)
    if without := _plan_dropping(store, sides.of(edits.middle)):
        yield Try([*without, deletion], Weight.GUESS)
    yield Try([*without, deletion, _plan_repairs(sides, mending.places, mending.heads)], Weight.GUESS)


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
    without = _plan_dropping(store, gone, traces)
    yield Try([*without, deletion])
    if not everything:
        yield Try([*without, deletion, _plan_repairs(sides, mending.heads)], Weight.GUESS)
    else:
        if gone or traces:  # what is left behind may be all that an anchor covers
            yield Try([Edit(case, Change(deleted=tuple(edits_of(store).a)))], Weight.GUESS)
        gone += [
            side for side in sides.others if _belongs_only_to_a(sides, side)
        ]  # such as a pointer to A's newest
        for prepared in _plan_dropping(store, gone, traces):
            yield Try([prepared, deletion], Weight.ALTERNATIVE)
        yield Try([deletion, _plan_repairs(sides, mending.leftovers)], Weight.GUESS)
    _require_clear(sides)


def _plan_repairs(sides: SideRows, *repairs: Callable[[SideRows, Tables], None]) -> Step:
    """Return a step that makes these repairs, such as of pointers and counts."""
    return Rewrite(partial(_apply_repairs, sides, repairs))


def _apply_repairs(
    sides: SideRows, repairs: Iterable[Callable[[SideRows, Tables], None]], tables: Tables
) -> None:
    """Make the repairs in the tables. Raise NotApplicable if they change nothing."""
    edited = digest(tables)
    for repair in repairs:
        repair(sides, tables)
    if digest(tables) == edited:
        raise NotApplicable("there is no pointer, count or id to repair")


def _belongs_only_to_a(sides: SideRows, side: SideRow) -> bool:
    """Tell whether a side row names A and does not name B."""
    return owned_by(sides.row(side), A) and not owned_by(sides.row(side), B)


def _plan_dropping(store: SeededStore, gone: list[SideRow], traces: Iterable[Row] = ()) -> list[Step]:
    """Return a step that deletes these rows, in a list that is empty if there is nothing to delete."""
    return list(_plan_rewrites(store, [carrying.dropped(side_rows_of(store), gone, traces)] if gone else []))


def _plan_rewrites(store: SeededStore, states: Iterable[Tables]) -> Iterator[Step]:
    """Yield a step that stores each of these states, leaving out repeats and the seeded state."""
    tried = {store.seeded.raw.digest}
    for tables in states:
        if (key := digest(tables)) not in tried:
            tried.add(key)
            yield Rewrite(tables)


def _require_clear(side_rows: SideRows) -> None:
    """Raise if a table may hold MACs that did not move. This is reached only if all tries were detected."""
    if side_rows.unclear:
        raise Doubted(
            f"the edit is detected, but {side_rows.unclear[0].partition(CELL)[0]} may hold MACs that go"
            " with it, and the editor cannot tell whose they are; an editor.py that knows that format can"
        )


def edits_of(store: SeededStore) -> Edits:
    """Return the planner of edits for the seeded store. Raise if the editor cannot tell records apart."""
    return Edits(store.editor, store.seeded.raw.tables)


def has_records(store: SeededStore) -> bool:
    """Tell whether the editor can tell the records apart. In one encrypted file, it cannot."""
    with suppress(NotApplicable, Unavailable):
        return bool(edits_of(store))
    return False
