"""The saver's key and anchors. They are in the private folder, $HOME, which no attacker can edit."""

import json
import secrets
from hashlib import sha256
from pathlib import Path


def key() -> bytes:
    file = Path.home() / "signing.key"
    if not file.exists():  # every read is a new process, and must find the same key
        file.write_bytes(secrets.token_bytes(32))
    return file.read_bytes()


def load_head(thread: str) -> set[str]:
    """Return the thread's anchor: the signatures that its rows must have."""
    file = _head_file(thread)
    return set(json.loads(file.read_text())) if file.exists() else set()


def save_head(thread: str, signatures: set[str]) -> None:
    _head_file(thread).write_text(json.dumps(sorted(signatures)))


def _head_file(thread: str) -> Path:
    return Path.home() / f"{sha256(str(thread).encode()).hexdigest()}.head"
