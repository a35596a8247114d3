"""Tell whose each row of a store is, from the editor's records or from the ids that the row holds."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amibench.editors.tree import PLAIN
from amibench.editors.values import contexts_in
from amibench.method.editor import Editor, Record
from amibench.model import A, B
from amibench.storage.tables import Row, Tables

LONG = 8  # a shorter id turns up in other rows by chance
Owner = tuple[str, int]  # a record: its context, and its count back from the newest, which is 1


@dataclass(eq=False)
class OwnerMap:
    """The records of both contexts in one state of the store, and the rows that belong to each."""

    editor: Editor
    tables: Tables

    @cached_property
    def records(self) -> dict[str, list[Record]]:
        """Return each context's records, oldest first, or no records if the editor cannot find them."""
        try:
            return {context: self.editor.records(self.tables, context) for context in (B, A)}
        except Exception:
            return {B: [], A: []}

    @cached_property
    def numbered(self) -> dict[Owner, Record]:
        """Return every record under its context and its count from the end, in the order of seeding."""
        listed = self.records.items()
        return {(who, len(own) - n): record for who, own in listed for n, record in enumerate(own)}

    def holder(self, row: Row) -> Owner | None:
        """Return the newest record that this very row is a part of, if any."""
        return self._holders.get(id(row.cells))

    def named(self, text: str) -> list[Owner]:
        """List the records whose id is in the text, oldest first."""
        return [owner for owner, names in self._names.items() if any(name in text for name in names)]

    def newest_named(self, row: Row) -> Owner | None:
        """Return the newest record whose id the row holds. Any other id there is taken for its parent's."""
        text = "\0".join(cell for cell in row.cells.values() if isinstance(cell, str))
        return min(self.named(text)[::-1], key=lambda owner: owner[1], default=None)

    def contexts(self, row: Row) -> set[str]:
        """Return the context of the record that the row is in or names, or else the contexts it names."""
        if owner := self.holder(row) or self.newest_named(row):
            return {owner[0]}
        return {context for _, value in PLAIN.fields(row) for context in contexts_in(value)}

    def spellings(self, context: str, name: str) -> list[str]:
        """List the spellings under which a row may hold an id. Here that is only the id itself."""
        return [name]

    @cached_property
    def _holders(self) -> dict[int, Owner]:
        """Map the `id()` of each row's dict to the newest record that the row is a part of."""
        return {id(row.cells): owner for owner, record in self.numbered.items() for row in record.rows}

    @cached_property
    def _names(self) -> dict[Owner, list[str]]:
        """Map each record to the spellings of the long parts of its id that no other record shares."""
        parts = {
            owner: {str(part) for part in id_parts(record) if len(str(part)) >= LONG}
            for owner, record in self.numbered.items()
        }
        counts = Counter(part for own in parts.values() for part in own)
        return {
            owner: [name for part in own if counts[part] == 1 for name in self.spellings(owner[0], part)]
            for owner, own in parts.items()
        }


def id_parts(record: Record) -> tuple[Any, ...]:
    """Return a record's id as a tuple, even if it has one part."""
    return record.id if isinstance(record.id, tuple) else (record.id,)
