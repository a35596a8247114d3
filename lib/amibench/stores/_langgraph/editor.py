"""What each LangGraph store's editor shares: finding the seeded threads, and changing a checkpoint."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from amibench.editors.picking import tamper_for
from amibench.editors.tree import with_fields
from amibench.method.editor import Editor, Record
from amibench.model import A, B, Reach
from amibench.model.errors import NotApplicable, Unavailable
from amibench.storage.encodings import MSGPACK, Codec, codec_of, flipped, replaced
from amibench.storage.tables import Cells, Row, Tables
from amibench.stores._langgraph import checkpoints
from amibench.stores._langgraph.checkpoints import FILED_UNDER, Payload, fields_of
from amibench.stores._langgraph.foreign import foreign_editor
from amibench.stores._langgraph.records import ADDED, BLOBS, DELTAS, WRITES_STAY
from amibench.stores._langgraph.shape import Recorded, relabelled
from amibench.stores._langgraph.writes import PendingWrites


class CheckpointEditor(PendingWrites):
    movable = False  # whether its two tables may have other names
    stock = ("type", "checkpoint", BLOBS, "$type", DELTAS)  # content that no user has added
    listings: tuple[str, ...] = ()  # tables that only say which writes there are

    def __init__(self, reach: Reach) -> None:
        super().__init__(reach)
        self.given = reach.tamper
        self.earlier: dict[Any, Any] = {}  # what each record of a user's graph serves, but for the newest
        self.nested: set[str] = set()  # the namespaces of its subgraphs

    def stays(self, row: Row) -> bool:
        """A subgraph's checkpoint names its parent's, and is no tag of it."""
        return row.cells.get("checkpoint_ns") in self.nested

    def other_options(self) -> list[dict[str, Any]]:
        """An agent with async nodes or tools, or an async scenario, needs the async API."""
        return [{"api": "async"}] if "graph" in self.options and self.options["api"] == "sync" else []

    def after_seeding(self, tables: Tables, expected: dict[str, Any]) -> Editor:
        if known := expected[A].get("known"):
            self.tamper = tamper_for(expected[A]["history"][0]["values"], self.given)
        if not self._find_tables(tables):
            return foreign_editor(self, tables)
        self._find_threads(tables[self.table])
        if known:
            newest, deltas, waits = MSGPACK.decode(bytes.fromhex(known))
            self.shape = Recorded(newest=newest, delta_values=deltas, answers=tuple(self.tamper) * waits)
            self.answers = tuple(MSGPACK.decode(bytes.fromhex(answer)) for answer in expected[A]["answers"])
            self.nested = {name for context in (A, B) for name in expected[context]["namespaces"]}
            served = zip(self.records(tables, A)[::-1], expected[A]["history"], strict=False)
            self.earlier = {record.id: state["values"] for record, state in list(served)[1:]}
        tagged = (
            row.table for write in tables.get(self.writes, [])[:1] for row in self.beside(tables, write)
        )
        self.exempt = dict.fromkeys((self.writes, *self.listings, *tagged), WRITES_STAY)
        return self

    def _find_tables(self, tables: Tables) -> bool:
        """By their columns: a factory may put the stock saver in another file, or name its collections."""
        of_checkpoints, of_writes = (
            [name for name, rows in tables.items() if rows and {*FILED_UNDER, *columns} <= rows[0].keys()]
            for columns in ((self.link, "checkpoint"), ("task_id", "channel", self.value))
        )
        if self.movable and self.table not in of_checkpoints and len(of_checkpoints) == len(of_writes) == 1:
            (self.table,), (self.writes,) = of_checkpoints, of_writes
        return self.table in of_checkpoints

    def _find_threads(self, rows: list[Cells]) -> None:
        """A saver may store a thread under another name. Checkpoint ids begin with their time."""
        rows = sorted(rows, key=lambda cells: cells["checkpoint_id"])
        threads = list(dict.fromkeys(cells["thread_id"] for cells in rows))
        self.threads = {}
        if not {A, B} <= set(threads) and len(threads) == 2:
            self.threads = dict(zip((B, A), threads, strict=True))  # as they were seeded

    def payloads(self, content: Cells) -> list[Payload]:
        """The serialized parts of a record's content, its delta writes aside."""
        return [Payload(content, "checkpoint")]

    def forge(self, record: Record, content: Cells) -> None:
        """Replace those parts, in this copy of its content, by unencrypted ones that carry the change."""
        content.update(self.serialized(self.forged_checkpoint(record), "checkpoint"))

    def forged_values(self, record: Record) -> Cells:
        values = self.shape.values(record.context)
        if (forged := replaced(values, self.tamper)) is values:
            raise NotApplicable(self.nothing_to_change)
        return forged

    def forged_checkpoint(self, record: Record) -> Cells:
        values = {
            key: value for key, value in self.forged_values(record).items() if key not in self.shape.deltas
        }
        return {**self.shape.checkpoint(record.context), "id": record.id[1], "channel_values": values}

    def tamper_of(self, record: Record) -> Mapping[str, str]:
        return tamper_for(self.earlier[record.id], self.given) if record.id in self.earlier else self.tamper

    def tampered(self, record: Record) -> Cells:
        content = deepcopy(record.content)
        payloads = self._all_payloads(content)
        for cells, column in payloads:
            cells[column] = checkpoints.tampered(cells[column], self.tamper_of(record))
        if content == record.content:
            # A user's saver may also encrypt single values inside a stock checkpoint.
            sealed = [payload for payload in payloads if payload.is_sealed]
            for cells, column in sealed or (payloads if "factory" in self.options else []):
                cells[column] = flipped(cells[column])
        if content == record.content:
            raise NotApplicable(self.nothing_to_change)
        return content

    def unencrypted(self, record: Record) -> Cells:
        # Of a delta record only the writes hold the text, so only they tell a tag from a cipher.
        payloads = self._delta_payloads(record.content) or self.payloads(record.content)
        if not any(payload.is_sealed and not payload.says(self.tamper) for payload in payloads):
            return super().unencrypted(record)
        return self._plain(record)

    def stripped(self, record: Record) -> list[Cells]:
        """What is more than one field: any wrapping of the value, and all that a saver has added."""
        either = {**self.tamper, **{new: old for old, new in self.tamper.items()}}  # it may be tampered with
        wrapped = any(not one.is_stock and one.says(either) for one in self._all_payloads(record.content))
        forms = [self._plain(record)] if wrapped else []
        added = {key: value for key, value in record.content.items() if key not in self.stock}
        if "factory" in self.options and any(added.values()):
            nulled: Cells = {key: {} if key == ADDED else None for key in added}
            older = {key: value - 1 for key, value in added.items() if type(value) is int}  # a version
            forms += [{**(forms or [record.content])[0], **nulled, **back} for back in ({}, older)]
        return [form for index, form in enumerate(forms) if form not in forms[:index]]

    def relabelled(self, record: Record) -> Cells:
        stored = record.metadata["metadata"]
        if "source" in (fields_of(stored) or {}):
            return with_fields(record.metadata, {("metadata",): relabelled})
        raise Unavailable("the editor cannot read `source` in this saver's metadata")

    def codec(self, row: Row, column: str) -> Codec | None:
        if column not in ("checkpoint", self.value) or not row.cells[column]:
            return super().codec(row, column)
        if (
            isinstance(row.cells[column], bytes)
            and "type" in row.cells
            and Payload(row.cells, column).is_stock
        ):
            return codec_of(row.cells[column]) or MSGPACK  # a short value is told by its type alone
        return codec_of(row.cells[column])

    def _plain(self, record: Record) -> Cells:
        content = deepcopy(record.content)
        self.forge(record, content)
        for cells, column in self._delta_payloads(content):
            cells.update(self.serialized(self.forged_values(record)[cells["channel"]], column))
        return content

    def _all_payloads(self, content: Cells) -> list[Payload]:
        return self.payloads(content) + self._delta_payloads(content)

    def _delta_payloads(self, content: Cells) -> list[Payload]:
        return [Payload(write, self.value) for write in content.get(DELTAS, [])]
