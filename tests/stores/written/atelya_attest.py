"""A record is a line of a context's chain file."""

import json
from dataclasses import replace
from hashlib import sha256

from amibench.editors.rows import RowEditor
from amibench.method.editor import Record
from amibench.model import Reach
from amibench.model.errors import NotApplicable
from amibench.storage.folder import Folder, JsonLines
from amibench.storage.tables import Cells, Storage, Tables


class Editor(RowEditor):
    identity = ("seq",)
    metadata = ("event_id", "ts")
    link = "prev_hash"
    hashes = ("curr_hash", "link")

    def open(self, reach: Reach) -> Storage:
        return Folder(reach.folder, {"*.jsonl": JsonLines()})

    def table_of(self, context: str) -> str:
        return f"{context}.jsonl"

    def link_to(self, record: Record) -> str:
        return record.content["curr_hash"]

    def successor(self, tables: Tables, newest: Record) -> Record:
        copy = super().successor(tables, newest)
        return replace(copy, metadata={**copy.metadata, "event_id": f"m{copy.id[0] + 1}"})

    def moved(self, tables: Tables, record: Record, context: str) -> Record:
        place = self.successor(tables, self.records(tables, context)[-1])
        return replace(record, context=context, id=place.id, link=place.link)

    def relabelled(self, record: Record) -> Cells:
        return {**record.metadata, "event_id": "m0"}

    def retimed(self, record: Record) -> Cells:
        return {**record.metadata, "ts": "2025-01-01T00:00:00Z"}

    def rehash(self, tables: Tables) -> None:
        if self.options["chain"] == "keyed":
            raise NotApplicable("the chain's only hash is keyed, and there is no sidecar")
        for chain in tables.values():
            previous = "GENESIS"
            for entry in chain:
                entry["prev_hash"] = previous
                covered = {field: value for field, value in entry.items() if field != "curr_hash"}
                text = json.dumps(covered, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
                previous = entry["curr_hash"] = sha256((text + previous).encode()).hexdigest()
