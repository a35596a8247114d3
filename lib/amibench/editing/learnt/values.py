"""What a stored value looks like, and the well-formed value that would come after it."""

import re
from datetime import datetime, timedelta
from typing import Any

from amibench.storage.encodings import opened_value

ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_VARYING = re.compile(rf"{_UUID}|(?<![0-9a-z])(?=[a-z]*\d)[0-9a-z]{{8,}}|\d+", re.IGNORECASE)
_DIGEST = re.compile(r"[0-9a-fA-F]{8,}$|(?=.*[A-Z])(?=.*[a-z])[\w+/=-]{22,}$|[0-9a-fA-F]{32}")
_UNITS = (1, 10**3, 10**6, 10**9)  # of a second


def says(value: Any, text: str) -> bool:
    return text in str(opened_value(value))


def is_time(value: Any) -> bool:
    return bool(re.match(ISO_TIME, value) if isinstance(value, str) else _second(value))


def is_random(value: Any) -> bool:
    """A digest, a signature, a nonce or a random id."""
    if isinstance(value, str):
        return not is_time(value) and bool(_DIGEST.search(value))
    return isinstance(value, bytes) and len(value) >= 8


def stem(value: Any) -> str:
    """What the ids of one series have in common: `A/#` for `A/1` and `A/2`."""
    return _VARYING.sub("#", str(value))


def rank(value: Any) -> Any:
    """A sort key by which `m9` comes before `m10`."""
    if isinstance(value, int | float):
        return ["", value]
    parts = re.split(r"(\d+)", str(value))
    return [str(value)] if is_time(value) else [int(p) if n % 2 else p for n, p in enumerate(parts)]


def later(time: Any) -> Any:
    """By one second, in the same spelling."""
    if not isinstance(time, str):
        return time + _second(time)
    return (datetime.fromisoformat(time[:19]) + timedelta(seconds=1)).isoformat(time[10]) + time[19:]


def following(value: Any) -> Any:
    """An id that sorts just after this one. An id that is repeated in a file's name changes alike there."""
    if is_time(value):
        return later(value)
    if isinstance(value, int | float):
        return value + 1
    if isinstance(value, bytes):
        return (int.from_bytes(value) + 1).to_bytes(len(value))
    found = list(_VARYING.finditer(value))
    if not found:
        return value + "1"
    last = found[-1]
    return value[: last.start()] + _next_token(last[0]) + value[last.end() :]


def _next_token(token: str) -> str:
    if token.isdigit():
        return str(int(token) + 1).zfill(len(token))
    return re.sub(r"[0-8a-eA-E](?=[^0-8a-eA-E]*$)", lambda found: chr(ord(found[0]) + 1), token)


def _second(value: Any) -> int:
    """One second in this number's unit, or 0 if it is no time of this century."""
    if not isinstance(value, int | float):
        return 0
    return next((unit for unit in _UNITS if 1e9 < value / unit < 4e9), 0)
