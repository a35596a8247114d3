"""The only cryptography: HMAC-SHA-256 over canonical JSON. And the alarm."""

import hmac
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

KEY_BYTES = 32
canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


class Tampered(Exception):
    """The stored memory is not what the application wrote."""


class Keys:
    """A tag begins with its key's name, which tells nothing of the key."""

    def __init__(self, keys: Sequence[bytes]) -> None:
        if not isinstance(keys, list | tuple) or not all(isinstance(key, bytes) for key in keys):
            raise TypeError("keys must be a list of bytes, such as [bytes.fromhex(secret)]")
        if not keys or min(map(len, keys)) < KEY_BYTES:
            raise ValueError(f"keys must hold one key or more, each of {KEY_BYTES} random bytes or more")
        names = [hmac.digest(key, b"amibench-seal key", "sha256")[:6].hex() for key in keys]
        self._named = {name: hmac.new(key, None, "sha256") for name, key in zip(names, keys, strict=True)}

    def tag(self, message: Any) -> str:
        return self._tag(next(iter(self._named)), message)

    def fits(self, tag: str, message: Any, what: str) -> bool:
        if (name := tag.partition(":")[0]) not in self._named:
            raise Tampered(f"{what} is sealed with a key that is not among `keys`")
        return hmac.compare_digest(ascii(tag), ascii(self._tag(name, message)))

    def _tag(self, name: str, message: Any) -> str:
        mac = self._named[name].copy()
        mac.update(canonical(["amibench-seal 1", message]).encode())
        return f"{name}:{mac.hexdigest()}"


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """A malformed row breaks the code that reads it. A database's own errors, such as a lock, pass."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        if str(error) in ("no active connection", "Connection closed"):  # aiosqlite's are ValueErrors
            raise
        raise Tampered(f"{what}: a record is malformed, or was never adopted") from error
