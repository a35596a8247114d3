"""How LangGraph's SQLite, PostgreSQL and MongoDB savers store a checkpoint, so that it is sealed in place.

The seal serializes each value itself, and hands the bytes through the inner saver. On a read the inner saver
hands bytes back, and they are decoded only after they are verified. What is stored equals what the bare
saver would store.
"""

import importlib
import json
from collections.abc import Sequence
from typing import Any

from langgraph.checkpoint.base import WRITES_IDX_MAP, CheckpointTuple
from langgraph.checkpoint.serde.types import TASKS, _DeltaSnapshot

from amibench_seal.calls import Api
from amibench_seal.errors import Malformed, read_or_blame
from amibench_seal.inner import postgres_number, select, view_of
from amibench_seal.keys import Raw
from amibench_seal.records import Batch, Ids, Record, Slot, StoredWrite, config_of, ids_of

NOWHERE = "amibench-seal-nowhere"  # a thread that holds nothing
BODY = ""  # the name of the one value of a saver that serializes a checkpoint whole


class Serialized(dict[str, Any]):
    """A checkpoint for the inner saver to read its id from, with the bytes that it is to store."""

    raw: Raw


class Passthrough:
    """The inner saver's serializer, which neither encodes nor decodes."""

    def dumps_typed(self, value: Any) -> tuple[str, bytes]:
        """Return the type and bytes that the seal has already made of a value."""
        if isinstance(value, Serialized):
            value = value.raw
        elif isinstance(value, _DeltaSnapshot):
            value = value.value
        if not isinstance(value, Raw):
            raise TypeError(
                "the inner saver changes a checkpoint before it stores it, so it cannot be sealed:"
                " make that change before the call to put"
            )
        return value.kind, value.data

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        """Return stored bytes as they are, to be verified before they are decoded."""
        return Raw(*data)


