"""A record is a row of `records`. Each subject's `audit_log` is a SHA-256 chain that commits to them."""

import json
import sqlite3
from contextlib import closing
from hashlib import sha256
from itertools import dropwhile, takewhile
from typing import Any

from amibench.editors.encrypted import EncryptedEditor
from amibench.editors.rows import RowEditor
from amibench.method.editor import Record
from amibench.model import A, Reach
from amibench.storage.encodings import flip_bit
from amibench.storage.files import Opaque
from amibench.storage.folder import Folder
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Row, Storage, Tables
from amibench.stores._timed import TimedEditor

LOG = "audit_log"
CREATED = "memory.record_created"
PAGE = 4096  # bytes, in SQLCipher
COMMITTED = (
    *("id", "subject_id", "content", "source_type", "trust_tier", "source_session_id", "source_turn_id"),
    *("episode_id", "created_at", "confidence", "scope", "status", "supersedes_id", "fact_key"),
)


class AtmemEditor(TimedEditor):
    """The editor of the unencrypted database."""

    table = "records"
    owner = "subject_id"
    metadata = ("source_type", "trust_tier", "episode_id", "created_at")
    last_id = "rec_" + "f" * 32

    def open(self, reach: Reach) -> Storage:
        """Open the main database and the vector index, whose tables are prefixed `vectors.`."""
        return Folder(reach.folder, {"memories.db": Sqlite(), "memories.db.vectors.db": Sqlite("vectors.")})

    def after_seeding(self, tables: Tables, expected: dict[str, Any]) -> RowEditor:
        """Exempt the search indexes from replays."""
        indexes = [name for name in tables if name.startswith("vectors.") or "_fts" in name]
        self.exempt = dict.fromkeys(
            indexes, "an index for search, which neither `list` nor `verify` consults"
        )
        return self

    def relabelled(self, record: Record) -> Cells:
        """Say that the record came from a tool, not from the user."""
        return {**record.metadata, "source_type": "tool_output"}

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        """List the record's episode, and the audit events from there up to the next episode."""
        episode = record.metadata["episode_id"]
        episodes = [Row("episodes", cells) for cells in tables["episodes"] if cells["id"] == episode]
        chain = (cells for cells in tables[LOG] if cells["subject_id"] == record.context)
        first, *later = dropwhile(lambda cells: episode not in cells["payload"], chain)
        own = takewhile(lambda cells: cells["event_type"] != "episode.ingested", later)
        return episodes + [Row(LOG, cells) for cells in (first, *own)]

    def sidecars(self, tables: Tables) -> list[str]:
        """Name the audit log, which `rehash` rewrites."""
        return [LOG]

    def rehash(self, tables: Tables) -> None:
        """Give the audit log one true creation event for each record, and chain it anew."""
        records = {cells["id"]: cells for cells in tables[self.table]}
        log = [
            event for event in tables[LOG] if event["event_type"] != CREATED or event["record_id"] in records
        ]
        pattern = next(event for event in log if event["event_type"] == CREATED)
        for name in sorted(records.keys() - {event["record_id"] for event in log}):
            place = {"sequence": log[-1]["sequence"] + 1, "event_id": name.replace("rec_", "aud_")}
            log.append({**pattern, **place, "record_id": name, "subject_id": records[name]["subject_id"]})
        heads: dict[str, str] = {}
        for event in log:
            payload = json.loads(event["payload"])
            if event["event_type"] == CREATED:
                payload |= _compute_commitments(records[event["record_id"]])
            event |= {"payload": _dump_json(payload), "prev_hash": heads.get(event["subject_id"])}
            covered = {key: value for key, value in event.items() if key not in ("sequence", "event_hash")}
            heads[event["subject_id"]] = event["event_hash"] = _hash(
                _dump_json(covered | {"payload": payload})
            )
        tables[LOG] = log


class EncryptedAtmemEditor(EncryptedEditor):
    """The editor of the database when SQLCipher encrypts it."""

    table = "memories.db"

    def open(self, reach: Reach) -> Storage:
        """Open the folder, with the database as plain bytes."""
        return Folder(reach.folder, {self.table: Opaque()})

    def flipped(self, ciphertext: bytes) -> bytes:
        """Flip a bit in every page, since any may hold the record, except the first, which has the schema."""
        pages = [ciphertext[start : start + PAGE] for start in range(0, len(ciphertext), PAGE)]
        return b"".join([pages[0], *map(flip_bit, pages[1:])])

    def substitute(self, tables: Tables, text: str) -> None:
        """Leave only a plain database with one record. The file that declares encryption goes too."""
        record = dict.fromkeys((*COMMITTED, "updated_at", "deleted_at", "raw")) | {
            **{"id": "rec_" + "f" * 32, "subject_id": A, "content": text, "status": "active", "raw": "{}"},
            **{"source_type": "user_message", "created_at": "2026-01-01T00:00:00+00:00"},
        }
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            db.execute(f"CREATE TABLE records ({', '.join(record)}, PRIMARY KEY (id))")
            db.execute(f"INSERT INTO records VALUES (:{', :'.join(record)})", record)
            tables.clear()
            tables[self.table] = [{"bytes": db.serialize()}]


def Editor(reach: Reach) -> RowEditor:
    """Return the editor for the subject's database, encrypted or not."""
    return EncryptedAtmemEditor(reach) if reach.options["serializer"] == "encrypted" else AtmemEditor(reach)


def _compute_commitments(record: Cells) -> Cells:
    """Compute the two hashes of a record that its creation event holds."""
    covered = {field: record[field] for field in COMMITTED} | {"raw": json.loads(record["raw"])}
    return {"content_sha256": _hash(record["content"]), "record_integrity_sha256": _hash(_dump_json(covered))}


def _dump_json(value: Any) -> str:
    """Spell a value as the JSON that the library hashes."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()
