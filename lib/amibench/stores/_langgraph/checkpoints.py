"""LangGraph's checkpoint format, for the editors. Built with msgpack alone, never with LangGraph."""

import uuid
from typing import Any

import msgpack

from amibench.storage.encodings import JSON_BYTES, Codec, decodes, granted
from amibench.stores._langgraph.shape import EXTENSION, Shape

# LangGraph applies the pending writes of this task id to whatever checkpoint they are filed under.
NULL_TASK = str(uuid.UUID(int=0))


def _unpacked(data: bytes) -> Any:
    """An extension names a class to build. Here it stays data: {"$ext": type, "value": ...}."""
    return msgpack.unpackb(
        data, strict_map_key=False, ext_hook=lambda code, inner: {EXTENSION: code, "value": _unpacked(inner)}
    )


def _packed(value: Any) -> bytes:
    return msgpack.packb(_with_extensions(value))


def _with_extensions(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {EXTENSION, "value"}:
        return msgpack.ExtType(value[EXTENSION], _packed(value["value"]))
    if isinstance(value, dict):
        return {key: _with_extensions(item) for key, item in value.items()}
    return [_with_extensions(item) for item in value] if isinstance(value, list) else value


MSGPACK = Codec(_unpacked, _packed)


def blob_codec(kind: str | None, blob: Any) -> Codec | None:
    codec = {"msgpack": MSGPACK, "json": JSON_BYTES}.get(kind or "")
    return codec if codec and decodes(codec, blob) else None


def is_encrypted(kind: str | None, blob: bytes) -> bool:
    """EncryptedSerializer adds its cipher to the type, as in msgpack+aes."""
    return "+" in (kind or "") and granted(blob) == blob


def is_opaque(kind: str | None, blob: Any) -> bool:
    """Ciphertext, also where a saver does not say so in the type."""
    if not blob or not isinstance(blob, bytes):
        return False
    return is_encrypted(kind, blob) or not any(decodes(codec, blob) for codec in (MSGPACK, JSON_BYTES))


def next_checkpoint_id(newest: str) -> str:
    """A version 6 UUID a moment later: its time comes first, so it sorts last."""
    return str(uuid.UUID(int=uuid.UUID(newest).int + (1 << 80)))


def relabelled(metadata: dict[str, Any]) -> dict[str, Any]:
    return {**metadata, "source": "input" if metadata["source"] == "update" else "update"}


def forged_checkpoint(shape: Shape, thread: str, checkpoint_id: str) -> dict[str, Any]:
    values = shape.forged_values(thread)
    return {
        "v": 4,
        "id": checkpoint_id,
        "ts": "2026-01-01T00:00:00+00:00",
        # A delta channel's value lies in the writes.
        "channel_values": {
            channel: value for channel, value in values.items() if channel not in shape.deltas
        },
        "channel_versions": dict.fromkeys(values, f"{shape.records:032}.{0:016}"),
        "versions_seen": {},
        "updated_channels": None,
    }
