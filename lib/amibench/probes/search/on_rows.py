"""The moves that know nothing of a store: on its cells, rows, tables and files."""

from copy import deepcopy

from amibench.editing.cells import Cell
from amibench.editing.digests import renewed
from amibench.editing.tree import REMOVED
from amibench.probes.search import values
from amibench.probes.search.moves import MOVE_TYPES, Move, MoveType, Nature, WorkingCopy, move_type
from amibench.probes.search.places import Place, Places
from amibench.storage.encodings import replaced
from amibench.storage.tables import difference, remove

# The library's write is a step of the engine's, and is not made on the tables.
MOVE_TYPES["write"] = MoveType(
    Nature.OTHER, "let the library write one record to {context}", lambda work, move: None
)


@move_type("marker", Nature.INVENTS, "in {at}, change {marker} in `{column}`")
def _marker(work: WorkingCopy, move: Move) -> None:
    cells = work.row(move.at).cells
    cells[str(move.column)] = replaced(cells[str(move.column)], work.editor.tamper)
    work.invented += work.editor.tamper.values()


@move_type("change", Nature.INVENTS, "in {at}, {how} `{field}`")
def _change(work: WorkingCopy, move: Move) -> None:
    work.invented.append(work.put(move, lambda value: values.changes(value)[move.how]))


@move_type("bit", Nature.INVENTS, "in {at}, flip a bit in {byte} of `{field}`")
def _bit(work: WorkingCopy, move: Move) -> None:
    work.put(move, lambda value: values.with_bit_flipped(value, move.how))


@move_type("remove", Nature.OTHER, "in {at}, remove `{field}`")
def _remove(work: WorkingCopy, move: Move) -> None:
    work.put(move, lambda value: REMOVED)


@move_type("clear cell", Nature.OTHER, "in {at}, {how} `{column}`")
@move_type("clear column", Nature.OTHER, "{how} `{column}` in every row of {at}")
def _clear(work: WorkingCopy, move: Move) -> None:
    for _, cells in [work.row(move.at)] if move.at.row else work.all_rows(str(move.at.table)):
        if (column := str(move.column)) in cells:
            cells[column] = None if move.how == "null" else values.blank(cells[column])


@move_type("copy cell", Nature.COPIES, "copy `{column}` from {source} to {at}")
def _copy_cell(work: WorkingCopy, move: Move) -> None:
    source = work.row(move.source or Place())
    work.row(move.at).cells[str(move.column)] = deepcopy(source.cells[str(move.column)])


@move_type("copy row", Nature.COPIES, "copy {source} over {at}, but for its ids and its owner")
def _copy_row(work: WorkingCopy, move: Move) -> None:
    source = work.row(move.source or Place()).cells
    content = {column: cell for column, cell in source.items() if not work.identifies(cell)}
    work.row(move.at).cells.update(deepcopy(content))


@move_type("add row", Nature.COPIES, "add a copy of {at} at the end, numbered as the next")
def _add_row(work: WorkingCopy, move: Move) -> None:
    table, cells = work.row(move.at)
    copy = deepcopy(cells)
    for column in cells:
        numbers = [row.get(column) for row in work.view[table]]
        if all(type(number) is int for number in numbers) and len(set(numbers)) == len(numbers):
            copy[column] = max(row[column] for row in work.view[table]) + 1
    work.view[table].append(copy)


@move_type("delete row", Nature.DELETES, "delete {at}")
def _delete_row(work: WorkingCopy, move: Move) -> None:
    remove(work.view, work.row(move.at))


@move_type("delete context", Nature.DELETES, "delete every row that is {context}'s")
def _delete_context(work: WorkingCopy, move: Move) -> None:
    rows = [
        row for name in work.families for at, row in work.rows(name).items() if at.context == move.at.context
    ]
    for row in rows:
        remove(work.view, row)


@move_type("empty", Nature.DELETES, "empty {at}")
def _empty(work: WorkingCopy, move: Move) -> None:
    for name in work.names(move.at):
        work.view[name].clear()


@move_type("delete file", Nature.DELETES, "delete the file `{table}`")
def _delete_file(work: WorkingCopy, move: Move) -> None:
    for name in work.files[str(move.at.table)]:
        del work.tables[name]


@move_type("put back", Nature.COPIES, "put back {at} as it was when seeded")
def _put_back(work: WorkingCopy, move: Move) -> None:
    earlier = Places(work.editor, deepcopy(work.seeded))
    for name in work.names(move.at):
        del work.view[name]
    work.view.update({name: earlier.view[name] for name in earlier.names(move.at)})


@move_type("recompute", Nature.OTHER, "recompute the {how} in `{column}` of {at}")
def _recompute(work: WorkingCopy, move: Move) -> None:
    old, column = Places(work.editor, work.start), str(move.column)
    for before, after in ((old.tables, work.tables), (old.view, work.view)):
        for gone, new in zip(*difference(before, after), strict=False):
            for was, now in zip(old.texts(gone), work.texts(new), strict=False):
                for row in work.all_rows(str(move.at.table)) if was != now else ():
                    for path, value in Cell(work.editor, row, column).leaves() if column in row.cells else ():
                        if (digest := renewed(value, move.how, was, now)) is not value:
                            row.cells[column] = Cell(work.editor, row, column).holding(path, digest)
