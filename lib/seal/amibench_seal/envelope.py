"""The layout for a saver that cannot be sealed in place, and for the threads of format 1.

The Redis saver encodes values again, and how another saver stores them is unknown. So each checkpoint, and
each call's writes, is serialized whole and stored as text inside plain JSON: an envelope.
"""

import json
import secrets
from base64 import b64decode, b64encode
from collections.abc import Sequence
from itertools import count
from typing import Any

import ormsgpack
from langgraph.checkpoint.base import WRITES_IDX_MAP, CheckpointTuple
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import EXT_DELTA_SNAPSHOT, JsonPlusSerializer
from langgraph.checkpoint.serde.types import _DeltaSnapshot

from amibench_seal.calls import Api, database_of
from amibench_seal.inner import redis_fields, view_of
from amibench_seal.keys import Raw, canonical
from amibench_seal.layouts import BODY, Layout, index_of
from amibench_seal.records import Batch, Ids, Record, StoredWrite, config_of, ids_of

VERSION = "seal1"  # of the envelope, which format 2 did not change
DATA = "__sealed__"
SEAL = "__seal__"  # "turn:", where a turn orders the writes. Format 1 put the row's tag after it
REDIS_LISTS = 10_000  # the Redis saver lists and deletes no more than this at once, and does not say so
_FIELDS = ("v", "id", "ts", "channel_versions", "versions_seen", "updated_channels")


class PlainJson:
    """The inner saver's serializer. It sees bytes that are not verified yet, so it builds no objects."""

    def dumps_typed(self, value: Any) -> tuple[str, bytes]:
        """Encode a value as canonical JSON."""
        return "json", canonical(value).encode()

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        """Decode JSON, and refuse any other type of value."""
        if data[0] != "json":
            raise ValueError("the seal did not write this value")
        return json.loads(data[1])


class Envelope(Layout):
    """The layout in which a checkpoint, or one call's writes, is stored as one text."""

    in_place = False

    def __init__(self, inner: Any) -> None:
        """Make a view of the inner saver that stores plain JSON."""
        self.inner = inner
        self.view = view_of(inner, serde=PlainJson())
        self.on_redis = database_of(inner) == "redis"

    def read(self, found: CheckpointTuple) -> Record:
        """Turn what the view returned into a record, without the writes of `reveal_writes`."""
        labels = {"fields": {field: found.checkpoint[field] for field in _FIELDS}, "metadata": found.metadata}
        writes = sorted(
            (write for write in found.pending_writes or () if write[0] != DATA), key=lambda w: w[0]
        )
        return Record(*ids_of(found), labels, dict(found.checkpoint["channel_values"]), {}, {}, writes)

    def encode(self, serde: Any, place: Ids, checkpoint: Any, metadata: Any, new_versions: Any) -> Record:
        """Return a record that wraps a checkpoint and shows only its id, time, source and step."""
        name = place[2]
        fields: tuple[Any, ...] = (4, name, str(checkpoint.get("ts")), {DATA: name, SEAL: name}, {}, None)
        shown = {key: metadata[key] for key in ("source", "step") if type(metadata.get(key)) in (str, int)}
        labels = {"fields": dict(zip(_FIELDS, fields, strict=True)), "metadata": shown}
        return Record(
            *place, labels, _wrap(serde, {"checkpoint": checkpoint, "metadata": metadata}, 0), {}, {}, []
        )

    def encode_writes(self, serde: Any, writes: Sequence[Any], task: str, path: str, turn: int) -> Batch:
        """Return one write under a task id of its own, since savers disagree on which of two stands."""
        ordinary = count()
        numbered = [
            [WRITES_IDX_MAP.get(channel) or next(ordinary), channel, value] for channel, value in writes
        ]
        value = _wrap(serde, {"task": task, "path": path, "writes": numbered}, turn)
        return Batch(f"{task}~{secrets.token_hex(6)}", "", [(writes[0][0], value)])

    def decode(self, serde: Any, record: Record) -> CheckpointTuple:
        """Build the application's objects from a verified record."""
        writes = [(write.task, write.channel, write.value) for write in self.decode_writes(serde, record)]
        return self.tuple_of(record, *self.decode_checkpoint(serde, record), writes)

    def decode_checkpoint(self, serde: Any, record: Record) -> tuple[Any, Any]:
        """Unwrap the checkpoint and its metadata, which in a copied thread names the copy."""
        content = _unwrap(serde, record.values)
        metadata = content["metadata"]
        if "thread_id" in metadata and "copied_to" in record.labels["metadata"]:
            metadata["thread_id"] = record.labels["metadata"]["copied_to"]
        return content["checkpoint"], metadata

    def decode_metadata(self, serde: Any, record: Record) -> Any:
        """Unwrap a verified record's metadata."""
        return self.decode_checkpoint(serde, record)[1]

    def decode_writes(self, serde: Any, record: Record) -> list[StoredWrite]:
        """Return the writes that stand, in the order in which LangGraph applies them."""
        standing: dict[tuple[str, int], StoredWrite] = {}
        for value in sorted((value for _, _, value in record.writes), key=turn_of):
            batch = _unwrap(serde, value)
            for idx, channel, content in batch["writes"]:
                # Of a repeated write the first stands, but of an interrupt, an answer or an error the last.
                if idx < 0 or (batch["task"], idx) not in standing:
                    standing[batch["task"], idx] = StoredWrite(
                        batch["task"], idx, batch["path"], channel, content, 0
                    )
        return sorted(standing.values(), key=lambda write: (write.path, write.task, write.idx))

    def move(self, serde: Any, record: Record, thread: str) -> Record:
        """Return a record as it is in a copy of its thread. The copy's name goes beside the envelope."""
        metadata = {**record.labels["metadata"], "copied_to": thread}
        return record._replace(thread=thread, labels={**record.labels, "metadata": metadata})

    async def put(self, api: Api, record: Record) -> None:
        """Store a record through the inner saver."""
        checkpoint = {**record.labels["fields"], "channel_values": dict(record.values)}
        parent = config_of(record.thread, record.space, record.parent)
        await api.call(
            self.view, "put", parent, checkpoint, record.labels["metadata"], checkpoint["channel_versions"]
        )

    async def reveal_writes(self, api: Api, thread: str, space: str, name: str) -> None:
        """Make Redis show the writes that came before their checkpoint, which takes another write."""
        if self.on_redis:
            await self.put_writes(api, thread, space, name, Batch(DATA, "", [(DATA, 0)]))

    async def locate_writes(self, api: Api, record: Record) -> list[tuple[str, int, str]]:
        """Return each write's task, index and path. It needs no query, since each write has its own task."""
        return [(task, index_of(channel, 0), "") for task, channel, _ in record.writes]

    async def thread_ids(self, api: Api, after: str | None, limit: int) -> list[str]:
        """Return all ids at once, since such a saver has no query for them."""
        if after is not None:
            return []
        if self.on_redis:
            from langgraph.checkpoint.redis.util import from_storage_safe_id

            fields = redis_fields(api, self.inner, self.inner._checkpoint_prefix, "thread_id")
            return sorted({from_storage_safe_id(name) async for (name,) in fields})
        found = await api.collect(view_of(self.inner, serde=_Unread()), None)
        return sorted({each.config["configurable"]["thread_id"] for each in found})


