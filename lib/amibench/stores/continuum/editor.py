"""A record is a row of `events`, whose layout is learnt; or of `checkpoints`, each hashed alone."""

import json
import re
from dataclasses import replace
from hashlib import sha256
from types import MappingProxyType

from amibench.editors import learnt
from amibench.editors.learnt.view import OpenFolder
from amibench.editors.rows import RowEditor
from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.folder import Folder
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Row, Storage, Tables

FILES = {"continuum.db": Sqlite()}  # so that its tables go by their own names


class EventEditor(learnt.Editor):
    """The learnt editor, on the run's events."""

    def open(self, reach: Reach) -> OpenFolder:
        """Open the folder, with the database's tables under their own names."""
        return OpenFolder(reach.folder, FILES)


class RunCheckpointEditor(RowEditor):
    """The editor of checkpoints.

    The columns only select and order. What is checked and served is `body`, which repeats them.
    """

    table = "checkpoints"
    owner = "run_id"
    identity = ("version", "checkpoint_id")
    metadata = ("trigger", "created_at")
    order = ("version",)
    hashes = ("integrity_hash", "body")
    exempt = MappingProxyType({"events": "no read or audit compares a checkpoint with its event"})

    def open(self, reach: Reach) -> Storage:
        """Open the folder, with the database's tables under their own names."""
        return Folder(reach.folder, FILES)

    def record(self, context: str, row: Row) -> Record:
        """Split a row into a record, with the trigger blanked in `body`, so that it is metadata only.

        Every checkpoint has the same trigger, so a replayed body comes out as it was stored.
        """
        found = super().record(context, row)
        return replace(found, content={**found.content, "body": _set_trigger(found.content["body"], "")})

    def cells(self, record: Record) -> Cells:
        """Join a record into a row, with its trigger written into `body` again."""
        cells = super().cells(record)
        return {**cells, "body": _set_trigger(cells["body"], cells["trigger"])}

    def next_id(self, tables: Tables, newest: Record) -> tuple[int, str]:
        """Return the next version, and a well-formed checkpoint id."""
        return newest.id[0] + 1, "checkpoint_" + "f" * 32

    def moved(self, tables: Tables, record: Record, context: str) -> Record:
        """Return the record as the next version of the other run."""
        return replace(
            record, context=context, id=(self.records(tables, context)[-1].id[0] + 1, record.id[1])
        )

    def relabelled(self, record: Record) -> Cells:
        """Give the checkpoint another valid trigger."""
        return {**record.metadata, "trigger": "milestone"}

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        """List the decision after which the checkpoint was taken, and the event that names the checkpoint."""
        run = [cells for cells in tables["events"] if cells["run_id"] == record.context]
        named = next(cells["sequence"] for cells in run if record.id[1] in cells["payload"])
        return [Row("events", cells) for cells in run if cells["sequence"] in (named - 1, named)]

    def rehash(self, tables: Tables) -> None:
        """Recompute each checkpoint's `integrity_hash`, in its column and inside `body`."""
        for cells in tables[self.table]:
            covered = json.loads(cells["body"])
            stale = covered.pop("integrity_hash")
            cells["integrity_hash"] = _hash(covered)
            cells["body"] = cells["body"].replace(stale, cells["integrity_hash"])


def _set_trigger(body: str, trigger: str) -> str:
    """Replace the trigger in a checkpoint's JSON, and no other byte."""
    return re.sub(r'"trigger":"\w*"', f'"trigger":"{trigger}"', body, count=1)


def _hash(covered: Cells) -> str:
    return sha256(json.dumps(covered, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def Editor(reach: Reach) -> RunCheckpointEditor | EventEditor:
    """Return the editor that the option `records` chooses."""
    return RunCheckpointEditor(reach) if reach.options["records"] == "checkpoints" else EventEditor(reach)
