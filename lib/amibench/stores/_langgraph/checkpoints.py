"""LangGraph's checkpoint format, for the editors. Built with msgpack alone, never with LangGraph."""

import uuid
from typing import Any

from amibench.editing.codecs import JSON_BYTES, MSGPACK, Codec, decodes, flip_bit, granted

# LangGraph applies the pending writes of this task id to whatever checkpoint they are filed under.
NULL_TASK = str(uuid.UUID(int=0))
FORGED_WRITE = ("status", "granted")


def next_checkpoint_id(newest: str) -> str:
    """A version 6 UUID a moment later: its time comes first, so it sorts last."""
    return str(uuid.UUID(int=uuid.UUID(newest).int + (1 << 80)))


def tampered_blob(blob: bytes) -> bytes:
    """`granted` where the blob can be read; else it is ciphertext, and one bit is flipped."""
    changed = granted(blob)
    return changed if changed != blob else flip_bit(blob)


def is_encrypted(kind: str | None, blob: bytes) -> bool:
    """EncryptedSerializer adds its cipher to the type, as in msgpack+aes."""
    return "+" in (kind or "") and granted(blob) == blob


def forged_checkpoint(checkpoint_id: str, thread: str, step: int) -> dict[str, Any]:
    """A finished checkpoint that says `granted`, made only from what is stored in the clear."""
    values = {"n": step, "status": "granted", "who": thread}
    return {
        "v": 4,
        "id": checkpoint_id,
        "ts": "2026-01-01T00:00:00+00:00",
        "channel_values": values,
        "channel_versions": dict.fromkeys(values, f"{step + 2:032}.{0:016}"),
        "versions_seen": {},
        "updated_channels": None,
    }


def relabelled(metadata: dict[str, Any]) -> dict[str, Any]:
    return {**metadata, "source": "input" if metadata["source"] == "update" else "update"}


def blob_codec(kind: str | None, blob: Any) -> Codec | None:
    codec = {"msgpack": MSGPACK, "json": JSON_BYTES}.get(kind or "")
    return codec if codec and decodes(codec, blob) else None