class _Unread(PlainJson):
    """A serializer for listing threads that may not be sealed yet. Only their ids are needed."""

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        """Decode JSON, and return an empty checkpoint in place of anything else."""
        return super().loads_typed(data) if data[0] == "json" else {"channel_versions": {}}


def is_envelope(record: Record) -> bool:
    """Return True if a record that was read in place is an envelope."""
    body = record.values.get(BODY)
    if isinstance(body, Raw):
        return body.kind == "json" and f'"{DATA}":"{VERSION}:'.encode() in bytes(body.data)
    return DATA in record.values


def turn_of(value: dict[str, str]) -> int:
    """Return the number that orders a write's envelope among the others of its thread."""
    return int(value[SEAL].partition(":")[0])


def opaque(serde: Any) -> Any:
    """Return a serializer that takes a value apart and puts it together again, but builds no objects.

    The application's own serializer turns an object whose class it may not or cannot load into a dictionary,
    which must not be stored in the object's place.
    """
    if type(serde) is EncryptedSerializer:
        return EncryptedSerializer(serde.cipher, opaque(serde.serde))
    if type(serde) is JsonPlusSerializer:
        return JsonPlusSerializer(pickle_fallback=serde.pickle_fallback, __unpack_ext_hook__=_keep_packed)
    return serde


def _keep_packed(code: int, data: bytes) -> Any:
    """Leave a MessagePack extension as bytes, unless it is a delta channel's snapshot."""
    if code == EXT_DELTA_SNAPSHOT:  # PostgreSQL must recognize a snapshot to store it
        return _DeltaSnapshot(
            ormsgpack.unpackb(data, ext_hook=_keep_packed, option=ormsgpack.OPT_NON_STR_KEYS)
        )
    return ormsgpack.Ext(code, data)


def _wrap(serde: Any, content: Any, turn: int) -> dict[str, str]:
    """Serialize content into an envelope that carries its turn."""
    kind, data = serde.dumps_typed(content)
    return {DATA: f"{VERSION}:{kind}:{b64encode(data).decode()}", SEAL: f"{turn}:"}


def _unwrap(serde: Any, values: dict[str, str]) -> Any:
    """Return the content of a verified envelope."""
    version, _, rest = values[DATA].partition(":")
    if version != VERSION:
        raise ValueError(f"a record has format {version[:16]!r}, not {VERSION!r}: upgrade amibench-seal")
    kind, _, data = rest.rpartition(":")
    return serde.loads_typed((kind, b64decode(data)))
