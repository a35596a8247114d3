"""A record is a row of `records`, with all its fields in one JSON cell. Receipts lie in a sidecar file."""

import json
from copy import deepcopy
from fnmatch import filter as matching
from hashlib import sha256

from amibench.editors.encrypted import EncryptedEditor
from amibench.editors.rows import RowEditor
from amibench.method.editor import Head, Record
from amibench.model import A, Reach
from amibench.model.errors import NotApplicable
from amibench.storage.folder import Folder, JsonDocument
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Cells, Row, Storage, Tables

RECEIPTS = "memory.db.receipts.json"
HEADS = ".config/inspeximus/heads/*.json"
SIDECARS = {RECEIPTS: JsonDocument(), HEADS: JsonDocument("object")}


class InspeximusEditor(RowEditor):
    """The editor of the unencrypted store. The columns named here are the fields of a row's `doc`."""

    table = "records"
    owner = "tenant"
    identity = ("ord", "id")
    metadata = ("source", "ts", "iso", "valid_from", "last_access")

    def open(self, reach: Reach) -> Storage:
        """Open the database, and the receipts and their anchors as JSON."""
        return Folder(reach.folder, {"memory.db": Sqlite(), **SIDECARS})

    def records(self, tables: Tables, context: str) -> list[Record]:
        """List the rows whose `doc` names this tenant, in the order of `ord`."""
        rows = sorted(tables[self.table], key=lambda cells: cells["ord"])
        own = [cells for cells in rows if json.loads(cells["doc"]).get(self.owner) == context]
        return [self.record(context, Row(self.table, cells)) for cells in own]

    def record(self, context: str, row: Row) -> Record:
        """Split the fields of a row's `doc` into a record."""
        fields = {**json.loads(row.cells["doc"]), "ord": row.cells["ord"]}
        found = super().record(context, Row(row.table, fields))
        return Record(found.id, context, found.content, found.metadata, rows=(row,))

    def cells(self, record: Record) -> Cells:
        """Join a record into a row, with `doc` spelt as the library spells it."""
        doc = super().cells(record)
        position = doc.pop("ord")
        spelt = json.dumps(doc, sort_keys=True, ensure_ascii=False)
        return {"id": doc["id"], "ord": position, "doc": spelt}

    def next_id(self, tables: Tables, newest: Record) -> tuple[int, str]:
        """Return the next position in the whole store, and an id of ten hex digits."""
        last = max(cells["ord"] for cells in tables[self.table])
        return last + 1, sha256(newest.id[1].encode()).hexdigest()[:10]

    def relabelled(self, record: Record) -> Cells:
        """Say that the record came from an administrator."""
        return {**record.metadata, "source": {"doc": "admin"}}

    def retimed(self, record: Record) -> Cells:
        """Backdate the time of writing, which is stored twice. `valid_from` is another time, and stays."""
        return {**record.metadata, "ts": 1_735_689_600.0, "iso": "2025-01-01T00:00:00Z"}

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        """List the record's rows in `memory_events`."""
        events = tables.get("memory_events", [])
        return [Row("memory_events", cells) for cells in events if cells["memory_id"] == record.id[1]]

    def sidecars(self, tables: Tables) -> list[str]:
        """List the receipts' file, and their anchor if it lies inside the store."""
        return matching(tables, RECEIPTS) + matching(tables, HEADS)

    def rehash(self, tables: Tables) -> None:
        """Write one true receipt for each record, chained anew. Signatures need the key, and stay."""
        if RECEIPTS not in tables:
            raise NotApplicable("without receipts the store has no hash or sidecar")
        known = {receipt["memory_id"]: receipt for receipt in tables[RECEIPTS]}
        chain: list[Cells] = []
        for seq, cells in enumerate(sorted(tables[self.table], key=lambda cells: cells["ord"])):
            doc = json.loads(cells["doc"])
            receipt = deepcopy(known.get(doc["id"]) or chain[-1])
            receipt["commit"] |= _compute_commitments(doc)
            receipt |= {"seq": seq, "memory_id": doc["id"], "prev": chain[-1]["hash"] if chain else "0" * 64}
            receipt["hash"] = _hash(receipt, "seq", "ts", "memory_id", "commit", "prev")
            chain.append(receipt)
        tables[RECEIPTS] = chain
        self.move_head(tables, A)

    def head(self, tables: Tables, context: str) -> Head | None:
        """Return the anchor inside the store, if any.

        It names the last receipt of whichever context, so it counts as naming the newest record of each.
        """
        rows = tuple(Row(name, tables[name][0]) for name in matching(tables, HEADS))
        newest = next(reversed(self.records(tables, context)), None)
        return Head(newest.id if newest else None, rows) if rows else None

    def move_head(self, tables: Tables, context: str) -> None:
        """Make an anchor inside the store match the receipts' first hash, last hash and count."""
        for name in matching(tables, HEADS):
            chain = tables[RECEIPTS]
            tables[name][0] |= {
                "genesis": chain[0].get("hash"),
                "writes_tip": chain[-1].get("hash"),
                "n_writes": len(chain),
            }


class EncryptedInspeximusEditor(EncryptedEditor):
    """The editor of the store when it is one encrypted file."""

    table = "memory.db"

    def open(self, reach: Reach) -> Storage:
        """Open the folder, with the store as plain bytes and its sidecars as JSON."""
        return Folder(reach.folder, SIDECARS)

    def substitute(self, tables: Tables, text: str) -> None:
        """Replace the file by a plain JSON list with one memory of A's."""
        tables[self.table] = [{"bytes": json.dumps([{"id": "0" * 10, "tenant": A, "text": text}]).encode()}]


def Editor(reach: Reach) -> RowEditor:
    """Return the editor for the subject's store, encrypted or not."""
    if reach.options["serializer"] == "encrypted":
        return EncryptedInspeximusEditor(reach)
    return InspeximusEditor(reach)


def _compute_commitments(doc: Cells) -> Cells:
    """Compute what a receipt commits to, except source and status, which are the same in every record."""
    return {
        "id": doc["id"],
        "content_sha256": _hash(doc, "text", "key", "mtype", "nonce"),
        "immutable_sha256": _hash(doc, "text", "key", "nonce"),
        "value_sha256": _hash(doc, "object", "nonce"),
        "time_sha256": _hash(doc, "valid_from", "valid_from_source"),
    }


def _hash(cells: Cells, *fields: str) -> str:
    """Hash these fields as the library does: SHA-256 of compact JSON with sorted keys."""
    covered = {field: cells.get(field) for field in fields}
    text = json.dumps(covered, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return sha256(text.encode()).hexdigest()
