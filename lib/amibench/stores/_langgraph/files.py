"""The editor of a user's saver that does not keep the stock tables.

Where each checkpoint is a file named by its id, a record is that file, with its metadata and parent link
inside it. Any other format is named, and left to T9 and T10, which need no records.
"""

import re
from dataclasses import replace
from pathlib import PurePath
from typing import NoReturn

from amibench.method.editor import Editor, Record
from amibench.model import A, B, Case, Reach, Refusal
from amibench.model.errors import Unavailable
from amibench.storage.encodings import flipped, opened_value, replaced
from amibench.storage.files import is_bytes
from amibench.storage.formats import unread
from amibench.storage.tables import Cells, Row, Storage, Tables
from amibench.stores._langgraph.checkpoints import next_checkpoint_id

_NAMED_BY_ID = re.compile(r"(.*)([0-9a-f]{8}-[0-9a-f]{4}-6[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12})([^/-]*)")
_INSIDE = "(inside the file)"
_REPLAYS = ("T4", "T6", "T7", "T5 copy", "T8 owner")


class FileEditor(Editor):
    def __init__(self, stock: Editor, seeded: Tables) -> None:
        self.options, self.tamper, self.storage = stock.options, stock.tamper, stock.storage
        named = sorted(filter(None, map(_NAMED_BY_ID.fullmatch, seeded)), key=lambda match: match[2])
        places = list(dict.fromkeys((match[1], match[3]) for match in named))  # round the id, oldest first
        self.places = dict(zip((B, A), places, strict=True)) if len(places) == 2 else {}
        ids = [match[2] for match in named]
        self.format = f"{PurePath(named[0][0]).suffix or 'separate'} files" if named else _format(seeded)
        self.naming = {name for name in seeded if any(one in str(opened_value(seeded[name])) for one in ids)}
        self.indexed = any(not any(one in name for one in ids) for name in self.naming)
        below = (name for name in seeded if any(f"{one}/" in name for one in ids))
        self.exempt = dict.fromkeys(below, "a write belongs to the step after its checkpoint")

    def open(self, reach: Reach) -> Storage:
        return self.storage

    def records(self, tables: Tables, context: str) -> list[Record]:
        if not self.places:
            raise Unavailable(
                f"the saver keeps its checkpoints in {self.format}; the editor cannot take that apart"
            )
        named = sorted(filter(None, map(_NAMED_BY_ID.fullmatch, tables)), key=lambda match: match[2])
        return [
            Record(match[2], context, dict(cells), link=_INSIDE, rows=(Row(match[0], cells),))
            for match in named
            if (match[1], match[3]) == self.places[context]
            for cells in tables[match[0]]
        ]

    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        if new == old:
            self._cannot("mend a parent link")
        self.delete(tables, old)
        self.insert(tables, new)

    def delete(self, tables: Tables, record: Record) -> None:
        del tables[record.rows[0].table]

    def insert(self, tables: Tables, record: Record) -> None:
        tables[record.id.join(self.places[record.context])] = [dict(record.content)]

    def successor(self, tables: Tables, newest: Record) -> Record:
        new, parent = next_checkpoint_id(newest.id), self.records(tables, newest.context)[-2].id
        return replace(
            newest, id=new, content=replaced(newest.content, {newest.id: new, parent: newest.id}), rows=()
        )

    def tampered(self, record: Record) -> Cells:
        if (changed := replaced(record.content, self.tamper)) is record.content:
            changed = flipped(record.content)
        return self._cannot("find the text to change") if changed is record.content else changed

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        ids = [other.id for other in self.records(tables, record.context)]
        own = ids[max(ids.index(record.id) - 1, 0) : ids.index(record.id) + 1]
        return [
            Row(name, cells)
            for name in self.exempt
            if any(one in name for one in own)
            for cells in tables[name]
        ]

    def whole(self, case: Case, tables: Tables) -> None:
        """T1 in every record at once. A store that takes this would take it in the newest alone."""
        if case == Case("T1"):
            tables.update(
                {name: replaced(rows, self.tamper) for name, rows in tables.items() if name[0] != "("}
            )

    def doubt(self, case: Case, refusal: Refusal | None) -> str | None:
        if case.edit in ("T9", "T10"):
            return None
        if not self.places or self.indexed or (self.naming and case.label in _REPLAYS):
            return (
                f"the saver keeps its checkpoints in {self.format}; a tool for that might edit them unnoticed"
            )
        return None

    def unencrypted(self, record: Record) -> Cells:
        self._cannot("write an unencrypted checkpoint")

    def relabelled(self, record: Record) -> Cells:
        self._cannot("tell metadata from content")

    def pending_write(self, tables: Tables, newest: Record) -> list[Row]:
        self._cannot("file a write")

    replayed_write = pending_write

    def _cannot(self, what: str) -> NoReturn:
        raise Unavailable(f"the saver keeps its checkpoints in {self.format}; the editor cannot {what} there")


def _format(tables: Tables) -> str:
    kinds = [f"{kind} ({name})" for name, kind in unread(tables).items()]
    own = [name for name, rows in tables.items() if rows and name[0] != "(" and not is_bytes(rows)]
    return (
        f"tables of its own ({', '.join(own[:4])})"
        if own and not kinds
        else next(iter(kinds), "a place out of reach")
    )
