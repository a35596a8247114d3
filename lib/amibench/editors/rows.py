"""The editor of a store in which a record is one row: of an SQL table, a JSON document or a file."""

import dataclasses
from typing import Any

from amibench.method.blame import place_of
from amibench.method.editor import Editor, Record
from amibench.model.errors import Fault
from amibench.storage.tables import Cells, Row, Tables, proper_name, remove


class RowEditor(Editor):
    """Name the columns. Every column that is not named is content, so an added tag travels with it."""

    table: str
    owner: str | None = None  # None where each context has its own table: override `table_of`
    identity: tuple[str, ...] = ()
    metadata: tuple[str, ...] = ()
    link: str | None = None
    order: tuple[str, ...] = ()  # without it, the order in storage

    def table_of(self, context: str) -> str:
        return self.table

    def owner_of(self, context: str) -> Any:
        """What the owner column holds for a context."""
        return context

    def next_id(self, tables: Tables, newest: Record) -> tuple[Any, ...] | None:
        """A new id that sorts last. This default suits one integer column."""
        if not self.identity:
            return None
        ids = [cells[self.identity[0]] for cells in tables[self.table_of(newest.context)]]
        if len(self.identity) > 1 or not all(isinstance(one, int) for one in ids):
            raise self._mistake("next_id", "is needed, since the identity is not one integer column")
        return (max(ids) + 1,)

    def link_to(self, record: Record) -> Any:
        """What the link column of the following record holds."""
        return record.id[-1]

    def records(self, tables: Tables, context: str) -> list[Record]:
        table, owner = self.table_of(context), self.owner_of(context)
        if self.owner and (proper := proper_name(table, tables)):
            raise self._mistake("table", f"is {table!r}, and that table is named {proper!r}")
        self._check_columns(tables.get(table, []))
        rows = [cells for cells in tables.get(table, []) if self.owner is None or cells[self.owner] == owner]
        rows.sort(key=lambda cells: [cells[column] for column in self.order])
        return [self.record(context, Row(table, cells)) for cells in rows]

    def record(self, context: str, row: Row) -> Record:
        named = {self.owner, self.link, *self.identity, *self.metadata}
        return Record(
            id=tuple(row.cells[column] for column in self.identity) or None,
            context=context,
            content={column: value for column, value in row.cells.items() if column not in named},
            metadata={column: row.cells[column] for column in self.metadata if column in row.cells},
            link=row.cells[self.link] if self.link else None,
            rows=(row,),
        )

    def cells(self, record: Record) -> Cells:
        """The inverse of `record`."""
        cells = {
            **dict(zip(self.identity, record.id or (), strict=True)),
            **record.metadata,
            **record.content,
        }
        if self.owner:
            cells[self.owner] = self.owner_of(record.context)
        if self.link:
            cells[self.link] = record.link
        return cells

    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        if self.table_of(old.context) != self.table_of(new.context):
            self.delete(tables, old)
            self.insert(tables, new)
            return
        stored, wanted = old.rows[0].cells, self.cells(new)
        for column in stored.keys() - wanted.keys():
            del stored[column]
        stored.update(wanted)

    def delete(self, tables: Tables, record: Record) -> None:
        remove(tables, record.rows[0])

    def insert(self, tables: Tables, record: Record) -> None:
        tables[self.table_of(record.context)].append(self.cells(record))

    def successor(self, tables: Tables, newest: Record) -> Record:
        link = self.link_to(newest) if self.link else None
        new_id = self.next_id(tables, newest)
        if self.identity and (not isinstance(new_id, tuple | list) or len(new_id) != len(self.identity)):
            raise self._mistake("next_id", f"must return a tuple with a value for each of {self.identity}")
        return dataclasses.replace(newest, id=new_id and tuple(new_id), link=link, rows=())

    def _check_columns(self, rows: list[Cells]) -> None:
        for name in ("identity", "metadata", "order"):
            if isinstance(named := getattr(self, name), str):
                raise self._mistake(name, f'must be a tuple, as in ("{named}",)')
        columns = dict.fromkeys(column for cells in rows for column in cells)
        if rows and self.owner and self.owner not in columns:
            raise self._mistake("owner", f"is {self.owner!r}, and the columns are {', '.join(columns)}")

    def _mistake(self, member: str, complaint: str) -> Fault:
        return Fault(f"a mistake in the editor{place_of(self, member)}: `{member}` {complaint}")
