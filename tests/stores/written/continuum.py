"""A record is a row of `events`, in a run's chain of hashes."""

import json
from dataclasses import replace
from hashlib import sha256

from amibench.editors.rows import RowEditor
from amibench.method.editor import Record
from amibench.model import Reach
from amibench.storage.folder import Folder
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Storage, Tables


class Editor(RowEditor):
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


def _hash(covered: Cells) -> str:
    return sha256(json.dumps(covered, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
