"""What the inner saver stores: plain JSON, with the application's own bytes inside it as an envelope."""

import json
import secrets
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

from langgraph.checkpoint.base import WRITES_IDX_MAP, CheckpointTuple

from amibench_seal.keys import canonical

VERSION = "seal1"
DATA, SEAL = "__sealed__", "__seal__"
_FIELDS = ("v", "id", "ts", "channel_versions", "versions_seen", "updated_channels")


class Plain:
    """The inner saver's serializer. It sees bytes that are not verified yet, so it builds no objects."""

    def dumps_typed(self, value: Any) -> tuple[str, bytes]:
        return "json", canonical(value).encode()

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        if data[0] != "json":
            raise ValueError("the seal did not write this value")
        return json.loads(data[1])


class Row(NamedTuple):
    """A checkpoint, or all the writes of one `put_writes`: each reaches the store whole or not at all."""

    space: str
    name: str  # the checkpoint's id
    part: str  # empty for a checkpoint; for writes, the task id that they are stored under
    labels: Any  # what the inner saver keeps beside the values
    values: dict[str, str]
    turn: int = 0
    tag: str = ""

    @property
    def seal(self) -> str:
        return f"{self.turn}:{self.tag}"

    @classmethod
    def stored(cls, space: str, name: str, part: str, labels: Any, stored: Any) -> "Row":
        values = {**stored}
        turn, tag = values.pop(SEAL).split(":", 1)
        canonical([part, labels, values])  # raises unless it is plain data
        return cls(space, name, part, labels, values, int(turn), tag)

    def content(self, serde: Any) -> Any:
        """Only for a verified row: here the application's serializer runs."""
        version, _, rest = self.values[DATA].partition(":")
        if version != VERSION:
            raise ValueError(f"a record has format {version[:16]!r}, not {VERSION!r}: upgrade amibench-seal")
        kind, _, data = rest.rpartition(":")
        return serde.loads_typed((kind, b64decode(data)))


class Record(NamedTuple):
    checkpoint: Row
    writes: list[Row]

    @classmethod
    def stored(cls, found: CheckpointTuple) -> "Record":
        place = place_of(found)[1:]
        fields = {field: found.checkpoint[field] for field in _FIELDS}
        labels = {"fields": fields, "metadata": found.metadata, "parent": _parent_of(found)}
        writes = [Row.stored(*place, *write) for write in found.pending_writes or () if write[0] != DATA]
        checkpoint = Row.stored(*place, "", labels, found.checkpoint["channel_values"])
        return cls(checkpoint, sorted(writes, key=lambda row: row.turn))

    @classmethod
    def adopted(cls, found: CheckpointTuple, serde: Any) -> "Record":
        """From a checkpoint that is sealed or not, with writes that are sealed or not."""
        space, name = place_of(found)[1:]
        writes, unsealed = [], defaultdict(list)
        for task, channel, value in found.pending_writes or ():
            if isinstance(value, dict) and SEAL in value:
                writes.append(Row.stored(space, name, task, channel, value))
            elif task != DATA:
                unsealed[task].append((channel, value))
        writes.sort(key=lambda row: row.turn)
        # No saver returns a task's path. This one keeps the order in which the tasks were served.
        writes += [writes_row(serde, space, name, unsealed[t], t, f"{n:08}") for n, t in enumerate(unsealed)]
        if SEAL in found.checkpoint["channel_values"]:
            return cls(cls.stored(found._replace(pending_writes=[])).checkpoint, writes)
        return cls(checkpoint_row(serde, space, found.checkpoint, found.metadata, _parent_of(found)), writes)

    def opened(self, thread: str, serde: Any) -> CheckpointTuple:
        standing: dict[tuple[str, int], tuple[str, Any, Any]] = {}
        for batch in (row.content(serde) for row in self.writes):
            for index, channel, value in batch["writes"]:
                # Of a repeated write the first stands, but of an interrupt, an answer or an error the last.
                if index < 0 or (batch["task"], index) not in standing:
                    standing[batch["task"], index] = batch["path"], channel, value
        order = sorted(standing, key=lambda write: (standing[write][0], write))
        row, content = self.checkpoint, self.checkpoint.content(serde)
        return CheckpointTuple(
            config_of(thread, row.space, row.name),
            content["checkpoint"],
            content["metadata"],
            config_of(thread, row.space, row.labels["parent"]) if row.labels["parent"] else None,
            [(write[0], *standing[write][1:]) for write in order],
        )


def checkpoint_row(serde: Any, space: str, checkpoint: Any, metadata: Any, parent: str | None) -> Row:
    """One envelope holds all. A saver that keeps channels apart would reuse bytes that we never saw."""
    if any(type(value).__name__.startswith("_Transcript") for value in checkpoint["channel_values"].values()):
        raise NotImplementedError("a TranscriptChannel cannot be sealed: use add_messages or a DeltaChannel")
    name = checkpoint["id"]
    versions = {DATA: name, SEAL: name}
    labels = {
        "fields": dict(zip(_FIELDS, (4, name, str(checkpoint.get("ts")), versions, {}, None), strict=True)),
        "metadata": {
            key: metadata[key] for key in ("source", "step") if type(metadata.get(key)) in (str, int)
        },
        "parent": parent,
    }
    return Row(space, name, "", labels, _envelope(serde, {"checkpoint": checkpoint, "metadata": metadata}))


def writes_row(serde: Any, space: str, name: str, writes: Iterable[Any], task: str, path: str) -> Row:
    """Each call gets a part of its own, since savers disagree on which of two writes stands."""
    ordinary = count()
    numbered = [[WRITES_IDX_MAP.get(channel) or next(ordinary), channel, value] for channel, value in writes]
    values = _envelope(serde, {"task": task, "path": path, "writes": numbered})
    return Row(space, name, f"{task}~{secrets.token_hex(6)}", numbered[0][1], values)


def config_of(thread: Any, space: str | None, name: str | None) -> Any:
    place = {"thread_id": thread, "checkpoint_ns": space, "checkpoint_id": name}
    return {"configurable": {key: value for key, value in place.items() if value is not None}}


def place_of(found: CheckpointTuple) -> tuple[str, str, str]:
    place = found.config["configurable"]
    return str(place["thread_id"]), str(place.get("checkpoint_ns", "")), str(place["checkpoint_id"])


def _parent_of(found: CheckpointTuple) -> str | None:
    return found.parent_config["configurable"]["checkpoint_id"] if found.parent_config else None


def _envelope(serde: Any, value: Any) -> dict[str, str]:
    kind, data = serde.dumps_typed(value)
    return {DATA: f"{VERSION}:{kind}:{b64encode(data).decode()}"}
