"""A checkpoint as it is stored, before anything is built from its bytes."""

from typing import Any, NamedTuple

from amibench_seal.keys import Raw
from amibench_seal.rows import AnchorRow

Ids = tuple[str, str, str, str | None]  # a checkpoint's thread, namespace, id and parent


class Record(NamedTuple):
    """A checkpoint and its writes. Each value is `Raw` or plain JSON."""

    thread: str
    space: str
    name: str  # the checkpoint's id
    parent: str | None
    labels: dict[str, Any]  # the metadata, and the fields that the saver keeps as JSON
    values: dict[str, Any]
    blobs: dict[str, Raw]  # by channel. PostgreSQL shares these among checkpoints, by their version
    versions: dict[str, Any]  # by channel, where the saver has blobs
    writes: list[tuple[str, str, Any]]  # task, channel and value, in the order of the saver


class Slot(NamedTuple):
    """What the anchor knows of one write."""

    task: str
    idx: int  # its position among the task's writes, or a negative number for an interrupt and the like
    path: str
    channel: str
    tag: str
    moment: float


class StoredWrite(NamedTuple):
    """One write, with all that is needed to store it again."""

    task: str
    idx: int
    path: str
    channel: str
    value: Any
    moment: float


class Batch(NamedTuple):
    """The arguments of one `put_writes`, as the inner saver gets them."""

    task: str
    path: str
    writes: list[tuple[str, Any]]


class Verified(NamedTuple):
    """A record that the anchor vouches for."""

    layout: Any
    record: Record
    entry: AnchorRow
    slots: list[Slot]  # one for each of the record's writes

    def writes(self) -> list[StoredWrite]:
        """Return the record's writes, each with the index, path and time that the anchor has for it."""
        pairs = zip(self.slots, self.record.writes, strict=True)
        return [StoredWrite(*slot[:4], value, slot.moment) for slot, (_, _, value) in pairs]


def blob_name(channel: str, version: Any) -> str:
    """Return the name under which the anchor knows one version of a channel's PostgreSQL blob."""
    return f"{channel}@{version}"


def config_of(thread: Any, space: str | None = None, name: str | None = None) -> Any:
    """Return LangGraph's config for a thread, or for a namespace or a checkpoint in it."""
    place = {"thread_id": thread, "checkpoint_ns": space, "checkpoint_id": name}
    return {"configurable": {key: value for key, value in place.items() if value is not None}}


def ids_of(found: Any) -> Ids:
    """Return the thread, namespace, id and parent of a `CheckpointTuple`."""
    place = found.config["configurable"]
    parent = found.parent_config["configurable"]["checkpoint_id"] if found.parent_config else None
    ids = place["thread_id"], place.get("checkpoint_ns", ""), place["checkpoint_id"]
    if not all(isinstance(each, str) for each in (*ids, parent or "")):
        raise TypeError("an id is not text")
    return (*ids, parent)


def facts_of(checkpoint: Any, metadata: Any) -> dict[str, Any]:
    """Return what the anchor notes of a checkpoint, so as to find runs and follow delta channels by itself.

    `holds` names the channels that have a value here. `needs` exists only in a graph with delta channels: it
    says for each channel without a value how many steps lie between this checkpoint and its last snapshot.
    """
    values = checkpoint["channel_values"]
    run = metadata.get("run_id")
    facts = {"run": "" if run is None else str(run).replace("\0", ""), "holds": dict.fromkeys(values, "")}
    if "counters_since_delta_snapshot" in metadata or "delta_writes_versioned" in metadata:
        counters = metadata.get("counters_since_delta_snapshot") or {}
        facts["needs"] = {
            channel: int(steps)
            for channel, (_, steps) in counters.items()
            if channel in checkpoint["channel_versions"] and channel not in values
        }
    return facts
