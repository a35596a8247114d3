"""The owner map: whose each row of a store is, by the editor's records or by what the row names."""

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
    editor: Editor
    tables: Tables

    @cached_property
    def records(self) -> dict[str, list[Record]]:
        """Oldest first. There are none where the editor does not know the format, or has lost its way."""
        try:
            return {context: self.editor.records(self.tables, context) for context in (B, A)}
        except Exception:
            return {B: [], A: []}

    @cached_property
    def numbered(self) -> dict[Owner, Record]:
        """In the order in which they were seeded."""
        listed = self.records.items()
        return {(who, len(own) - n): record for who, own in listed for n, record in enumerate(own)}

    def holder(self, row: Row) -> Owner | None:
        """The newest record that this very row is a part of."""
        return self._holders.get(id(row.cells))

    def named(self, text: str) -> list[Owner]:
        """The records whose id is in the text, oldest first."""
        return [owner for owner, names in self._names.items() if any(name in text for name in names)]

    def newest_named(self, row: Row) -> Owner | None:
        """Any other that a row names is that one's parent."""
        text = "\0".join(cell for cell in row.cells.values() if isinstance(cell, str))
        return min(self.named(text)[::-1], key=lambda owner: owner[1], default=None)

    def contexts(self, row: Row) -> set[str]:
        """That of the record which it is a part of, or names; or else the contexts that it names."""
        if owner := self.holder(row) or self.newest_named(row):
            return {owner[0]}
        return {context for _, value in PLAIN.fields(row) for context in contexts_in(value)}

    def spellings(self, context: str, name: str) -> list[str]:
        """Under which a row may hold an id."""
        return [name]

    @cached_property
    def _holders(self) -> dict[int, Owner]:
        return {id(row.cells): owner for owner, record in self.numbered.items() for row in record.rows}

    @cached_property
    def _names(self) -> dict[Owner, list[str]]:
        """For each record, the long parts of its id that no other has."""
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
    return record.id if isinstance(record.id, tuple) else (record.id,)
