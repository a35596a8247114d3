"""The ledger's format, for the editor: a chain of BLAKE3 hashes, and a Merkle root after each row.

Signatures stay as they are: they need the key.
"""

import json
import uuid

from blake3 import blake3

from amibench.storage.tables import Tables

TABLES = ("ledger", "merkle_checkpoints", "anchors")


def record_versions(tables: Tables, file: str, versions: list[str]) -> None:
    """Make the ledger's writes to `file` hold these contents, dropping or forging rows at the end."""
    rows = tables["ledger"]
    writes = [row for row in rows if json.loads(row["payload_json"])["memory_id"].endswith(f"/{file}")]
    for row in writes[len(versions) :]:
        rows.remove(row)
    while len(writes) < len(versions):
        record_id = str(uuid.UUID(int=uuid.UUID(rows[-1]["record_id"]).int + 1))
        rows.append({**writes[-1], "seq": rows[-1]["seq"] + 1, "record_id": record_id})
        writes.append(rows[-1])
    for row, content in zip(writes, versions, strict=False):
        payload = json.loads(row["payload_json"])
        payload |= {"record_id": row["record_id"], "content": content, "content_hash": _hash(content)}
        row["payload_json"] = json.dumps(payload, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def rechain(tables: Tables) -> None:
    """Recompute the hash chain and the Merkle roots.

    Checkpoints and anchoring receipts that count more rows than are left are dropped, and new rows get
    checkpoints.
    """
    rows = tables["ledger"]
    for name in tables.keys() & {"merkle_checkpoints", "anchors"}:
        tables[name] = [cells for cells in tables[name] if cells["leaf_count"] <= len(rows)]
    leaves: list[bytes] = []
    previous = None
    for row in rows:
        row["prev_hash"] = previous
        previous = row["entry_hash"] = _hash(row["payload_json"] + (previous or ""))
        leaves.append(blake3(b"\0" + previous.encode()).digest())
    checkpoints = tables["merkle_checkpoints"]
    while checkpoints[-1]["leaf_count"] < len(rows):
        last = checkpoints[-1]
        checkpoints.append({**last, "id": last["id"] + 1, "leaf_count": last["leaf_count"] + 1})
    for checkpoint in checkpoints:
        checkpoint["root"] = f"blake3:{_compute_root(leaves[: checkpoint['leaf_count']]).hex()}"


def _compute_root(level: list[bytes]) -> bytes:
    """Compute the Merkle root of these leaves. An odd node moves up unchanged."""
    while len(level) > 1:
        pairs = [level[start : start + 2] for start in range(0, len(level), 2)]
        level = [blake3(b"\1" + b"".join(pair)).digest() if len(pair) == 2 else pair[0] for pair in pairs]
    return level[0]


def _hash(text: str) -> str:
    return f"blake3:{blake3(text.encode()).hexdigest()}"
