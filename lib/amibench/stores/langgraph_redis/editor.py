"""RedisSaver's keys. A record is a JSON document under `checkpoint:`, and its writes are documents too.

The saver finds a thread's newest checkpoint by a pointer, and a checkpoint's writes by a flag in it and
a sorted set of their keys. An edit that left these behind would go unread, so all three are kept true.
"""

from base64 import b64encode
from dataclasses import replace
from typing import Any

from amibench.method.editor import Head, Record
from amibench.storage.encodings import MSGPACK
from amibench.storage.redis.database import EXPIRES, KEY, TYPE, Redis
from amibench.storage.tables import Cells, Row, Tables, remove
from amibench.stores._langgraph.checkpoints import FILED_UNDER, fields_of
from amibench.stores._langgraph.editor import CheckpointEditor

POINTERS, WRITE_KEYS, FLAG = "checkpoint_latest", "write_keys_zset", "has_writes"


class Editor(CheckpointEditor):
    """The editor of RedisSaver's documents, pointers and sets of writes."""

    database = Redis
    table = "checkpoint"
    writes = "checkpoint_write"
    value = "blob"
    metadata = ("metadata", "source", "step", "run_id", "checkpoint_ts")
    root = "__empty__"
    listings = (WRITE_KEYS,)
    placing = (KEY, FLAG)
    housekeeping = (KEY, TYPE, EXPIRES)

    def records(self, tables: Tables, context: str) -> list[Record]:
        """List the thread's checkpoints, each with the set members that list its delta writes."""
        listings = _index_listings(tables)
        return [
            replace(record, link=record.link or None, rows=_add_listings(listings, list(record.rows)))
            for record in super().records(tables, context)
        ]

    def cells(self, record: Record) -> Cells:
        """Return the record as a document under its key, with `has_writes` off until `move_head` sets it."""
        cells = {**super().cells(record), str(self.link): record.link or ""}
        return {KEY: _build_key(self.table, cells), **cells, FLAG: False}

    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        """Overwrite the document, give it the key of its new owner and id, and list its delta writes anew."""
        super().replace(tables, old, new)
        old.rows[0].cells[KEY] = self.cells(new)[KEY]
        self._refile(tables, old)

    def delete(self, tables: Tables, record: Record) -> None:
        """Delete the document, and take its delta writes out of their set."""
        super().delete(tables, record)
        self._refile(tables, record)

    def insert(self, tables: Tables, record: Record) -> None:
        """Add the document, and list its delta writes in their set."""
        super().insert(tables, record)
        self._refile(tables, None)

    def serialized(self, value: Any, column: str) -> Cells:
        """Return the fields that store a value as msgpack in base64."""
        return {"type": "msgpack", column: b64encode(MSGPACK.encode(value)).decode()}

    def relabelled(self, record: Record) -> Cells:
        """Change `source` in the metadata, and also the copy of it by which the search index filters."""
        cells = super().relabelled(record)
        return {**cells, "source": (fields_of(cells["metadata"]) or {})["source"]}

    def retimed(self, record: Record) -> Cells:
        """Move `checkpoint_ts`, which counts milliseconds, back by a day."""
        a_day = 86_400_000
        return {**record.metadata, "checkpoint_ts": record.metadata["checkpoint_ts"] - a_day}

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        """List the checkpoint's writes with their set members, and the pointers of namespaces that go too."""
        found = super().traces(tables, record)
        outer = {row.cells[KEY] for row in found if row.table == self.table}
        pointers = [Row(POINTERS, cells) for cells in tables.get(POINTERS, []) if cells["value"] in outer]
        return [*_add_listings(_index_listings(tables), found), *pointers]

    def filed(self, write: Cells) -> list[Row]:
        """Return the write under its key, and the set member that lists it."""
        write = dict(write)
        return [Row(self.writes, write), self._assign_key(write)]

    def head(self, tables: Tables, context: str) -> Head | None:
        """Return the `checkpoint_latest` pointer, and the two newest documents, whose flags may change."""
        pointer = self._find_pointer(tables, context)
        records = self.records(tables, context)
        named = (record.id for record in records if pointer and record.rows[0].cells[KEY] == pointer["value"])
        flagged = tuple(record.rows[0] for record in records[-2:])
        return Head(next(named, None), (Row(POINTERS, pointer), *flagged)) if pointer else None

    def move_head(self, tables: Tables, context: str) -> None:
        """Point `checkpoint_latest` at the newest document or delete it, and flag those that have writes."""
        pointer = self._find_pointer(tables, context)
        documents = [record.rows[0].cells for record in self.records(tables, context)]
        if pointer and documents:
            pointer["value"] = documents[-1][KEY]
        elif pointer:
            remove(tables, Row(POINTERS, pointer))
        listed = {cells[KEY] for cells in tables.get(WRITE_KEYS, [])}
        for document in documents[-2:]:  # no edit files a write under an older one that had none
            document[FLAG] = document[FLAG] or _build_key(WRITE_KEYS, document) in listed

    def _find_pointer(self, tables: Tables, context: str) -> Cells | None:
        """Return the thread's `checkpoint_latest` key, if it exists."""
        key = f"{POINTERS}:{self.owner_of(context)}:{self.namespace}"
        return next((cells for cells in tables.get(POINTERS, []) if cells[KEY] == key), None)

    def _refile(self, tables: Tables, old: Record | None) -> None:
        """Strike the delta writes of `old` off their sets, and file those that were just added."""
        if old:
            for row in old.rows:
                if row.table == WRITE_KEYS:
                    remove(tables, row)
        tables[WRITE_KEYS] += [
            self._assign_key(cells).cells for cells in tables[self.writes] if KEY not in cells
        ]

    def _assign_key(self, write: Cells) -> Row:
        """Give a write its key, and return the row that lists it."""
        write[KEY] = _build_key(self.writes, write, write["task_id"], write["idx"])
        listing = {
            KEY: _build_key(WRITE_KEYS, write),
            TYPE: "zset",
            "member": write[KEY],
            "score": float(write["idx"]),
        }
        return Row(WRITE_KEYS, listing)


def _build_key(prefix: str, cells: Cells, *more: Any) -> str:
    """Join a prefix, the thread, the namespace, the checkpoint id and any further parts into a key."""
    return ":".join(map(str, (prefix, *(cells[column] for column in FILED_UNDER), *more)))


def _index_listings(tables: Tables) -> dict[str, Row]:
    """Map each write's key to the set member that lists it."""
    return {cells["member"]: Row(WRITE_KEYS, cells) for cells in tables.get(WRITE_KEYS, [])}


def _add_listings(listings: dict[str, Row], rows: list[Row]) -> tuple[Row, ...]:
    """Return the rows, followed by the set members that list any of them."""
    return (*rows, *(listings[row.cells[KEY]] for row in rows if row.cells[KEY] in listings))
