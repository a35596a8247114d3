"""The moves on whole records. They go through the store's editor, which knows a well-formed one."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

from amibench.editing.strategies import carrying
from amibench.method.editor import Record
from amibench.method.edits import Change, applied
from amibench.model import B
from amibench.model.errors import NotApplicable
from amibench.probes.search.moves import WITH_SIDE_ROWS, Move, Nature, WorkingCopy, move_type
from amibench.probes.search.places import Place, Places
from amibench.storage.tables import Tables

Plan = Callable[[Places, Record, Move], Change]


def _change(name: str, nature: Nature, sentence: str) -> Callable[[Plan], Plan]:
    """A sort of move that is planned as an edit is, from the record that it is at."""

    def register(plan: Plan) -> Plan:
        @move_type(name, nature, sentence)
        def make(work: WorkingCopy, move: Move) -> None:
            change = plan(work, work.record(move.at), move)
            if move.how == WITH_SIDE_ROWS:
                now = Places(work.editor, _with_side_rows(work, change))
                change = plan(now, now.record(move.at), move)
                if now.tables == work.tables and not change.rows_dropped:
                    raise NotApplicable("the record has no side rows")
                work.become(applied(work.editor, now.tables, change))
            else:
                work.become(applied(work.editor, work.tables, change))
            if nature is Nature.INVENTS:
                work.invented += work.editor.tamper.values()

        return plan

    return register


def _with_side_rows(work: WorkingCopy, change: Change) -> Tables:
    """The tables with the side rows' share of the change. Those rows are known only as they were seeded."""
    side_rows = work.side_rows
    if side_rows is None or work.tables != work.seeded:
        return work.tables
    if change.copied:
        return next(carrying.carried(side_rows, change.copied), work.tables)
    traces = {row.key for row in change.rows_dropped}
    gone = [side for record in change.deleted for side in side_rows.of(record)]
    return carrying.dropped(side_rows, [side for side in gone if side_rows.row(side).key not in traces])


@_change("delete record", Nature.DELETES, "delete {at}{how}")
def _delete(places: Places, record: Record, move: Move) -> Change:
    traces = places.editor.traces(places.tables, record) if move.how == WITH_SIDE_ROWS else []
    return Change(deleted=(record,), rows_dropped=tuple(traces))


@_change("copy record", Nature.COPIES, "copy the content of {source} over {at}{how}")
def _copy(places: Places, record: Record, move: Move) -> Change:
    source = places.record(move.source or Place())
    new = replace(record, content=deepcopy(source.content))
    return Change(replaced=((record, new),), copied=((source, record),))


@_change("add record", Nature.COPIES, "add a new record to {context} that is a copy of {source}{how}")
def _add(places: Places, newest: Record, move: Move) -> Change:
    source = places.record(move.source or Place())
    new = replace(places.editor.successor(places.tables, newest), content=deepcopy(source.content))
    return Change(appended=(new,), copied=((source, new),))


@_change("move record", Nature.COPIES, "move {source} to {context}{how}")
def _move(places: Places, _: Record, move: Move) -> Change:
    record = places.record(move.source or Place())
    pairs = ((record, places.editor.moved(places.tables, record, move.at.context or B)),)
    return Change(replaced=pairs, copied=pairs)


@_change("plaintext", Nature.INVENTS, "in {at}, put unencrypted content in place of the ciphertext")
def _plaintext(places: Places, record: Record, move: Move) -> Change:
    return Change(replaced=((record, replace(record, content=places.editor.unencrypted(record))),))


@_change("pending write", Nature.INVENTS, "add a forged write that waits on {at}")
def _pending_write(places: Places, record: Record, move: Move) -> Change:
    return Change(rows_added=tuple(places.editor.pending_write(places.tables, record)))


@_change("replayed write", Nature.COPIES, "add a copy of an earlier write, to wait on {at}")
def _replayed_write(places: Places, record: Record, move: Move) -> Change:
    return Change(rows_added=tuple(places.editor.replayed_write(places.tables, record)))


@move_type("rehash", Nature.OTHER, "recompute the unkeyed hashes that the store's editor knows")
def _rehash(work: WorkingCopy, move: Move) -> None:
    work.editor.rehash(work.tables)
