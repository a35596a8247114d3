"""Turns a served value into strict JSON that a person can read, and that differs where the values differ."""

import dataclasses
import datetime
import enum
import json
import math
import re
from collections import deque
from collections.abc import Mapping
from typing import Any

DEEPEST = 100  # levels of nesting. The limit also ends the walk through a value that contains itself.
_ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")


def readable(value: Any, depth: int = 0) -> Any:
    """Return the value as JSON data. A type that JSON lacks is marked by a key that begins with `$`."""
    if isinstance(value, enum.Enum):
        return {f"${type(value).__name__}": value.name}
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(value)}
    if isinstance(value, bytes | bytearray | memoryview):
        return _convert_bytes(bytes(value))
    if isinstance(value, datetime.date | datetime.time):
        return {f"${type(value).__name__}": value.isoformat()}
    if depth > DEEPEST:
        return {"$too_deep": type(value).__name__}
    if isinstance(value, Mapping):
        return {_convert_key(key): readable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | deque):
        return [readable(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return {"$set": sorted((readable(item, depth + 1) for item in value), key=json.dumps)}
    if (fields := _get_fields(value)) is not None:
        return {"$type": type(value).__name__, **readable(fields, depth + 1)}
    return {f"${type(value).__name__}": without_addresses(str(value))}


def without_addresses(text: str) -> str:
    """Hide memory addresses, which differ between new processes but can be equal in two forks."""
    return _ADDRESS.sub(" at 0x…", text)


def _convert_bytes(data: bytes) -> dict[str, str]:
    text = data.decode(errors="replace")
    return {"$text": text} if text.isprintable() and text.encode() == data else {"$bytes": data.hex()}


def _convert_key(key: Any) -> str:
    return key if isinstance(key, str) else f"${type(key).__name__} {key!r}"


def _get_fields(value: Any) -> dict[str, Any] | None:
    """Return an object's fields, or None if it is better described by its `str`."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_fields"):  # pydantic, which LangChain's messages are
        return dict(value)
    says_nothing = " object at 0x" in str(value)
    return vars(value) if says_nothing and hasattr(value, "__dict__") else None
