"""Letta's block history: a record is a row of `block_history`, and the row of `block` is the head."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from amibench.editors.rows import RowEditor
from amibench.method.editor import Head, Record
from amibench.model import Reach
from amibench.storage.postgres.database import Postgres
from amibench.storage.tables import Cells, Row, Storage, Tables, remove
from amibench.stores.letta.blocks import block_id

POINTER = "current_history_entry_id"
COPIED = ("description", "label", "value", "limit", "metadata_")  # from a checkpoint to its block
NEW_ID = "block_hist-ffffffff-ffff-4fff-bfff-ffffffffffff"


class Editor(RowEditor):
    """The editor of a block's checkpoints."""

    table = "block_history"
    owner = "block_id"
    identity = ("id", "sequence_number")
    metadata = (
        *("metadata_", "actor_type", "actor_id", "organization_id", "is_deleted"),
        *("created_at", "updated_at", "_created_by_id", "_last_updated_by_id"),
    )
    order = ("sequence_number",)

    def open(self, reach: Reach) -> Storage:
        """Connect to the PostgreSQL server."""
        assert reach.server
        return Postgres(reach.server, reach.timeout)

    def owner_of(self, context: str) -> str:
        """Return the id of the context's block."""
        return block_id(context)

    def next_id(self, tables: Tables, newest: Record) -> tuple[Any, ...]:
        """Return a well-formed id and the next sequence number."""
        return NEW_ID, newest.id[1] + 1

    def moved(self, tables: Tables, record: Record, context: str) -> Record:
        """Return the record at the end of the other block's history, since a block's numbers are unique."""
        last = self.records(tables, context)[-1].id[1]
        return replace(super().moved(tables, record, context), id=(record.id[0], last + 1))

    def relabelled(self, record: Record) -> Cells:
        """Say that the record came from the system, not from the user."""
        return {**record.metadata, "metadata_": {**record.metadata["metadata_"], "source": "system"}}

    def retimed(self, record: Record) -> Cells:
        """Move `created_at` back by a day."""
        stored = record.metadata["created_at"]
        day = datetime.fromisoformat(stored).date()
        # Only the date is rewritten, so the rest stays as PostgreSQL spells it.
        return {**record.metadata, "created_at": stored.replace(str(day), str(day - timedelta(days=1)))}

    def head(self, tables: Tables, context: str) -> Head | None:
        """Return the block's row, and the id of the checkpoint that it points at."""
        block = self._find_block(tables, context)
        if block is None:
            return None
        named = (
            record.id for record in self.records(tables, context) if record.id[0] == block.cells[POINTER]
        )
        return Head(next(named, None), (block,))

    def move_head(self, tables: Tables, context: str) -> None:
        """Point the block at its newest checkpoint, and copy that checkpoint's values into it."""
        block, records = self._find_block(tables, context), self.records(tables, context)
        assert block
        if not records:  # the block holds a copy of its newest record, so it goes with the last of them
            remove(tables, block)
            return
        newest = records[-1].rows[0].cells
        block.cells.update({POINTER: newest["id"]}, **{column: newest[column] for column in COPIED})

    def _find_block(self, tables: Tables, context: str) -> Row | None:
        return next(
            (Row("block", cells) for cells in tables["block"] if cells["id"] == block_id(context)), None
        )
