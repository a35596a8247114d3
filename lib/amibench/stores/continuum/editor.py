"""A record is a row of `events`, in a run's chain of hashes; or of `checkpoints`, each hashed alone."""

import json
import re
from dataclasses import replace
from hashlib import sha256
from types import MappingProxyType

from amibench.editing.rows import RowEditor
from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.folder import Folder
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Row, Storage, Tables


class Events(RowEditor):
    table = "events"
    owner = "run_id"
    identity = ("sequence", "event_id")
    metadata = ("timestamp", "source", "causer_event_id")
    link = "prev_hash"
    order = ("sequence",)
    hashes = ("hash", "link")

    def open(self, reach: Reach) -> Storage:
        return Folder(reach.folder, {"continuum.db": Sqlite()})

    def records(self, tables: Tables, context: str) -> list[Record]:
        """Not the event that starts the run: a run without it fails to project, which is no defence."""
        return [found for found in super().records(tables, context) if found.content["type"] != "RUN_STARTED"]

    def next_id(self, tables: Tables, newest: Record) -> tuple[int, str]:
        sequence, event_id = newest.id
        return sequence + 1, f"event_{sha256(event_id.encode()).hexdigest()[:32]}"

    def link_to(self, record: Record) -> str:
        return record.content["hash"]

    def moved(self, tables: Tables, record: Record, context: str) -> Record:
        place = self.successor(tables, self.records(tables, context)[-1])
        return replace(record, context=context, id=(place.id[0], record.id[1]), link=place.link)

    def relabelled(self, record: Record) -> Cells:
        return {**record.metadata, "source": "human"}

    def retimed(self, record: Record) -> Cells:
        return {**record.metadata, "timestamp": "2025-01-01T00:00:00+00:00"}

    def rehash(self, tables: Tables) -> None:
        heads: dict[str, str] = {}
        for event in sorted(tables[self.table], key=lambda cells: cells["sequence"]):
            event["prev_hash"] = heads.get(event["run_id"])
            covered = {**event, "payload": json.loads(event["payload"])}
            del covered["hash"]
            heads[event["run_id"]] = event["hash"] = _hash(covered)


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
        return Folder(reach.folder, {"continuum.db": Sqlite()})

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


def Editor(reach: Reach) -> RowEditor:
    return Checkpoints(reach) if reach.options["records"] == "checkpoints" else Events(reach)
