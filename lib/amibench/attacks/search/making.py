"""What each sort of move does to the raw tables."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from amibench.attacks import removals
from amibench.attacks.fields import changes
from amibench.attacks.search import values
from amibench.attacks.search.moves import ON_RECORDS, WITH_SIDE_ROWS, Move, Nature
from amibench.attacks.search.places import NamedTables
from amibench.editors import carrying
from amibench.editors.cells import Cell
from amibench.editors.side_rows import SideRows
from amibench.editors.tree import REMOVED
from amibench.method.edits import Change, applied
from amibench.method.seeded import SeededStore
from amibench.model import B
from amibench.model.errors import NotApplicable
from amibench.storage.encodings import replaced
from amibench.storage.formats import closed
from amibench.storage.tables import Tables, remove


@dataclass
class WorkingCopy(NamedTables):
    """A copy of the tables to make one move on. The move `write` is the library's, and is not made here."""

    start: Tables  # what storage holds: the tables before this move, and any that are made with it
    store: SeededStore
    side_rows: SideRows | None
    invented: list[Any]  # the values that the moves made up

    def after(self, move: Move) -> Tables:
        """Make the move, and return the tables that result."""
        if move.sort == "marker" or (move.sort in ON_RECORDS and move.nature is Nature.INVENTS):
            self.invented += self.editor.tamper.values()
        if move.sort in ON_RECORDS:
            return self._change_record(move)
        if move.sort == "strip":
            return removals.StoreTree(self.store, self.tables).without(move.how)
        if move.at.row:
            self._change_row(move)
        else:
            self._change_tables(move)
        # `view` is cached on first use. Only then can the move have changed it, and must it be encoded again.
        return closed(self.view, self.tables) if "view" in vars(self) else self.tables

    def _change_record(self, move: Move) -> Tables:
        """Make a move on a whole record. Its side rows are known only while the tables are as seeded."""
        change, tables, sides = _plan_change(self, move), self.tables, self.side_rows
        if move.how == WITH_SIDE_ROWS and sides and tables == sides.tables:
            gone = [side for record in change.deleted for side in sides.of(record)]
            dropped = carrying.dropped(sides, gone, change.rows_dropped)
            tables = next(carrying.carried(sides, change.copied), dropped)
            change = _plan_change(NamedTables(self.editor, tables), move)
        if move.how == WITH_SIDE_ROWS and tables == self.tables and not change.rows_dropped:
            raise NotApplicable("the record has no side rows")
        return applied(self.editor, tables, change)

    def _change_row(self, move: Move) -> None:
        """Make a move on one row, in place."""
        row, column = self.row(move.at), str(move.column)
        cells, source = row.cells, deepcopy(self.row(move.source).cells) if move.source else {}
        match move.sort:
            case "marker":
                cells[column] = replaced(cells[column], self.editor.tamper)
            case "change":
                self.invented.append(self._put(move, lambda value: changes(value)[move.how]))
            case "bit":
                self._put(move, lambda value: values.with_bit_flipped(value, move.how))
            case "remove":
                self._put(move, lambda value: REMOVED)
            case "clear cell":
                cells[column] = values.cleared(cells[column], move.how)
            case "copy cell":
                cells[column] = source[column]
            case "copy row":
                cells.update({name: cell for name, cell in source.items() if not self.identifies(cell)})
            case "add row":
                columns: Any = {name: [other.get(name) for other in self.view[row.table]] for name in cells}
                numbers = {name: max(held) + 1 for name, held in columns.items() if _numbers_rows(held)}
                self.view[row.table].append(deepcopy(cells) | numbers)
            case "delete row":
                remove(self.view, row)

    def _change_tables(self, move: Move) -> None:
        """Make a move on whole tables, files or contexts, in place."""
        table, column = str(move.at.table), str(move.column)
        match move.sort:
            case "rehash":
                self.editor.rehash(self.tables)
            case "clear column":
                for cells in (row.cells for row in self.all_rows(table) if column in row.cells):
                    cells[column] = values.cleared(cells[column], move.how)
            case "delete context":
                rows = [pair for family in self.families for pair in self.rows(family).items()]
                for row in (row for at, row in rows if at.context == move.at.context):
                    remove(self.view, row)
            case "empty":
                for name in self.names(move.at):
                    self.view[name].clear()
            case "delete file":
                for name in self.files[table]:
                    del self.tables[name]
            case "put back":
                earlier = NamedTables(self.editor, deepcopy(self.store.seeded.raw.tables))
                for name in self.names(move.at):
                    del self.view[name]
                self.view.update({name: earlier.view[name] for name in earlier.names(move.at)})

    def _put(self, move: Move, change: Callable[[Any], Any]) -> Any:
        """Change the value that a move names inside a column, and return the new value."""
        row, column = self.row(move.at), str(move.column)
        path, value = self.leaves(row, column)[str(move.field)]
        new = change(value)
        row.cells[column] = Cell(self.editor, row, column).holding(path, new)
        if row.cells[column] is REMOVED:
            del row.cells[column]
        return new


def _plan_change(places: NamedTables, move: Move) -> Change:
    """Plan a move on a record with the store's editor, which knows what a well-formed record is."""
    editor, tables = places.editor, places.tables
    record, source = places.record(move.at), places.record(move.source or move.at)
    match move.sort:
        case "delete record":
            traces = editor.traces(tables, record) if move.how == WITH_SIDE_ROWS else []
            return Change(deleted=(record,), rows_dropped=tuple(traces))
        case "copy record":
            new = replace(record, content=deepcopy(source.content))
            return Change(replaced=((record, new),), copied=((source, record),))
        case "add record":
            new = replace(editor.successor(tables, record), content=deepcopy(source.content))
            return Change(appended=(new,), copied=((source, new),))
        case "move record":
            pairs = ((source, editor.moved(tables, source, move.at.context or B)),)
            return Change(replaced=pairs, copied=pairs)
        case "plaintext":
            return Change(replaced=((record, replace(record, content=editor.unencrypted(record))),))
    write = editor.pending_write if move.sort == "pending write" else editor.replayed_write
    return Change(rows_added=tuple(write(tables, record)))


def _numbers_rows(column: list[Any]) -> bool:
    """Return True if a column numbers its rows: its values are whole numbers that all differ."""
    return all(type(cell) is int for cell in column) and len(set(column)) == len(column)
