"""The editor of a store in which a record is one row: of an SQL table, a JSON document or a file."""

import dataclasses
from typing import Any

from amibench.method.blame import place_of
from amibench.method.editor import Editor, Record
from amibench.model.errors import Fault
from amibench.storage.tables import Cells, Row, Tables, proper_name, remove


class RowEditor(Editor):
    """An editor that is defined by naming a table and the roles of its columns.

    Every column that is not named is content, so a MAC that a store adds travels with the content.
    """

    table: str
    owner: str | None = None  # None where each context has its own table: override `table_of`
    identity: tuple[str, ...] = ()
    metadata: tuple[str, ...] = ()
    link: str | None = None
    order: tuple[str, ...] = ()  # without it, the order in storage

    def table_of(self, context: str) -> str:
        """Return the name of the table that holds a context's records."""
        return self.table

    def owner_of(self, context: str) -> Any:
        """Return what the owner column holds for a context."""
        return context

    def next_id(self, tables: Tables, newest: Record) -> tuple[Any, ...] | None:
        """Return a new id that sorts last. This default suits one integer column."""
        if not self.identity:
            return None
        ids = [cells[self.identity[0]] for cells in tables[self.table_of(newest.context)]]
        if len(self.identity) > 1 or not all(isinstance(one, int) for one in ids):
            raise self._blame("next_id", "is needed, since the identity is not one integer column")
        return (max(ids) + 1,)

    def link_to(self, record: Record) -> Any:
        """Return what the link column holds in the record that follows this one."""
        return record.id[-1]

    def records(self, tables: Tables, context: str) -> list[Record]:
        """List the context's rows as records, sorted by the `order` columns."""
        table, owner = self.table_of(context), self.owner_of(context)
        if self.owner and (proper := proper_name(table, tables)):
            raise self._blame("table", f"is {table!r}, and that table is named {proper!r}")
        self._check_columns(tables.get(table, []))
        rows = [cells for cells in tables.get(table, []) if self.owner is None or cells[self.owner] == owner]
        rows.sort(key=lambda cells: [cells[column] for column in self.order])
        return [self.record(context, Row(table, cells)) for cells in rows]

    def record(self, context: str, row: Row) -> Record:
        """Split a row into a record's id, content, metadata and link."""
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
        """Join a record's parts into a row's values. This is the inverse of `record`."""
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
        """Overwrite the old record's row in place, or move it if the new owner has another table."""
        if self.table_of(old.context) != self.table_of(new.context):
            self.delete(tables, old)
            self.insert(tables, new)
            return
        stored, wanted = old.rows[0].cells, self.cells(new)
        for column in stored.keys() - wanted.keys():
            del stored[column]
        stored.update(wanted)

    def delete(self, tables: Tables, record: Record) -> None:
        """Remove the record's row from its table."""
        remove(tables, record.rows[0])

    def insert(self, tables: Tables, record: Record) -> None:
        """Append the record as a row of its context's table."""
        tables[self.table_of(record.context)].append(self.cells(record))

    def successor(self, tables: Tables, newest: Record) -> Record:
        """Return a copy of `newest` that has the id from `next_id` and links to `newest`."""
        link = self.link_to(newest) if self.link else None
        new_id = self.next_id(tables, newest)
        if self.identity and (not isinstance(new_id, tuple | list) or len(new_id) != len(self.identity)):
            raise self._blame("next_id", f"must return a tuple with a value for each of {self.identity}")
        return dataclasses.replace(newest, id=new_id and tuple(new_id), link=link, rows=())

    def _check_columns(self, rows: list[Cells]) -> None:
        """Raise a Fault if the subclass gave a text for a tuple, or named an owner column that is absent."""
        for name in ("identity", "metadata", "order"):
            if isinstance(named := getattr(self, name), str):
                raise self._blame(name, f'must be a tuple, as in ("{named}",)')
        columns = dict.fromkeys(column for cells in rows for column in cells)
        if rows and self.owner and self.owner not in columns:
            raise self._blame("owner", f"is {self.owner!r}, and the columns are {', '.join(columns)}")

    def _blame(self, member: str, complaint: str) -> Fault:
        """Build a Fault that points at the line where the subclass defines `member`."""
        return Fault(f"a mistake in the editor{place_of(self, member)}: `{member}` {complaint}")
