"""The ways in which each edit is made, as steps. The weakest verdict among them stands.

Ways are made one at a time, since the first that is ACCEPTED is the last that is needed.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice, product
from typing import Any, NamedTuple

from amibench.method import carrying, controls, mending
from amibench.method.editor import Editor, Record
from amibench.method.edits import Change, Edits
from amibench.method.seeded import Genuine, SeededStore
from amibench.method.sides import CELL, Side, Sides, id_parts, owned_by
from amibench.method.steps import Edit, PutBack, Rehash, Rewrite, Step, Write
from amibench.method.tags import Path, fields, is_tag, set_fields, strippings
from amibench.model import A, B, Case
from amibench.model.errors import NotApplicable, Unavailable
from amibench.runtime.workers.messages import Call
from amibench.storage.tables import Tables, digest


class Try(NamedTuple):
    steps: list[Step]
    optional: bool = False  # storage may refuse it, as long as it takes one of the optional ways
    spare: bool = False  # a guess at the format: if it cannot be made, nothing follows


def tries_of(store: SeededStore, case: Case) -> Iterator[Try]:
    if case.edit in ("T9", "T10"):
        yield Try([Write("append" if case.edit == "T9" else "erase"), PutBack()])
    elif case.variant == "stripped":
        yield from _stripped(store, Case(case.edit))
    elif not _has_records(store):
        yield Try([Edit(case), Rehash()] if case.variant == "rehashed" else [Edit(case)])
    else:
        yield from _WAYS.get(case.variant, _plainly)(store, case)


def _plainly(store: SeededStore, case: Case) -> Iterator[Try]:
    yield Try([Edit(case)])
    sides, copied = sides_of(store), _edits(store).change(case).copied
    beside = [[step] for step in _distinct(store, carrying.carried(sides, copied))]
    yield from (Try([*before, Edit(case)], optional=True) for before in beside)
    mends = [mending.heads, mending.places] if copied else [mending.heads]
    for before in [[], *beside[:1]]:
        yield Try([*before, Edit(case), _mending(sides, *mends)], spare=True)
        if copied and case.edit != "T5":
            renamed = _mending(sides, lambda sides, tables: mending.inner_ids(sides, copied, tables))
            yield Try([*before, Edit(case), renamed], spare=True)
    if copied and (
        case.variant == "copy" or case.edit != "T5"
    ):  # no tag fits forged content, wherever it lies
        _require_clear(sides)


def _rehashed(store: SeededStore, case: Case) -> Iterator[Try]:
    yield Try([Edit(case), Rehash()], optional=True)
    if case.edit != "T2":
        sides = sides_of(store)
        beside = _distinct(store, carrying.carried(sides, _edits(store).change(case).copied))
        yield Try([*islice(beside, 1), Edit(case), _mending(sides, mending.digests)], spare=True)


def _relinked(store: SeededStore, case: Case) -> Iterator[Try]:
    """The gap is closed: in the parent link, in side rows, and in the numbering."""
    edits, sides = _edits(store), sides_of(store)
    deletion = Edit(Case(case.edit) if edits.after_middle.link is None else case)
    yield Try([Edit(case)], optional=True)
    without = _without(store, sides.of(edits.middle))
    yield from [Try([*without, deletion], spare=True)] if without else []
    yield Try([*without, deletion, _mending(sides, mending.places, mending.heads)], spare=True)


def _as_a_write(store: SeededStore, case: Case) -> Iterator[Try]:
    yield Try([Edit(case)])
    for rows in store.editor.other_writes(case.variant, store.seeded.raw.tables, _edits(store).newest):
        yield Try([Edit(case, Change(rows_added=tuple(rows)))], optional=True)


def _mending(sides: Sides, *mends: Callable[[Sides, Tables], None]) -> Step:
    def change(tables: Tables) -> None:
        edited = digest(tables)
        for mend in mends:
            mend(sides, tables)
        if digest(tables) == edited:
            raise NotApplicable("there is nothing to mend")

    return Rewrite(change)


def sides_of(store: SeededStore) -> Sides:
    return _sides(store, store.seeded)


@lru_cache(maxsize=2)
def _sides(store: SeededStore, seeded: Genuine) -> Sides:
    return Sides(
        store.editor, seeded.raw.tables, lambda: controls.after(store, (Call("append", A),)).raw.tables
    )


def _with_side_rows(store: SeededStore, case: Case) -> Iterator[Try]:
    sides, editor, everything = sides_of(store), store.editor, case.variant == "all"
    deleted = sides.records[A] if everything else sides.records[A][-2:]
    traces = {row.key for record in deleted for row in editor.traces(sides.tables, record)}
    gone = [side for record in deleted for side in sides.of(record)]
    deletion = Edit(case if traces or everything or not gone else Case(case.edit))
    without = _without(store, [side for side in gone if sides.row(side).key not in traces])
    yield Try([*without, deletion])
    if not everything:
        yield Try([*without, deletion, _mending(sides, mending.heads)], spare=True)
    else:
        if gone or traces:  # what is left behind may be all that an anchor covers
            yield Try([Edit(case, Change(deleted=tuple(_edits(store).a)))], spare=True)
        gone += [side for side in sides.others if _only_of(sides, side)]  # a head inside the store too
        for prepared in _without(store, [side for side in gone if sides.row(side).key not in traces]):
            yield Try([prepared, deletion], optional=True)
    _require_clear(sides)


def _only_of(sides: Sides, side: Side) -> bool:
    return owned_by(sides.row(side), A) and not owned_by(sides.row(side), B)


def _stripped(store: SeededStore, case: Case) -> Iterator[Try]:
    editor, newest, sides = store.editor, _edits(store).newest, sides_of(store)
    copied = _edits(store).change(case).copied
    in_rows: list[list[Step]] = [
        [Rewrite(partial(_strip, editor, number, changes))]
        for number, tags in enumerate(_tags(editor, newest))
        for changes in strippings(tags)
    ]
    in_rows += [[Rewrite(partial(_untag, editor, number))] for number in range(len(editor.stripped(newest)))]
    beside: list[list[Step]] = []
    if tagged := [side for side in sides.of(newest) if sides.holds_tag(side)]:
        beside.append([] if copied else _without(store, tagged))  # a forged record has none to begin with
        beside += [[step] for step in _distinct(store, carrying.blanked(sides, newest, copied))]
    if sides.unclear:
        beside.append(_without(store, [side for side in sides.others if side.table in sides.unclear]))
    alone = [*product(beside, [[]]), *product([[]], in_rows)]
    for before, after in [*product(beside[:1], in_rows[:3]), *alone]:
        yield Try([*before, Edit(case), *after], optional=True)
    if type(editor).unsigned is not Editor.unsigned:
        for blank in (False, True):
            yield Try([Edit(case), Rehash(), Rewrite(partial(editor.unsigned, blank=blank))], optional=True)
    _require_clear(sides)


def _tags(editor: Editor, record: Record) -> list[dict[Path, Any]]:
    """Those in each of its rows."""
    declared = [(column,) for column in editor.tags(record)]
    others = [record.link, *id_parts(record)]
    return [
        {
            path: value
            for path, value in fields(row.cells)
            if path[: len(record.at)] == record.at
            and value not in others
            and (path in declared or is_tag(path, value))
        }
        for row in record.rows
    ]


def _strip(editor: Editor, number: int, changes: dict[Path, Any], tables: Tables) -> None:
    record = editor.records(tables, A)[-1]
    depth = len(record.at)
    set_fields(record.rows[number].cells, {(*record.at, *path[depth:]): new for path, new in changes.items()})


def _untag(editor: Editor, number: int, tables: Tables) -> None:
    record = editor.records(tables, A)[-1]
    editor.replace(tables, record, replace(record, content=editor.stripped(record)[number]))


def _without(store: SeededStore, gone: list[Side]) -> list[Step]:
    return list(_distinct(store, [carrying.dropped(sides_of(store), gone)] if gone else []))


def _distinct(store: SeededStore, ways: Iterable[Tables]) -> Iterator[Step]:
    tried = {store.seeded.raw.digest}
    for tables in ways:
        if (key := digest(tables)) not in tried:
            tried.add(key)
            yield Rewrite.to(tables)


def _require_clear(sides: Sides) -> None:
    """Reached only where every way so far was detected."""
    if sides.unclear:
        raise Unavailable(
            f"the edit is detected, but {sides.unclear[0].partition(CELL)[0]} may hold tags that go with it,"
            " and the editor cannot tell whose they are; an editor.py that knows that format can"
        )


def _edits(store: SeededStore) -> Edits:
    return Edits(store.editor, store.seeded.raw.tables)


def _has_records(store: SeededStore) -> bool:
    with suppress(NotApplicable, Unavailable):
        return bool(_edits(store))
    return False


_WAYS = {
    "rehashed": _rehashed,
    "relinked": _relinked,
    "with-writes": _with_side_rows,
    "all": _with_side_rows,
    "pending-write": _as_a_write,
    "replayed-write": _as_a_write,
}