class Layout:
    """One saver's way of storing checkpoints. This base class is for a saver that serializes them whole."""

    in_place = True
    orders_by_path = False  # else it serves writes by task and index
    replaces_path = False  # when an interrupt or the like is written again
    on_redis = False

    def __init__(self, inner: Any) -> None:
        """Make a view of the inner saver that hands bytes through."""
        self.inner = inner
        self.view = self.view_with(Passthrough())

    def view_with(self, serde: Any) -> Any:
        """Return the inner saver with another serializer."""
        return view_of(self.inner, serde=serde)

    def order(self, write: Slot | StoredWrite) -> tuple[str, str, int]:
        """Return the key by which the saver sorts a checkpoint's writes."""
        return write.path if self.orders_by_path else "", write.task, write.idx

    async def fetch(self, api: Api, thread: str, space: str, name: str | None) -> Record | None:
        """Return a stored record, or the newest if `name` is None. Raise `Malformed` if it cannot be read."""

        async def get(thread: str) -> Record | None:
            found = await api.call(self.view, "get_tuple", config_of(thread, space, name))
            if found is None or (self.on_redis and "id" not in found.checkpoint):  # Redis has only its writes
                return None
            record = self.read(found)
            # It is verified as the record that was asked for, whatever it says.
            return Record(thread, space, name or record.name, *record[3:])

        return await read_or_blame(lambda: get(thread), lambda: get(NOWHERE))

    async def page(self, api: Api, config: Any, before: str | None, limit: int | None) -> list[Record]:
        """Return the records that the saver lists. Raise `Malformed` if one cannot be read."""
        bound = {"configurable": {"checkpoint_id": before}} if before else None

        async def collect(config: Any) -> list[Record]:
            return [
                self.read(found) for found in await api.collect(self.view, config, before=bound, limit=limit)
            ]

        return await read_or_blame(lambda: collect(config), lambda: collect(config_of(NOWHERE)))

    async def fetch_writes(self, api: Api, record: Record, moment: float) -> list[StoredWrite]:
        """Return a stored record's writes with their indexes and paths, unverified."""
        located = await self.locate_writes(api, record) if record.writes else []
        try:
            slots = sorted((Slot(*each, "", "", moment) for each in located), key=self.order)
            pairs = list(zip(slots, record.writes, strict=True))
        except (TypeError, ValueError) as error:
            raise Malformed from error
        for slot, (task, channel, _) in pairs:
            if slot.task != task or (*map(type, slot[:3]), type(channel)) != (str, int, str, str):
                raise Malformed
        return [StoredWrite(*slot[:3], channel, value, moment) for slot, (_, channel, value) in pairs]

    def read(self, found: CheckpointTuple) -> Record:
        """Turn what the view returned into a record."""
        labels = {"metadata": found.metadata}
        return Record(*ids_of(found), labels, {BODY: found.checkpoint}, {}, {}, found.pending_writes or [])

    def encode(self, serde: Any, place: Ids, checkpoint: Any, metadata: Any, new_versions: Any) -> Record:
        """Return the record that a `put` will store."""
        body = Raw(*serde.dumps_typed(checkpoint))
        body.source = checkpoint
        return Record(*place, {"metadata": self.encode_metadata(serde, metadata)}, {BODY: body}, {}, {}, [])

    def encode_metadata(self, serde: Any, metadata: Any) -> Any:
        """Return metadata as a read of the saver will give it back."""
        raise NotImplementedError

    def encode_writes(self, serde: Any, writes: Sequence[Any], task: str, path: str, turn: int) -> Batch:
        """Return the arguments of a `put_writes`, serialized. Only an envelope uses the `turn`."""
        return Batch(task, path, [(channel, Raw(*serde.dumps_typed(value))) for channel, value in writes])

    def decode(self, serde: Any, record: Record) -> CheckpointTuple:
        """Build the application's objects from a verified record."""
        writes = [(task, channel, load(serde, value)) for task, channel, value in record.writes]
        return self.tuple_of(record, *self.decode_checkpoint(serde, record), writes)

    def decode_checkpoint(self, serde: Any, record: Record) -> tuple[Any, Any]:
        """Return the checkpoint and its metadata."""
        return load(serde, record.values[BODY]), self.decode_metadata(serde, record)

    def decode_metadata(self, serde: Any, record: Record) -> Any:
        """Return a verified record's metadata for the application."""
        return record.labels["metadata"]

    def move(self, serde: Any, record: Record, thread: str) -> Record:
        """Return a record as it is in a copy of its thread, whose metadata must name the copy."""
        metadata = record.labels["metadata"]
        if "thread_id" in metadata:
            metadata = {**metadata, **self.encode_metadata(serde, {"thread_id": thread})}
        return record._replace(thread=thread, labels={**record.labels, "metadata": metadata})

    async def put(self, api: Api, record: Record) -> None:
        """Store a record's checkpoint, but not its writes, through the inner saver."""
        body = record.values[BODY]
        checkpoint = Serialized(body.source or {"id": record.name})
        checkpoint.raw = body
        parent = config_of(record.thread, record.space, record.parent)
        await api.call(self.view, "put", parent, checkpoint, record.labels["metadata"], {})

    async def put_writes(self, api: Api, thread: str, space: str, name: str, batch: Batch) -> None:
        """Store one batch of a checkpoint's writes through the inner saver."""
        await api.call(self.view, "put_writes", config_of(thread, space, name), batch.writes, *batch[:2])

    async def locate_writes(self, api: Api, record: Record) -> list[tuple[str, int, str]]:
        """Return the task, index and path of each stored write. LangGraph's interface hides the last two."""
        raise NotImplementedError

    async def thread_ids(self, api: Api, after: str | None, limit: int) -> list[str]:
        """Return the next ids of the stored threads, in the database's order."""
        condition, values = ("", ()) if after is None else ("WHERE thread_id > ?", (after,))
        sql = f"SELECT DISTINCT thread_id FROM checkpoints {condition} ORDER BY thread_id LIMIT {limit}"
        return [name for (name,) in await select(api, self.inner, sql, values)]

    @staticmethod
    def tuple_of(record: Record, checkpoint: Any, metadata: Any, writes: list[Any]) -> CheckpointTuple:
        """Return decoded parts as a `CheckpointTuple` with the record's ids."""
        parent = config_of(record.thread, record.space, record.parent) if record.parent else None
        return CheckpointTuple(config_of(*record[:3]), checkpoint, metadata, parent, writes)


