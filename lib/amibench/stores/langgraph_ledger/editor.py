"""SqliteSaver's records. Where the ledger is inside the store, each thread's log is a sidecar."""

import json
from hashlib import sha256
from typing import Any

from amibench.method.editor import Record
from amibench.model import Reach
from amibench.model.errors import NotApplicable
from amibench.storage.folder import Folder, JsonLines
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Storage, Tables
from amibench.stores.langgraph_sqlite import editor as sqlite

SNAPSHOT = "state/snapshot"
LOGS_STAY = "a line cannot move without breaking the chain; the variant `rehashed` rewrites the log"


class Editor(sqlite.Editor):
    """The SQLite editor, which can also rewrite the logs."""

    def open(self, reach: Reach) -> Storage:
        """Open the database, and the logs as JSON Lines."""
        return Folder(reach.folder, {"checkpoints.db": Sqlite(), "traces/*.jsonl": JsonLines()})

    def after_seeding(self, tables: Tables, expected: dict[str, Any]) -> Any:
        """Exempt the logs from replays, since a moved line would only break their chain."""
        editor = super().after_seeding(tables, expected)
        self.exempt = {**self.exempt, **dict.fromkeys(self.sidecars(tables), LOGS_STAY)}
        return editor

    def sidecars(self, tables: Tables) -> list[str]:
        """List the logs that lie inside the store."""
        return [name for name in tables if name.startswith("traces/")]

    def rehash(self, tables: Tables) -> None:
        """Make each log describe the edited checkpoints, and chain it anew if that needs no key."""
        if self.options["ledger"] == "outside":
            raise NotApplicable("every hash is in the ledger, outside the store")
        for name in self.sidecars(tables):
            thread = name.removeprefix("traces/").removesuffix(".jsonl")
            tables[name] = _rewrite_log(self.records(tables, thread), tables[name])
            if self.options["chain"] == "unkeyed":
                _rechain(tables[name])


def _rewrite_log(records: list[Record], log: list[Cells]) -> list[Cells]:
    """Return the log cut where it first names a missing checkpoint, with a true snapshot of each record."""
    unlogged = {record.id[-1]: record for record in records}
    mended = []
    for event in log:
        if event["kind"] == SNAPSHOT:
            if event["payload"]["checkpoint_id"] not in unlogged:
                break
            event = _build_snapshot(event, unlogged.pop(event["payload"]["checkpoint_id"]))
            last = event
        mended.append(event)
    for record in unlogged.values():
        mended.append({**_build_snapshot(last, record), "seq": len(mended), "prev": mended[-1]["id"]})
    return mended


def _build_snapshot(like: Cells, record: Record) -> Cells:
    """Return a snapshot event like this one, with the record's ids and hashes."""
    kind, blob = record.content["type"], record.content["checkpoint"]
    claims = {
        "checkpoint_id": record.id[-1],
        "parent_checkpoint_id": record.link,
        "checkpoint_sha256": sha256(kind.encode() + b"\0" + blob).hexdigest(),
        "label": f"cp_{sha256(blob).hexdigest()[:16]}",
    }
    return {**like, "payload": like["payload"] | claims}


def _rechain(log: list[Cells]) -> None:
    """Recompute each event's `prev` and `id`, as the library's unkeyed SHA-256 chain has them."""
    previous = "0" * 64
    for event in log:
        event["prev"] = previous
        covered = {field: value for field, value in event.items() if field != "id"}
        text = json.dumps(covered, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        previous = event["id"] = sha256(text.encode()).hexdigest()
