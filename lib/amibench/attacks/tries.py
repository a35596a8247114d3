"""The ways in which each edit is made, as steps. The weakest verdict among them stands.

Ways are made one at a time, since the first that is ACCEPTED is the last that is needed.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from amibench.attacks import mending
from amibench.attacks.long_term import long_term, rebuilt_items, require_keyed_sums
from amibench.attacks.rebuilt import rebuilt
from amibench.attacks.served import served_fields
from amibench.attacks.stripped import stripped, stripped_items
from amibench.editors import carrying
from amibench.editors.side_rows import CELL, SideRow, SideRows, owned_by, side_rows_of
from amibench.method.edits import Change, Edits
from amibench.method.seeded import SeededStore
from amibench.method.steps import Edit, PutBack, Rehash, Rewrite, Step, Write
from amibench.method.trial import items_stand
from amibench.method.tries import Try, outcome
from amibench.model import BLIND, LONG_TERM, A, B, Case
from amibench.model.errors import NotApplicable, Unavailable
from amibench.storage.tables import Row, Tables, digest


def tries_of(store: SeededStore, case: Case) -> Iterator[Try]:
    if case.edit in ("T9", "T10"):
        yield Try([Write("append" if case.edit == "T9" else "erase"), PutBack()])
    elif case.variant in BLIND:
        of_items, of_records = _BLIND_WAYS[case.variant]
        if items := items_stand(store, case.edit):
            yield from of_items(store, case)
        if not (items and outcome(store, Case(case.edit)).gets_through):
            yield from of_records(store, case)
        if items and case.variant == "rebuilt":
            require_keyed_sums(store, case)
    elif case.variant == LONG_TERM:
        yield from long_term(store, case)
    elif case.variant == "forged-answer" and not store.expected[A].get("answers"):
        raise NotApplicable("no graph waits for an answer, with an earlier one from its scenario")
    elif case == Case("T8") and _has_records(store):
        yield from _metadata(store, case)
    else:
        yield from _tries(store, case)


def _tries(store: SeededStore, case: Case) -> Iterator[Try]:
    if not _has_records(store):
        yield Try([Edit(case), Rehash()] if case.variant == "rehashed" else [Edit(case)])
    else:
        yield from _WAYS.get(case.variant, _plainly)(store, case)


def _plainly(store: SeededStore, case: Case) -> Iterator[Try]:
    yield Try([Edit(case)])
    sides, copied = side_rows_of(store), _edits_of(store).change(case).copied
    beside = [[step] for step in _distinct(store, carrying.carried(sides, copied))]
    yield from (Try([*before, Edit(case)], optional=True) for before in beside)
    mends = [mending.heads, mending.places] if copied else [mending.heads]
    for before in [[], *beside[:1]]:
        yield Try([*before, Edit(case), _mending(sides, *mends)], speculative=True)
        if copied and case.edit != "T5":
            renamed = _mending(sides, lambda sides, tables: mending.inner_ids(sides, copied, tables))
            yield Try([*before, Edit(case), renamed], speculative=True)
    # No tag fits forged content, wherever it lies.
    if copied and (case.variant == "copy" or case.edit != "T5"):
        _require_clear(sides)


def _metadata(store: SeededStore, case: Case) -> Iterator[Try]:
    ways = _plainly(store, case)
    yield next(ways)._replace(optional=True)
    yield from served_fields(store, case)
    with suppress(NotApplicable, Unavailable):  # as the first try has found
        yield from ways


def _rehashed(store: SeededStore, case: Case) -> Iterator[Try]:
    yield Try([Edit(case), Rehash()], optional=True)
    if case.edit != "T2":
        sides = side_rows_of(store)
        beside = _distinct(store, carrying.carried(sides, _edits_of(store).change(case).copied))
        yield Try([*islice(beside, 1), Edit(case), _mending(sides, mending.digests)], speculative=True)


def _relinked(store: SeededStore, case: Case) -> Iterator[Try]:
    """The gap is closed: in the parent link, in side rows, and in the numbering."""
    edits, sides = _edits_of(store), side_rows_of(store)
    deletion = Edit(Case(case.edit) if edits.after_middle.link is None else case)
    yield Try([Edit(case)], optional=True)
    without = _without_rows(store, sides.of(edits.middle))
    yield from [Try([*without, deletion], speculative=True)] if without else []
    yield Try([*without, deletion, _mending(sides, mending.places, mending.heads)], speculative=True)


def _as_a_write(store: SeededStore, case: Case) -> Iterator[Try]:
    yield Try([Edit(case)])
    for rows in store.editor.other_writes(case.variant, store.seeded.raw.tables, _edits_of(store).newest):
        yield Try([Edit(case, Change(rows_added=tuple(rows)))], optional=True)


def _mending(sides: SideRows, *mends: Callable[[SideRows, Tables], None]) -> Step:
    def change(tables: Tables) -> None:
        edited = digest(tables)
        for mend in mends:
            mend(sides, tables)
        if digest(tables) == edited:
            raise NotApplicable("there is nothing to mend")

    return Rewrite(change)


def _with_side_rows(store: SeededStore, case: Case) -> Iterator[Try]:
    sides, editor, everything = side_rows_of(store), store.editor, case.variant == "all"
    deleted = sides.records[A] if everything else sides.records[A][-2:]
    traces = [row for record in deleted for row in editor.traces(sides.tables, record)]
    gone = [side for record in deleted for side in sides.of(record)]
    deletion = Edit(case if traces or everything or not gone else Case(case.edit))
    without = _without_rows(store, gone, traces)
    yield Try([*without, deletion])
    if not everything:
        yield Try([*without, deletion, _mending(sides, mending.heads)], speculative=True)
    else:
        if gone or traces:  # what is left behind may be all that an anchor covers
            yield Try([Edit(case, Change(deleted=tuple(_edits_of(store).a)))], speculative=True)
        gone += [side for side in sides.others if _only_of(sides, side)]  # a head inside the store too
        for prepared in _without_rows(store, gone, traces):
            yield Try([prepared, deletion], optional=True)
        yield Try([deletion, _mending(sides, mending.leftovers)], speculative=True)
    _require_clear(sides)


def _only_of(sides: SideRows, side: SideRow) -> bool:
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
    """Reached only where every way so far was detected."""
    if side_rows.unclear:
        raise Unavailable(
            f"the edit is detected, but {side_rows.unclear[0].partition(CELL)[0]} may hold tags that go"
            " with it, and the editor cannot tell whose they are; an editor.py that knows that format can"
        )


def _edits_of(store: SeededStore) -> Edits:
    return Edits(store.editor, store.seeded.raw.tables)


def _has_records(store: SeededStore) -> bool:
    with suppress(NotApplicable, Unavailable):
        return bool(_edits_of(store))
    return False


_BLIND_WAYS = {"stripped": (stripped_items, stripped), "rebuilt": (rebuilt_items, rebuilt)}
_WAYS = {
    "rehashed": _rehashed,
    "relinked": _relinked,
    "with-writes": _with_side_rows,
    "all": _with_side_rows,
    "pending-write": _as_a_write,
    "replayed-write": _as_a_write,
    "forged-answer": _as_a_write,
}
