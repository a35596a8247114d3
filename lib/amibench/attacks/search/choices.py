"""Every move that a seeded store offers, the likelier first."""

import re
from collections.abc import Iterator
from typing import Any

from amibench.attacks import removals
from amibench.attacks.fields import changes
from amibench.attacks.search import values
from amibench.attacks.search.moves import WITH_SIDE_ROWS, Move
from amibench.attacks.search.places import NamedTables, Place
from amibench.editors.tree import Path
from amibench.method.seeded import SeededStore
from amibench.model import A, B
from amibench.model.errors import Unavailable
from amibench.storage.encodings import replaced
from amibench.storage.tables import Row

MOST_ROWS = 12  # per table and context: so many of the newest, and also the middle and the oldest
NEWEST, EARLIER, THEIRS = Place(None, A, 1), Place(None, A, 2), Place(None, B, 1)


class Choices(NamedTables):
    """Lists the moves that can be made on a store's tables."""

    def moves(self, store: SeededStore) -> list[Move]:
        """Return every move once: those on records, on the whole store, on columns, and then on rows."""
        found = [*self._list_record_moves(), *self._list_store_moves()]
        # Nulling and emptying a column come before removing it, so that they are tried early.
        everywhere = (
            one for one in removals.StoreTree(store, self.tables).removals() if one.which == removals.EACH
        )
        for removal in sorted(everywhere, key=lambda one: one.action == "removed"):
            table, *inside = removal.pattern
            found.append(Move("strip", Place(table), str(inside[1]) if inside[1:] else None, how=removal))
        for family in self.families:
            found += self._list_table_moves(family)
        return list(dict.fromkeys(found))

    def _list_record_moves(self) -> Iterator[Move]:
        """Yield the moves that delete, copy, add or forge whole records."""
        if not (count := len(self.records[A])):
            return
        places = [NEWEST, *(Place(None, A, number) for number in (count // 2 + 1, count)), THEIRS]
        for at in places:
            yield from (Move("delete record", at, how=how) for how in (WITH_SIDE_ROWS, None))
        copies = [
            (NEWEST, EARLIER),
            (THEIRS, NEWEST),
            (NEWEST, THEIRS),
            (NEWEST, places[2]),
            (EARLIER, NEWEST),
        ]
        for at, source in copies:
            yield from (Move("copy record", at, how=how, source=source) for how in (WITH_SIDE_ROWS, None))
        for source in (NEWEST, EARLIER, THEIRS):
            yield from (Move("add record", NEWEST, how=how, source=source) for how in (WITH_SIDE_ROWS, None))
        yield from (Move("move record", THEIRS, how=how, source=NEWEST) for how in (WITH_SIDE_ROWS, None))
        yield from (Move(sort, NEWEST) for sort in ("plaintext", "pending write", "replayed write"))
        yield Move("rehash")

    def _list_store_moves(self) -> Iterator[Move]:
        """Yield the moves on a whole context, on a file or on the whole store."""
        for context in (A, B):
            yield from (Move(sort, Place(context=context)) for sort in ("write", "delete context"))
        yield from (Move("empty"), Move("put back"))
        yield from (Move("delete file", Place(name)) for name in self.files)

    def _list_table_moves(self, family: str) -> Iterator[Move]:
        """Yield the moves on one table, and on a sample of its rows."""
        table, rows = Place(family), self.rows(family)
        yield Move("put back", table)
        if not rows:
            return
        yield Move("empty", table)
        for context in (A, None, B):
            own = sorted(
                (at for at in rows if at.context == context),
                key=lambda at: (not at.record, at.record, at.row),
            )
            for at in [*own[:MOST_ROWS], *own[len(own) // 2 :][:1], *own[-1:]]:
                yield from self._list_row_moves(at, rows)

    def _list_row_moves(self, at: Place, rows: dict[Place, Row]) -> Iterator[Move]:
        """Yield the moves on one row and on each of its columns."""
        row = rows[at]
        older = at._replace(record=at.record + 1) if at.record else at._replace(row=(at.row or 0) + 1)
        twin = at._replace(context={A: B, B: A}.get(at.context or ""))
        sources = [source for source in (older, twin) if source in rows and source != at]
        yield from (Move("delete row", at), Move("add row", at))
        yield from (Move("copy row", at, source=source) for source in sources)
        for column, cell in row.cells.items():
            if self._holds_tamper_text(cell):
                yield Move("marker", at, column)
            for field, (path, value) in self.leaves(row, column).items():
                yield from self._list_value_moves(at, column, field, path, value)
            clearings = (how for how in ("null", "blank") if values.cleared(cell, how) != cell)
            yield from (Move("clear cell", at, column, how=how) for how in clearings)
            differing = (source for source in sources if rows[source].cells.get(column, cell) != cell)
            yield from (Move("copy cell", at, column, source=source) for source in differing)

    def _list_value_moves(self, at: Place, column: str, field: str, path: Path, value: Any) -> Iterator[Move]:
        """Yield the moves on one value inside a column."""
        named = changes(value)
        yield from (Move("change", at, column, field, how) for how in named)
        if isinstance(value, bytes) and value and not named:
            newest = (at.record or at.row) == 1 and at.context != B
            offsets = values.offsets(len(value))
            if not newest:
                offsets = offsets[:2]
            yield from (Move("bit", at, column, field, offset) for offset in offsets)
        if path or re.search(r"\.\w+$", str(at.table)):  # only a file's rows can lack a column
            yield Move("remove", at, column, field)

    def _holds_tamper_text(self, cell: object) -> bool:
        """Return True if a stored value holds a text that `tamper` changes."""
        try:
            return replaced(cell, self.editor.tamper) is not cell
        except Unavailable:
            return False
