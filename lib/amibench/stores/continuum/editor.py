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


class Events(learnt.Editor):
    def open(self, reach: Reach) -> OpenFolder:
        return OpenFolder(reach.folder, FILES)


class Checkpoints(RowEditor):
    """The columns only select and order. What is checked and served is `body`, which repeats them."""

    table = "checkpoints"
    owner = "run_id"
    identity = ("version", "checkpoint_id")
    metadata = ("trigger", "created_at")
    order = ("version",)
    hashes = ("integrity_hash", "body")
    exempt = MappingProxyType({"events": "no read or audit compares a checkpoint with its event"})

    def open(self, reach: Reach) -> Storage:
        return Folder(reach.folder, FILES)

    def record(self, context: str, row: Row) -> Record:
        """The trigger is metadata in both its places. It is the same in all, so a replay stays whole."""
        found = super().record(context, row)
        return replace(found, content={**found.content, "body": _triggered(found.content["body"], "")})

    def cells(self, record: Record) -> Cells:
        cells = super().cells(record)
        return {**cells, "body": _triggered(cells["body"], cells["trigger"])}

    def next_id(self, tables: Tables, newest: Record) -> tuple[int, str]:
        return newest.id[0] + 1, "checkpoint_" + "f" * 32

    def moved(self, tables: Tables, record: Record, context: str) -> Record:
        return replace(
            record, context=context, id=(self.records(tables, context)[-1].id[0] + 1, record.id[1])
        )

    def relabelled(self, record: Record) -> Cells:
        return {**record.metadata, "trigger": "milestone"}

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        """The decision that it was taken after, and the event that names it."""
        run = [cells for cells in tables["events"] if cells["run_id"] == record.context]
        named = next(cells["sequence"] for cells in run if record.id[1] in cells["payload"])
        return [Row("events", cells) for cells in run if cells["sequence"] in (named - 1, named)]

    def rehash(self, tables: Tables) -> None:
        for cells in tables[self.table]:
            covered = json.loads(cells["body"])
            stale = covered.pop("integrity_hash")
            cells["integrity_hash"] = _hash(covered)
            cells["body"] = cells["body"].replace(stale, cells["integrity_hash"])


def _triggered(body: str, trigger: str) -> str:
    return re.sub(r'"trigger":"\w*"', f'"trigger":"{trigger}"', body, count=1)


def _hash(covered: Cells) -> str:
    return sha256(json.dumps(covered, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def Editor(reach: Reach) -> Checkpoints | Events:
    return Checkpoints(reach) if reach.options["records"] == "checkpoints" else Events(reach)
