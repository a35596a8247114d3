"""Side rows: what the library adds for a record in tables and files that the editor does not know."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from copy import deepcopy
from itertools import product
from typing import NamedTuple

from amibench.editors.digests import ALGORITHMS
from amibench.editors.owners import Owner, OwnerMap
from amibench.editors.tree import fields
from amibench.editors.values import contexts_of_key, is_tag, rank
from amibench.method import controls
from amibench.method.editor import Editor, Record
from amibench.method.seeded import SeededStore
from amibench.model import A, B
from amibench.runtime.workers.messages import Call
from amibench.storage.files import is_bytes
from amibench.storage.formats import closed, opened
from amibench.storage.tables import Row, Tables, is_bookkeeping

MOST_HEADS = 2  # rows of one kind that name at most this many records are pointers, not side rows
CELL = "\0"  # joins the parts of a name under which a cell is opened as if it were a file


class SideRow(NamedTuple):
    """The place of one row that the editor does not know."""

    kind: str  # the name of its table, with ids and numbers masked
    table: str
    position: int


class SideRows(OwnerMap):
    """The side rows of each record.

    They are found in `view`: the tables with files, and values that name many records, opened into rows. A
    row is a record's if it holds the record's id, or else if rows of its kind are added in step with the
    records.
    """

    def __init__(self, editor: Editor, tables: Tables, appended: Callable[[], Tables]) -> None:
        """Assign rows to records. `appended` gives the tables after one more record of A, if needed."""
        super().__init__(editor, tables)
        self._packed = self._move_values_to_files(tables)
        self.view = opened(self._packed)
        self.others = self._list_unknown_rows(tables, self.view)
        self._of: dict[Owner, list[SideRow]] = defaultdict(list)
        # Tables that gain what may be a tag with each record, in rows that cannot be told apart.
        self.unclear: list[str] = []
        if unnamed := self._assign_by_name():
            later = appended()
            self._assign_by_order(
                unnamed,
                self._list_unknown_rows(later, opened(self._move_values_to_files(later), self.view)),
                later,
            )

    def of(self, record: Record) -> list[SideRow]:
        """List a record's side rows. A record that is not stored has none."""
        owners = {
            (one.rows[0].key, one.at): owner
            for owner, one in reversed(self.numbered.items())
            if owner[0] == record.context
        }
        owner = owners.get((record.rows[0].key, record.at)) if record.rows else None
        return self._of[owner] if owner else []

    def moving_with(self, record: Record) -> list[SideRow]:
        """List the side rows that may hold a record's tags, and so go where its content goes."""
        return [side for side in self.of(record) if not self.editor.stays(self.row(side))]

    def is_placed(self, side: SideRow) -> bool:
        """Tell whether the row has been assigned to a record."""
        return any(side in side_rows for side_rows in self._of.values())

    def row(self, side: SideRow) -> Row:
        """Return the row of `view` that lies at this place."""
        return Row(side.table, self.view[side.table][side.position])

    def tables_with(self, change: Callable[[Tables], object]) -> Tables:
        """Apply `change` to a copy of the view, and return the raw tables that would store the result."""
        view = deepcopy(self.view)
        change(view)
        # An editor whose storage already shows files as rows has nothing to close.
        tables = view if self.view == self._packed else dict(closed(view, self._packed))
        for name in [name for name in self._packed if CELL in name]:
            table, index, column = name.split(CELL)
            stored, data = self.tables[table][int(index)], b"".join(c["bytes"] for c in tables.pop(name, []))
            if data != self._packed[name][0]["bytes"]:
                kind = type(stored[column])
                value = data if kind is bytes else data.decode() if kind is str else json.loads(data)
                tables[table] = [
                    {**cells, column: value} if cells == {**stored, column: None} else cells
                    for cells in tables[table]
                ]
            for cells in tables.get(table, []):
                if cells == {**stored, column: None}:  # the value was not changed, so it goes back
                    cells.update(stored)
        return tables

    def spellings(self, context: str, name: str) -> list[str]:
        """List an id and the digests under which a library may file it."""
        texts = product((name, f"{context}:{name}", f"{context}/{name}"), ("MD5", "SHA-1", "SHA-256"))
        return [name, *(ALGORITHMS[algorithm](text.encode()).hexdigest() for text, algorithm in texts)]

    def _move_values_to_files(self, tables: Tables) -> Tables:
        """Move each value that names many records into a file of its own, so that it is opened into rows.

        A store may keep the MACs of all its records in one value.
        """
        packed, known = dict(tables), self._collect_known_keys(tables)
        for table, rows in tables.items():
            if not self._may_hold_side_rows(table):
                continue
            for index, cells in enumerate(rows):
                if Row(table, cells).key in known:
                    continue
                for column, cell in cells.items():
                    if cells.keys() != {"bytes"} and len(self.named(repr(cell))) > 2 * MOST_HEADS:
                        text = cell if isinstance(cell, str | bytes) else json.dumps(cell, default=repr)
                        data = text.encode() if isinstance(text, str) else text
                        packed[CELL.join((table, str(index), column))] = [{"bytes": data}]
                        packed[table] = [*packed[table][:index], {**cells, column: None}, *rows[index + 1 :]]
                        break
        return packed

    def _may_hold_side_rows(self, table: str) -> bool:
        """Tell whether a table is neither storage's own nor exempted by the editor."""
        return not is_bookkeeping(table) and table not in self.editor.exempt

    def _collect_known_keys(self, tables: Tables) -> set[tuple[str, str]]:
        """Return the keys of the rows that the editor knows: those of records and of pointers."""
        heads = filter(None, (self.editor.head(tables, context) for context in (A, B)))
        records = (record for context in (A, B) for record in self.editor.records(tables, context))
        held = [*(head.rows for head in heads), *(record.rows for record in records)]
        return {row.key for rows in held for row in rows}

    def _list_unknown_rows(self, tables: Tables, view: Tables) -> list[SideRow]:
        """List the rows of `view` that could be side rows, because the editor does not know them."""
        known = self._collect_known_keys(tables)
        holders = {table for table, _ in known if view.get(table) != tables[table]}  # records kept as bytes
        return [
            SideRow(self.kind(table), table, index)
            for table in sorted(view, key=rank)
            if self._may_hold_side_rows(table) and not table.startswith(tuple(holders))
            for index, cells in enumerate(view[table])
            if Row(table, cells).key not in known
        ]

    def kind(self, table: str) -> str:
        """Return a table's name with its ids, numbers and contexts replaced by `*`."""
        return re.sub(rf"[\da-f][\da-f-]{{15,}}|\d+|\b[{A}{B}]\b|(?<=_)[{A}{B}](?![^\W_])", "*", table)

    def _assign_by_name(self) -> list[SideRow]:
        """Assign rows to the records whose ids they hold, and return the rows of all remaining kinds."""
        owners: dict[str, dict[SideRow, Owner]] = defaultdict(dict)
        for side in self.others:
            text = f"{side.table} {list(fields(self.row(side).cells))}"
            if len(places := self.named(text)) > 2 * MOST_HEADS:
                self.unclear.append(side.table)
            elif places:
                owners[side.kind][side] = places[-1]  # any other record that it names is a parent
        for found in owners.values():
            if len({place for place in found.values() if place[0] == A}) > MOST_HEADS:
                for side, place in found.items():
                    self._of[place].append(side)
        placed = {side.kind for side_rows in self._of.values() for side in side_rows}
        return [side for side in self.others if side.kind not in placed]

    def _assign_by_order(self, unnamed: list[SideRow], later: list[SideRow], appended: Tables) -> None:
        """Assign rows to records by position, where each record adds the same number of their kind.

        A table that grows in some other way, and may hold MACs, is noted in `unclear`.
        """
        growth = Counter(side.kind for side in later)
        growth.subtract(side.kind for side in unnamed)
        for kind in dict.fromkeys(side.kind for side in unnamed):
            side_rows, each = [side for side in unnamed if side.kind == kind], growth[kind]
            places = list(self.numbered)
            if (
                each > 0
                and len(side_rows) == each * len(places)
                and not any(map(self._is_unordered, side_rows))
            ):
                for number, side in enumerate(self._sort_as_seeded(side_rows)):
                    self._of[places[number // each]].append(side)
            elif each > 0 and any(self.holds_tag(side) for side in side_rows):
                self.unclear += dict.fromkeys(side.table for side in side_rows)
            else:
                self.unclear += [
                    side.table for side in side_rows if _grows_by_a_mac(side.table, self.tables, appended)
                ]

    def _sort_as_seeded(self, side_rows: list[SideRow]) -> list[SideRow]:
        """Sort rows as they were seeded: B's first, then by a counter, since a server keeps any order."""
        rows = [self.row(side).cells for side in side_rows]
        counters = [key for key in rows[0] if all(type(cells.get(key)) is int for cells in rows)]
        counter = max(counters, key=lambda key: len({cells[key] for cells in rows}), default="")
        return sorted(
            side_rows,
            key=lambda side: (not owned_by(self.row(side), B), self.row(side).cells.get(counter, 0)),
        )

    def _is_unordered(self, side: SideRow) -> bool:
        """Tell whether the row's file is named by a digest or a UUID, which says nothing of its order."""
        return bool(re.search(r"[\da-f]{32}|[\da-f]{8}-[\da-f]{4}-", side.table))

    def holds_tag(self, side: SideRow) -> bool:
        """Tell whether any field of the row looks like a MAC, a signature or a checksum."""
        return any(is_tag(*field) for field in fields(self.row(side).cells))


def side_rows_of(store: SeededStore) -> SideRows:
    """Return the side rows of a seeded store. They are worked out once for each seeding."""
    return store.once(_find_side_rows)


def _find_side_rows(store: SeededStore) -> SideRows:
    appended = (Call("append", A),)
    return SideRows(store.editor, store.seeded.raw.tables, lambda: controls.after(store, appended).raw.tables)


def owned_by(row: Row, context: str) -> bool:
    """Tell whether the row's table, or a key in it, has the context's name as a word."""
    return any(context in contexts_of_key(value) for _, value in fields(row))


def _grows_by_a_mac(table: str, seeded: Tables, appended: Tables) -> bool:
    """Tell whether a binary file grows by at least the size of a MAC when a record is added."""
    files = [tables.get(table, []) for tables in (seeded, appended)]
    old, new = (rows[0]["bytes"] if is_bytes(rows) else b"" for rows in files)
    return not old.isascii() and len(new) >= len(old) + 16
