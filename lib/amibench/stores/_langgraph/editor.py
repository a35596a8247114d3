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
    """The editor of a saver that keeps LangGraph's stock tables."""

    movable = False  # whether its two tables may have other names
    stock = ("type", "checkpoint", BLOBS, "$type", DELTAS)  # the content that no user's saver has added
    listings: tuple[str, ...] = ()  # tables that only say which writes there are

    def __init__(self, reach: Reach) -> None:
        """Open the storage. What is known of a user's graph is filled in after seeding."""
        super().__init__(reach)
        self.given = reach.tamper
        self.earlier: dict[Any, Any] = {}  # what each record of a user's graph serves, except the newest
        self.nested: set[str] = set()  # the namespaces of its subgraphs

    def stays(self, row: Row) -> bool:
        """Tell whether the row is a subgraph's, which names its parent checkpoint but is no MAC of it."""
        return row.cells.get("checkpoint_ns") in self.nested

    def other_options(self) -> list[dict[str, Any]]:
        """Offer the async API, which an agent with async nodes, tools or scenario needs."""
        return [{"api": "async"}] if "graph" in self.options and self.options["api"] == "sync" else []

    def after_seeding(self, tables: Tables, expected: dict[str, Any]) -> Editor:
        """Find the tables and threads, and note what a user's graph left in them.

        A saver that does not keep the stock tables gets an editor from foreign.py instead.
        """
        if known := expected[A].get("known"):
            self.tamper = tamper_for(expected[A]["history"][0]["values"], self.given)
        if not self._find_tables(tables):
            return foreign_editor(self, tables)
        self._find_threads(tables[self.table])
        if known:
            newest, deltas, waits = MSGPACK.decode(bytes.fromhex(known))
            answers = tuple(self.tamper) if waits else ()
            self.shape = Recorded(newest=newest, delta_values=deltas, answers=answers)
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
        """Find the two tables by their columns, and tell whether the checkpoints' table exists.

        A factory may put the stock saver in another file, or give its collections other names.
        """
        of_checkpoints, of_writes = (
            [name for name, rows in tables.items() if rows and {*FILED_UNDER, *columns} <= rows[0].keys()]
            for columns in ((self.link, "checkpoint"), ("task_id", "channel", self.value))
        )
        if self.movable and self.table not in of_checkpoints and len(of_checkpoints) == len(of_writes) == 1:
            (self.table,), (self.writes,) = of_checkpoints, of_writes
        return self.table in of_checkpoints

    def _find_threads(self, rows: list[Cells]) -> None:
        """Find the stored names of A and B, if the saver renames threads. Checkpoint ids sort by time."""
        rows = sorted(rows, key=lambda cells: cells["checkpoint_id"])
        threads = list(dict.fromkeys(cells["thread_id"] for cells in rows))
        self.threads = {}
        if not {A, B} <= set(threads) and len(threads) == 2:
            self.threads = dict(zip((B, A), threads, strict=True))  # as they were seeded

    def payloads(self, content: Cells) -> list[Payload]:
        """List the serialized parts of a record's content, except its delta writes."""
        return [Payload(content, "checkpoint")]

    def forge(self, record: Record, content: Cells) -> None:
        """Replace the payloads in `content`, a copy of the record's, by unencrypted ones with the change."""
        content.update(self.serialized(self.forged_checkpoint(record), "checkpoint"))

    def forged_values(self, record: Record) -> Cells:
        """Return the workload's last state with the `tamper` texts changed."""
        values = self.shape.values(record.context)
        if (forged := replaced(values, self.tamper)) is values:
            raise NotApplicable(self.nothing_to_change)
        return forged

    def forged_checkpoint(self, record: Record) -> Cells:
        """Build a checkpoint with the record's id and the forged state, less its delta channels."""
        values = {
            key: value for key, value in self.forged_values(record).items() if key not in self.shape.deltas
        }
        return {**self.shape.checkpoint(record.context), "id": record.id[1], "channel_values": values}

    def tamper_of(self, record: Record) -> Mapping[str, str]:
        """Return what to change in this record. An older state of a user's graph gets its own pick."""
        return tamper_for(self.earlier[record.id], self.given) if record.id in self.earlier else self.tamper

    def tampered(self, record: Record) -> Cells:
        """Return the content with the words changed, or with a bit flipped where they cannot be read."""
        content = deepcopy(record.content)
        payloads = self._list_all_payloads(content)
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
        """Return unencrypted, changed content in place of the record's ciphertext."""
        # In a delta record only the writes hold the text, so only they can show whether it is encrypted or
        # just signed.
        payloads = self._list_delta_payloads(record.content) or self.payloads(record.content)
        if not any(payload.is_sealed and not payload.says(self.tamper) for payload in payloads):
            return super().unencrypted(record)
        return self._forge_plain(record)

    def stripped(self, record: Record) -> list[Cells]:
        """List the content without any wrapper round its values, and without all that a saver has added."""
        # the record may already have been tampered with
        either = {**self.tamper, **{new: old for old, new in self.tamper.items()}}
        wrapped = any(
            not one.is_stock and one.says(either) for one in self._list_all_payloads(record.content)
        )
        forms = [self._forge_plain(record)] if wrapped else []
        added = {key: value for key, value in record.content.items() if key not in self.stock}
        if "factory" in self.options and any(added.values()):
            nulled: Cells = {key: {} if key == ADDED else None for key in added}
            older = {key: value - 1 for key, value in added.items() if type(value) is int}  # a version
            forms += [{**(forms or [record.content])[0], **nulled, **back} for back in ({}, older)]
        return [form for index, form in enumerate(forms) if form not in forms[:index]]

    def relabelled(self, record: Record) -> Cells:
        """Return the metadata with another `source`."""
        stored = record.metadata["metadata"]
        if "source" in (fields_of(stored) or {}):
            return with_fields(record.metadata, {("metadata",): relabelled})
        raise Unavailable("the editor cannot read `source` in this saver's metadata")

    def codec(self, row: Row, column: str) -> Codec | None:
        """Return the codec of a column. A stock payload is msgpack, even if it is too short to recognise."""
        if column not in ("checkpoint", self.value) or not row.cells[column]:
            return super().codec(row, column)
        if (
            isinstance(row.cells[column], bytes)
            and "type" in row.cells
            and Payload(row.cells, column).is_stock
        ):
            return codec_of(row.cells[column]) or MSGPACK
        return codec_of(row.cells[column])

    def _forge_plain(self, record: Record) -> Cells:
        """Return the record's content with every payload forged and unencrypted."""
        content = deepcopy(record.content)
        self.forge(record, content)
        for cells, column in self._list_delta_payloads(content):
            cells.update(self.serialized(self.forged_values(record)[cells["channel"]], column))
        return content

    def _list_all_payloads(self, content: Cells) -> list[Payload]:
        return self.payloads(content) + self._list_delta_payloads(content)

    def _list_delta_payloads(self, content: Cells) -> list[Payload]:
        return [Payload(write, self.value) for write in content.get(DELTAS, [])]
