"""The only cryptography: HMAC-SHA-256 from the standard library."""

import hashlib
import hmac
import json
from collections.abc import Sequence
from json.encoder import encode_basestring_ascii
from typing import Any

from amibench_seal.errors import Mismatch

KEY_BYTES = 32
TAG_BYTES = 16  # half of the MAC, as RFC 2104 allows
_NAME_LENGTH = 12


class Raw:
    """A value as the application's serializer wrote it. Nothing is built from it until it is verified."""

    __slots__ = ("data", "kind", "source")

    def __init__(self, kind: str, data: bytes) -> None:
        """Keep a serializer's name for the type of a value, and its bytes."""
        if not isinstance(kind, str) or not isinstance(data, bytes | bytearray | memoryview | str):
            raise TypeError("a stored value needs a type and bytes")
        self.kind = kind
        self.data = data
        self.source: Any = None  # the object that it was made from, during a write


def _describe(value: Any) -> list[str]:
    """Return the JSON that stands for a `Raw` value inside another value."""
    if isinstance(value, Raw):  # MongoDB serializes each leaf of the metadata
        return [value.kind, value.data.hex()]
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


canonical = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), check_circular=False, default=_describe
).encode


class Keys:
    """The keys that make and check tags. A tag begins with its key's name, which tells nothing of the key."""

    def __init__(self, keys: Sequence[bytes], anchor_id: str) -> None:
        """Check the keys, and bind each to an anchor, so that no tag is valid in another."""
        if not isinstance(keys, list | tuple) or not all(isinstance(key, bytes) for key in keys):
            raise TypeError("keys must be a list of bytes, such as [bytes.fromhex(secret)]")
        if not keys or min(map(len, keys)) < KEY_BYTES:
            raise ValueError(f"keys must hold one key or more, each of {KEY_BYTES} random bytes or more")
        self._anchor_id = anchor_id
        self._keys = {
            hmac.digest(key, b"amibench-seal key", "sha256").hex()[:_NAME_LENGTH]: key for key in keys
        }
        start = f"amibench-seal 2 {anchor_id} ".encode()
        self._started = {name: hmac.new(key, start, "sha256") for name, key in self._keys.items()}
        self._first = next(iter(self._keys))

    def tag(self, place: Sequence[str], value: Any) -> str:
        """Return the first key's tag for a `Raw` or JSON value at a place."""
        return f"{self._first}:{self._compute_mac(self._first, place, value)}"

    def fits(self, tag: str, place: Sequence[str], value: Any) -> bool:
        """Return True if the tag was made for this value at this place."""
        name = self._find_key_name(tag)
        try:
            return hmac.compare_digest(tag[_NAME_LENGTH + 1 :], self._compute_mac(name, place, value))
        except (TypeError, ValueError, AttributeError, RecursionError):  # no such value was ever tagged
            return False

    def mask(self, tag: str, data: bytes) -> bytes:
        """Hide or reveal bytes that lie beside a tag, with a stream that only the tag and its key give."""
        seed = self._compute_mac(self._find_key_name(tag), ["mask"], tag)
        stream = hashlib.shake_256(seed.encode()).digest(len(data))
        return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))

    def fits_format_1(self, tag: str, message: list[Any]) -> bool:
        """Return True if release 0.1 made the tag for this message."""
        name = self._find_key_name(tag)
        text = canonical(["amibench-seal 1", [self._anchor_id, *message]])
        mac = hmac.digest(self._keys[name], text.encode(), "sha256")
        return hmac.compare_digest(ascii(tag), ascii(f"{name}:{mac.hex()}"))

    def _find_key_name(self, tag: str) -> str:
        """Return the name of the key that made a tag. Raise `Mismatch` if that key is not here."""
        name = tag[:_NAME_LENGTH]
        if name not in self._keys:
            raise Mismatch("unknown_key")
        return name

    def _compute_mac(self, name: str, place: Sequence[str], value: Any) -> str:
        """Return the MAC of a value at a place under the named key, in hexadecimal."""
        if isinstance(value, Raw):
            form, data = f"raw {encode_basestring_ascii(value.kind)}", value.data
        elif isinstance(value, str):
            form, data = "text", value.encode("utf-8", "surrogatepass")
        else:
            form, data = "json", b"null" if value is None else canonical(value).encode()
        mac = self._started[name].copy()
        # Each part of the place is a quoted string with no line break, so no two messages are alike.
        mac.update(f"{''.join(map(encode_basestring_ascii, place))}{form}\n".encode())
        mac.update(data)
        return mac.digest()[:TAG_BYTES].hex()