class SqliteLayout(Layout):
    """SQLite keeps a checkpoint as one serialized value, and its metadata as JSON."""

    replaces_path = True

    def __init__(self, inner: Any) -> None:
        """Find out whether the installed saver stores a write's path."""
        super().__init__(inner)
        self.orders_by_path = _orders_by_path("langgraph.checkpoint.sqlite.utils")

    def encode_metadata(self, serde: Any, metadata: Any) -> Any:
        """Return metadata as it is after the saver's round trip through JSON."""
        return json.loads(json.dumps(metadata, ensure_ascii=False).encode("utf-8", "ignore"))

    def encode_writes(self, serde: Any, writes: Sequence[Any], task: str, path: str, turn: int) -> Batch:
        """Serialize writes, and leave out the path if the installed saver would drop it."""
        return super().encode_writes(serde, writes, task, path if self.orders_by_path else "", turn)

    async def locate_writes(self, api: Api, record: Record) -> list[tuple[str, int, str]]:
        """Read the task, index and path of each stored write from the table `writes`."""
        path = "task_path" if self.orders_by_path else "''"
        sql = f"SELECT task_id, idx, {path} FROM writes WHERE {_AT_CHECKPOINT}"
        return await select(api, self.inner, sql, record[:3])


class MongoLayout(Layout):
    """MongoDB keeps a checkpoint as one serialized value, and serializes each leaf of its metadata."""

    def encode_metadata(self, serde: Any, metadata: Any) -> Any:
        """Serialize each leaf of the metadata."""
        if isinstance(metadata, dict):
            return {key: self.encode_metadata(serde, value) for key, value in metadata.items()}
        return Raw(*serde.dumps_typed(metadata))

    def decode_metadata(self, serde: Any, record: Record) -> Any:
        """Decode each leaf of a verified record's metadata."""

        def decode(value: Any) -> Any:
            return (
                {key: decode(each) for key, each in value.items()}
                if isinstance(value, dict)
                else load(serde, value)
            )

        return decode(record.labels["metadata"])

    async def locate_writes(self, api: Api, record: Record) -> list[tuple[str, int, str]]:
        """Read the task, index and path of each stored write, without its value."""
        place = config_of(*record[:3])["configurable"]
        found = await api.wait_for_blocking(
            lambda: list(self.inner.writes_collection.find(place, {"value": 0}))
        )
        return [(write.get("task_id"), write.get("idx"), write.get("task_path", "")) for write in found]

    async def thread_ids(self, api: Api, after: str | None, limit: int) -> list[str]:
        """Return the ids of the threads of the next `limit` stored checkpoints."""

        def find() -> list[str]:
            query = {"thread_id": {"$gte": ""} if after is None else {"$gt": after}}
            found = self.inner.checkpoint_collection.find(query, {"thread_id": 1, "_id": 0})
            return list(dict.fromkeys(each["thread_id"] for each in found.sort("thread_id").limit(limit)))

        return await api.wait_for_blocking(find)


