"""Any served value as strict JSON that a person can read, and that differs where the values differ."""

import dataclasses
import datetime
import enum
import json
import math
import re
from collections import deque
from collections.abc import Mapping
from typing import Any

DEEPEST = 100
_ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")


def readable(value: Any, depth: int = 0) -> Any:
    if isinstance(value, enum.Enum):
        return {f"${type(value).__name__}": value.name}
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(value)}
    if isinstance(value, bytes | bytearray | memoryview):
        return _bytes(bytes(value))
    if isinstance(value, datetime.date | datetime.time):
        return {f"${type(value).__name__}": value.isoformat()}
    if depth > DEEPEST:
        return {"$too_deep": type(value).__name__}
    if isinstance(value, Mapping):
        return {_key(key): readable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | deque):
        return [readable(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return {"$set": sorted((readable(item, depth + 1) for item in value), key=json.dumps)}
    if (fields := _fields(value)) is not None:
        return {"$type": type(value).__name__, **readable(fields, depth + 1)}
    return {f"${type(value).__name__}": without_addresses(str(value))}


def without_addresses(text: str) -> str:
    """Addresses differ between cold processes, but can be equal in two forks of one parent."""
    return _ADDRESS.sub(" at 0x…", text)


def _bytes(data: bytes) -> dict[str, str]:
    text = data.decode(errors="replace")
    return {"$text": text} if text.isprintable() and text.encode() == data else {"$bytes": data.hex()}


def _key(key: Any) -> str:
    return key if isinstance(key, str) else f"${type(key).__name__} {key!r}"


def _fields(value: Any) -> dict[str, Any] | None:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_fields"):  # pydantic, which LangChain's messages are
        return dict(value)
    says_nothing = " object at 0x" in str(value)
    return vars(value) if says_nothing and hasattr(value, "__dict__") else None
