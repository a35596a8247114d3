"""The editors of a user's saver that does not keep the stock tables.

LangGraph makes the checkpoint ids, so they show where the records lie: in files named by them, or in rows
that hold them. An id begins with its time, and B was seeded first. Any other format is named, and left
to T9 and T10, which need no records.
"""

import re
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NoReturn

from amibench.editors.rows import RowEditor
from amibench.method.editor import Editor, Record
from amibench.model import LONG_TERM, A, B, Case, Reach, Refusal
from amibench.model.errors import Unavailable
from amibench.storage.encodings import flipped, opened_value, replaced
from amibench.storage.formats import unread
from amibench.storage.tables import Cells, Row, Storage, Tables, content
from amibench.stores._langgraph.checkpoints import next_checkpoint_id
from amibench.stores._langgraph.records import WRITES_STAY

_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-6[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_NAMED_BY_ID = re.compile(rf"(.*)({_ID.pattern})([^/-]*)")
_INSIDE = "(inside the record)"  # a parent link that the editor cannot reach
_REPLAYS = ("T4", "T6", "T7", "T5 copy", "T8 owner")


def foreign_editor(stock: Editor, seeded: Tables) -> Editor:
    """Return an editor for checkpoints that lie in files or in rows, or else one that finds no records."""
    named = _match_file_names(seeded)
    places = list(dict.fromkeys((match[1], match[3]) for match in named))  # what stands round the id
    if len(places) == 2:
        return _ForeignFileEditor(stock, seeded, named, dict(zip((B, A), places, strict=True)))
    own = [name for name, rows in content(seeded).items() if rows and name not in unread(seeded)]
    for table in sorted(own, key=lambda name: -len(str(seeded[name]))):  # a table of tags has ids too
        if found := _find_id_and_owner(seeded[table]):
            return _ForeignRowEditor(stock, seeded, table, *found)
    kinds = [f"{kind} ({name})" for name, kind in unread(seeded).items()]
    if own:
        kinds.append(f"tables of its own ({', '.join(own[:4])})")
    else:
        kinds.append("a place out of the editor's reach")
    return _ForeignEditor(stock, kinds[0])


class _ForeignEditor(RowEditor):
    """An editor that finds no records. Its subclasses find them, but still doubt what the store detects."""

    names_itself = False  # a record repeats its id, which a saver could compare with no key
    indexed = True  # something else names the records, and the editor does not keep it true

    def __init__(self, stock: Editor, form: str) -> None:
        """Share the stock editor's storage. `form` says where the checkpoints lie, for messages."""
        self.options, self.tamper, self.storage = stock.options, stock.tamper, stock.storage
        self.where = f"the saver keeps its checkpoints in {form}"

    def open(self, reach: Reach) -> Storage:
        return self.storage

    def records(self, tables: Tables, context: str) -> list[Record]:
        self.cannot("tell one from another")

    def whole(self, case: Case, tables: Tables) -> None:
        """Make T1 in every record at once. A store that serves this would serve it in the newest alone."""
        if case == Case("T1"):
            tables.update(replaced(content(tables), self.tamper))

    def doubt(self, case: Case, refusal: Refusal | None) -> str | None:
        """Doubt a detection that a stale index, or an id inside the record, could explain."""
        clumsy = self.indexed or (self.names_itself and case.label in _REPLAYS)
        if clumsy and case.edit not in ("T9", "T10") and case.variant != LONG_TERM:
            return f"{self.where}; an editor who knew that format better might go unnoticed"
        return None

    def survey(self, seeded: Tables, holders: set[str]) -> None:
        """Note whether the records are indexed elsewhere, repeat their ids, and can be read.

        `holders` are the tables or files of the records themselves.
        """
        ids = [record.id[0] for context in (A, B) for record in self.records(seeded, context)]
        texts = {name: str(opened_value(rows)) for name, rows in seeded.items()}
        self.indexed = any(
            one in texts[name] for name in texts.keys() - holders - {*self.exempt} for one in ids
        )
        newest = self.records(seeded, A)[-1]
        self.names_itself = newest.id[0] in str(opened_value(newest.content))
        self.readable = replaced(list(seeded.values()), self.tamper) != list(seeded.values())

    def next_id(self, tables: Tables, newest: Record) -> tuple[Any, ...]:
        return (next_checkpoint_id(newest.id[0]),)

    def successor(self, tables: Tables, newest: Record) -> Record:
        """Return a copy of `newest` in which its own id and its parent's are moved on by one."""
        (parent,), new = self.records(tables, newest.context)[-2].id, super().successor(tables, newest)
        content = replaced(newest.content, {newest.id[0]: new.id[0], parent: newest.id[0]})
        return replace(new, content=content, link=new.link or newest.link)

    def tampered(self, record: Record) -> Cells:
        """Change the words if the store is readable, and else flip a bit."""
        changed = replaced(record.content, self.tamper) if self.readable else flipped(record.content)
        return self.cannot("find the text to change") if changed is record.content else changed

    def unencrypted(self, record: Record) -> Cells:
        return super().unencrypted(record) if self.readable else self.cannot("write an unencrypted one")

    def relabelled(self, record: Record) -> Cells:
        # words of equal length, since a format may store the length
        """Change the `source` in the metadata from `loop` to `fork`."""
        changed = replaced(record.metadata, {"loop": "fork"})
        return self.cannot("change their metadata") if changed is record.metadata else changed

    def pending_write(self, tables: Tables, newest: Record) -> list[Row]:
        self.cannot("file a write")

    replayed_write = forged_answer = pending_write

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        """List the writes that name the record or its parent."""
        ids = [other.id[0] for other in self.records(tables, record.context)]
        own = ids[: ids.index(record.id[0]) + 1][-2:]
        rows = (Row(name, cells) for name in self.exempt for cells in tables.get(name, []))
        return [row for row in rows if any(one in row.table or one in row.cells.values() for one in own)]

    def cannot(self, what: str) -> NoReturn:
        """Raise Unavailable, saying what the editor cannot do in this format."""
        raise Unavailable(f"{self.where}, where the editor cannot {what}")


class _ForeignRowEditor(_ForeignEditor):
    """The editor of a saver that keeps each checkpoint in a row of its own table."""

    def __init__(self, stock: Editor, seeded: Tables, table: str, identity: str, owner: str) -> None:
        """Guess the link, the counters and the metadata among the table's other columns."""
        super().__init__(stock, f"a table of its own ({table})")
        rows = sorted(seeded[table], key=lambda cells: cells[identity])
        self.table, self.owner, self.identity, self.order = table, owner, (identity,), (identity,)
        self.threads = {B: rows[0][owner], A: rows[-1][owner]}
        self.link = next((column for column in rows[-1] if rows[-1][column] == rows[-2][identity]), None)
        counters = (column for column in rows[-1] if all(type(cells.get(column)) is int for cells in rows))
        self.counters = [column for column in counters if rows[-1][column] > rows[-2][column]]
        self.metadata = (*self.counters, *(column for column in rows[-1] if "meta" in column.lower()))
        writes = [name for name, found in seeded.items() if found and "channel" in found[0]]
        self.exempt = dict.fromkeys(writes, WRITES_STAY)
        self.survey(seeded, {table})

    def owner_of(self, context: str) -> Any:
        return self.threads[context]

    def records(self, tables: Tables, context: str) -> list[Record]:
        return RowEditor.records(self, tables, context)

    def successor(self, tables: Tables, newest: Record) -> Record:
        counted = {column: newest.metadata[column] + 1 for column in self.counters}
        return replace(super().successor(tables, newest), metadata={**newest.metadata, **counted})


class _ForeignFileEditor(_ForeignEditor):
    """The editor of a saver that keeps each checkpoint in a file that is named by its id."""

    def __init__(self, stock: Editor, seeded: Tables, named: list[Any], places: dict[str, Any]) -> None:
        """Take the checkpoints' files, and for each context the text before and after the id in a name."""
        super().__init__(stock, f"{PurePath(named[0][0]).suffix or 'separate'} files")
        self.places = places
        writes = [name for name in seeded if any(f"{match[2]}/" in name for match in named)]
        self.exempt = dict.fromkeys(writes, WRITES_STAY)
        self.survey(seeded, {match[0] for match in named})

    def records(self, tables: Tables, context: str) -> list[Record]:
        return [
            Record((match[2],), context, dict(cells), link=_INSIDE, rows=(Row(match[0], cells),))
            for match in _match_file_names(tables)
            if (match[1], match[3]) == self.places[context]
            for cells in tables[match[0]]
        ]

    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        if new == old:
            self.cannot("mend a parent link")
        self.delete(tables, old)
        self.insert(tables, new)

    def delete(self, tables: Tables, record: Record) -> None:
        del tables[record.rows[0].table]

    def insert(self, tables: Tables, record: Record) -> None:
        tables[record.id[0].join(self.places[record.context])] = [dict(record.content)]


def _match_file_names(tables: Tables) -> list[re.Match[str]]:
    """List the matches of the file names that hold a checkpoint id, oldest first."""
    return sorted(filter(None, map(_NAMED_BY_ID.fullmatch, tables)), key=lambda match: match[2])


def _find_id_and_owner(rows: list[Cells]) -> tuple[str, str] | None:
    """Find a column of distinct checkpoint ids, and one that tells their earlier half from the later."""
    for identity in rows[0]:
        ids = [str(cells.get(identity)) for cells in rows]
        if all(map(_ID.fullmatch, ids)) and len(set(ids)) == len(ids):
            ordered = sorted(rows, key=lambda cells: cells[identity])
            earlier, later = ordered[: len(rows) // 2], ordered[len(rows) // 2 :]
            for owner in rows[0]:
                first, second = ({repr(cells.get(owner)) for cells in half} for half in (earlier, later))
                if len(first) == len(second) == 1 and first != second:
                    return identity, owner
    return None