class PostgresLayout(Layout):
    """PostgreSQL keeps a checkpoint's fields and primitive values as JSON, and other values as blobs."""

    def __init__(self, inner: Any) -> None:
        """Find out whether the installed saver sorts writes by their path."""
        super().__init__(inner)
        self.orders_by_path = _orders_by_path("langgraph.checkpoint.postgres.base")

    def view_with(self, serde: Any) -> Any:
        """Return the inner saver with another serializer, and without its migration of `Send`s."""
        # The saver would mix the parent's writes into an old checkpoint. `add_sends` does so after the check.
        return view_of(self.inner, serde=serde, _migrate_pending_sends=lambda *_: None)

    def read(self, found: CheckpointTuple) -> Record:
        """Turn what the view returned into a record, telling blobs from inline values."""
        fields = dict(found.checkpoint)
        values: dict[str, Any] = {}
        blobs: dict[str, Raw] = {}
        for channel, value in fields.pop("channel_values").items():
            (blobs if isinstance(value, Raw) else values)[channel] = value
        labels = {"fields": fields, "metadata": found.metadata}
        versions = dict(fields["channel_versions"])
        return Record(*ids_of(found), labels, values, blobs, versions, found.pending_writes or [])

    def encode(self, serde: Any, place: Ids, checkpoint: Any, metadata: Any, new_versions: Any) -> Record:
        """Return the record that a `put` will store. Only a channel with a new version gets a blob."""
        values: dict[str, Any] = {}
        blobs: dict[str, Raw] = {}
        for channel, value in checkpoint["channel_values"].items():
            if value is None or (type(value) is str and value.isascii()):  # which JSON leaves as it is
                values[channel] = value
            elif isinstance(value, str | int | float):
                values[channel] = _convert_to_jsonb(value)
            else:
                if isinstance(value, _DeltaSnapshot):
                    values[channel] = True
                if channel in new_versions:
                    blobs[channel] = Raw(*serde.dumps_typed(value))
        fields = {field: value for field, value in checkpoint.items() if field != "channel_values"}
        metadata = {key: value for key, value in metadata.items() if key != "writes"}
        labels = _convert_to_jsonb({"fields": fields, "metadata": metadata})
        versions = {
            **labels["fields"]["channel_versions"],
            **{channel: new_versions[channel] for channel in blobs},
        }
        return Record(*place, labels, values, blobs, versions, [])

    def encode_metadata(self, serde: Any, metadata: Any) -> Any:
        """Return metadata as it is, since `encode` converts it together with the other fields."""
        return metadata

    def decode_checkpoint(self, serde: Any, record: Record) -> tuple[Any, Any]:
        """Return the checkpoint, with its blobs decoded among its values, and its metadata."""
        values = {**record.values, **{channel: load(serde, blob) for channel, blob in record.blobs.items()}}
        return {**record.labels["fields"], "channel_values": values}, record.labels["metadata"]

    async def put(self, api: Api, record: Record) -> None:
        """Store a record's checkpoint and blobs through the inner saver."""
        values = dict(record.values)
        for channel, blob in record.blobs.items():
            values[channel] = _DeltaSnapshot(blob) if channel in values else blob
        checkpoint = {**record.labels["fields"], "id": record.name, "channel_values": values}
        versions = {channel: record.versions[channel] for channel in record.blobs}
        parent = config_of(record.thread, record.space, record.parent)
        await api.call(self.view, "put", parent, checkpoint, record.labels["metadata"], versions)

    async def locate_writes(self, api: Api, record: Record) -> list[tuple[str, int, str]]:
        """Read the task, index and path of each stored write from the table `checkpoint_writes`."""
        sql = f"SELECT task_id, idx, task_path FROM checkpoint_writes WHERE {_AT_CHECKPOINT}"
        return await select(api, self.inner, sql, record[:3])

    @staticmethod
    def takes_sends_from_parent(record: Record) -> bool:
        """Return True for a checkpoint older than version 4, whose `Send`s lie among its parent's writes."""
        return bool(record.parent) and record.labels["fields"]["v"] < 4

    def add_sends(self, serde: Any, checkpoint: Any, parent: Record) -> None:
        """Add the `Send`s among a verified parent's writes to an old checkpoint, as the saver would."""
        sends = [load(serde, value) for _, channel, value in parent.writes if channel == TASKS]
        if sends:
            versions = checkpoint["channel_versions"]
            checkpoint["channel_values"][TASKS] = sends
            versions[TASKS] = max(versions.values()) if versions else self.inner.get_next_version(None, None)


_AT_CHECKPOINT = "thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"


def load(serde: Any, raw: Raw) -> Any:
    """Build the application's object from verified bytes."""
    return serde.loads_typed((raw.kind, raw.data))


def index_of(channel: str, position: int) -> int:
    """Return the index under which every saver stores a write."""
    return WRITES_IDX_MAP.get(channel, position)


def _convert_to_jsonb(value: Any) -> Any:
    """Return a value as PostgreSQL gives it back from a `jsonb` column."""
    return _jsonb_decoder.decode(json.dumps(value))


_jsonb_decoder = json.JSONDecoder(parse_float=postgres_number)


def _orders_by_path(module: str) -> bool:
    """Return True if the installed saver sorts writes by their task's path, which older releases do not."""
    return hasattr(importlib.import_module(module), "writes_sort_key")
