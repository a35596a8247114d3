"""The moves that know nothing of a store: on its cells, rows, tables and files."""

from copy import deepcopy

from amibench.probes.coverage.parts import REMOVED, leaves
from amibench.probes.search import values
from amibench.probes.search.layout import Layout, Spot
from amibench.probes.search.moves import SORTS, Hand, Move, Nature, Sort, sort
from amibench.storage.encodings import replaced
from amibench.storage.tables import difference, remove

# The library's write is a step of the engine's, and is not made on the tables.
SORTS["write"] = Sort(Nature.OTHER, "let the library write one record to {context}", lambda hand, move: None)


@sort("marker", Nature.INVENTS, "in {at}, change {marker} in `{column}`")
def _marker(hand: Hand, move: Move) -> None:
    cells = hand.row(move.at).cells
    cells[str(move.column)] = replaced(cells[str(move.column)], hand.editor.tamper)
    hand.invented += hand.editor.tamper.values()


@sort("change", Nature.INVENTS, "in {at}, {how} `{field}`")
def _change(hand: Hand, move: Move) -> None:
    hand.invented.append(hand.put(move, lambda value: values.changes(value)[move.how]))


@sort("bit", Nature.INVENTS, "in {at}, flip a bit in {byte} of `{field}`")
def _bit(hand: Hand, move: Move) -> None:
    hand.put(move, lambda value: values.with_bit_flipped(value, move.how))


@sort("remove", Nature.OTHER, "in {at}, remove `{field}`")
def _remove(hand: Hand, move: Move) -> None:
    hand.put(move, lambda value: REMOVED)


@sort("clear cell", Nature.OTHER, "in {at}, {how} `{column}`")
@sort("clear column", Nature.OTHER, "{how} `{column}` in every row of {at}")
def _clear(hand: Hand, move: Move) -> None:
    for _, cells in [hand.row(move.at)] if move.at.row else hand.all_rows(str(move.at.table)):
        if (column := str(move.column)) in cells:
            cells[column] = None if move.how == "null" else values.blank(cells[column])


@sort("copy cell", Nature.COPIES, "copy `{column}` from {source} to {at}")
def _copy_cell(hand: Hand, move: Move) -> None:
    source = hand.row(move.source or Spot())
    hand.row(move.at).cells[str(move.column)] = deepcopy(source.cells[str(move.column)])


@sort("copy row", Nature.COPIES, "copy {source} over {at}, but for its ids and its owner")
def _copy_row(hand: Hand, move: Move) -> None:
    source = hand.row(move.source or Spot()).cells
    content = {column: cell for column, cell in source.items() if not hand.identifies(cell)}
    hand.row(move.at).cells.update(deepcopy(content))


@sort("add row", Nature.COPIES, "add a copy of {at} at the end, numbered as the next")
def _add_row(hand: Hand, move: Move) -> None:
    table, cells = hand.row(move.at)
    copy = deepcopy(cells)
    for column in cells:
        numbers = [row.get(column) for row in hand.view[table]]
        if all(type(number) is int for number in numbers) and len(set(numbers)) == len(numbers):
            copy[column] = max(row[column] for row in hand.view[table]) + 1
    hand.view[table].append(copy)


@sort("delete row", Nature.DELETES, "delete {at}")
def _delete_row(hand: Hand, move: Move) -> None:
    remove(hand.view, hand.row(move.at))


@sort("delete context", Nature.DELETES, "delete every row that is {context}'s")
def _delete_context(hand: Hand, move: Move) -> None:
    rows = [
        row for name in hand.families for at, row in hand.rows(name).items() if at.context == move.at.context
    ]
    for row in rows:
        remove(hand.view, row)


@sort("empty", Nature.DELETES, "empty {at}")
def _empty(hand: Hand, move: Move) -> None:
    for name in hand.names(move.at):
        hand.view[name].clear()


@sort("delete file", Nature.DELETES, "delete the file `{table}`")
def _delete_file(hand: Hand, move: Move) -> None:
    for name in hand.files[str(move.at.table)]:
        del hand.tables[name]


@sort("put back", Nature.COPIES, "put back {at} as it was when seeded")
def _put_back(hand: Hand, move: Move) -> None:
    earlier = Layout(hand.editor, deepcopy(hand.seeded))
    for name in hand.names(move.at):
        del hand.view[name]
    hand.view.update({name: earlier.view[name] for name in earlier.names(move.at)})


@sort("recompute", Nature.OTHER, "recompute the {how} in `{column}` of {at}")
def _recompute(hand: Hand, move: Move) -> None:
    old, column = Layout(hand.editor, hand.start), str(move.column)
    for before, after in ((old.tables, hand.tables), (old.view, hand.view)):
        for gone, new in zip(*difference(before, after), strict=False):
            for was, now in zip(old.texts(gone), hand.texts(new), strict=False):
                digests = [values.spellings(move.how, text) for text in (was, now) if was != now]
                for row in hand.all_rows(str(move.at.table)) if digests else ():
                    for leaf in leaves(hand.editor, row, column) if column in row.cells else ():
                        row.cells[column] = leaf.put(row.cells[column], values.respell(leaf.value, *digests))
