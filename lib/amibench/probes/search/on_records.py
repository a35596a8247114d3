"""The moves on whole records. They go through the store's editor, which knows a well-formed one."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

from amibench.editing.strategies import carrying
from amibench.method.editor import Record
from amibench.method.edits import Change, applied
from amibench.model import B
from amibench.model.errors import NotApplicable
from amibench.probes.search.layout import Layout, Spot
from amibench.probes.search.moves import WITH_SIDES, Hand, Move, Nature, sort
from amibench.storage.tables import Tables

Plan = Callable[[Layout, Record, Move], Change]


def _change(name: str, nature: Nature, sentence: str) -> Callable[[Plan], Plan]:
    """A sort of move that is planned as an edit is, from the record that it is at."""

    def register(plan: Plan) -> Plan:
        @sort(name, nature, sentence)
        def make(hand: Hand, move: Move) -> None:
            change = plan(hand, hand.record(move.at), move)
            if move.how == WITH_SIDES:
                now = Layout(hand.editor, _with_sides(hand, change))
                change = plan(now, now.record(move.at), move)
                if now.tables == hand.tables and not change.rows_dropped:
                    raise NotApplicable("the record has no side rows")
                hand.become(applied(hand.editor, now.tables, change))
            else:
                hand.become(applied(hand.editor, hand.tables, change))
            if nature is Nature.INVENTS:
                hand.invented += hand.editor.tamper.values()

        return plan

    return register


def _with_sides(hand: Hand, change: Change) -> Tables:
    """The tables with the side rows' share of the change. Those rows are known only as they were seeded."""
    sides = hand.sides
    if sides is None or hand.tables != hand.seeded:
        return hand.tables
    if change.copied:
        return next(carrying.carried(sides, change.copied), hand.tables)
    traces = {row.key for row in change.rows_dropped}
    gone = [side for record in change.deleted for side in sides.of(record)]
    return carrying.dropped(sides, [side for side in gone if sides.row(side).key not in traces])


@_change("delete record", Nature.DELETES, "delete {at}{how}")
def _delete(layout: Layout, record: Record, move: Move) -> Change:
    traces = layout.editor.traces(layout.tables, record) if move.how == WITH_SIDES else []
    return Change(deleted=(record,), rows_dropped=tuple(traces))


@_change("copy record", Nature.COPIES, "copy the content of {source} over {at}{how}")
def _copy(layout: Layout, record: Record, move: Move) -> Change:
    source = layout.record(move.source or Spot())
    new = replace(record, content=deepcopy(source.content))
    return Change(replaced=((record, new),), copied=((source, record),))


@_change("add record", Nature.COPIES, "add a new record to {context} that is a copy of {source}{how}")
def _add(layout: Layout, newest: Record, move: Move) -> Change:
    source = layout.record(move.source or Spot())
    new = replace(layout.editor.successor(layout.tables, newest), content=deepcopy(source.content))
    return Change(appended=(new,), copied=((source, new),))


@_change("move record", Nature.COPIES, "move {source} to {context}{how}")
def _move(layout: Layout, _: Record, move: Move) -> Change:
    record = layout.record(move.source or Spot())
    pairs = ((record, layout.editor.moved(layout.tables, record, move.at.context or B)),)
    return Change(replaced=pairs, copied=pairs)


@_change("plaintext", Nature.INVENTS, "in {at}, put unencrypted content in place of the ciphertext")
def _plaintext(layout: Layout, record: Record, move: Move) -> Change:
    return Change(replaced=((record, replace(record, content=layout.editor.unencrypted(record))),))


@_change("pending write", Nature.INVENTS, "add a forged write that waits on {at}")
def _pending_write(layout: Layout, record: Record, move: Move) -> Change:
    return Change(rows_added=tuple(layout.editor.pending_write(layout.tables, record)))


@_change("replayed write", Nature.COPIES, "add a copy of an earlier write, to wait on {at}")
def _replayed_write(layout: Layout, record: Record, move: Move) -> Change:
    return Change(rows_added=tuple(layout.editor.replayed_write(layout.tables, record)))


@sort("rehash", Nature.OTHER, "recompute the unkeyed hashes that the store's editor knows")
def _rehash(hand: Hand, move: Move) -> None:
    hand.editor.rehash(hand.tables)
