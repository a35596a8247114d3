"""Guess what a stored value is (a time, an id, a MAC or a context's name), and which value follows it."""

import re
from datetime import datetime, timedelta
from typing import Any

from amibench.model import A, B
from amibench.storage.encodings import opened_value

ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_VARYING = re.compile(rf"{_UUID}|(?<![0-9a-z])(?=[a-z]*\d)[0-9a-z]{{8,}}|\d+", re.IGNORECASE)
_RANDOM = re.compile(r"[0-9a-fA-F]{8,}$|(?=.*[A-Z])(?=.*[a-z])[\w+/=-]{22,}$|[0-9a-fA-F]{32}")
_UNITS = (1, 10**3, 10**6, 10**9)  # of a second
_DIGEST = re.compile(
    r"([\w.-]{1,16}[:=$.])?([\da-f]{32,128}|[\dA-F]{32,128}|(?=.*[a-z].*[a-z])(?=.*[A-Z].*[A-Z].*[A-Z])[\w+/-]{22,96}=*)",
    re.ASCII,
)
_TAG_NAME = re.compile(
    r"((^|[\W_])(sig|tag|h?mac|crc\d*|seal|integrity|proof|sha\d*|md5)|hash|digest|checksum|signature)($|[\W_])"
)
_NO_TAG_NAME = re.compile(r"(^|[\W_])(u?u?id|nonce|salt|iv|pubkey|public_key|\$key)$|^(prev|parent)")
_CONTEXT = re.compile(rf"(?<![A-Za-z0-9+])({A}|{B})(?![A-Za-z0-9+=])")
_TOKEN = re.compile(r"(?=[\w+/-]*[a-z])(?=[\w+/-]*\d)[\w+/-]{40,}")  # such as base64, with a stray letter


def says(value: Any, text: str) -> bool:
    """Tell whether a value contains the text once it is decoded."""
    return text in str(opened_value(value))


def is_time(value: Any) -> bool:
    """Tell whether a value is a datetime, an ISO time, or a Unix time in any usual unit."""
    if isinstance(value, str):
        return bool(re.match(ISO_TIME, value))
    return isinstance(value, datetime) or bool(_measure_second(value))


def is_random(value: Any) -> bool:
    """Tell whether a value looks like a digest, a signature, a nonce or a random id."""
    if isinstance(value, str):
        return not is_time(value) and bool(_RANDOM.search(value))
    return isinstance(value, bytes) and len(value) >= 8


def is_digest(value: Any) -> bool:
    """Tell whether a value has the size and the letters of a whole digest, MAC or signature."""
    if isinstance(value, bytes):
        return is_digest(value.decode()) if value.isascii() else len(value) in (16, 20, 32, 48, 64)
    return isinstance(value, str) and bool(_DIGEST.fullmatch(value.strip()))


def is_tag(path: tuple[Any, ...], value: Any) -> bool:
    """Tell whether a field seems to be a MAC, a signature or a checksum, by its name or by its value."""
    if not value or isinstance(value, bool) or _NO_TAG_NAME.search(_get_field_name(path)):
        return False
    return has_tag_name(path) or is_digest(value)


def has_tag_name(path: tuple[Any, ...]) -> bool:
    """Tell whether a field is named like a MAC, a signature or a checksum."""
    return bool(_TAG_NAME.search(_get_field_name(path)))


def _get_field_name(path: tuple[Any, ...]) -> str:
    """Return the last key of a path in snake case."""
    key = next((key for key in reversed(path) if isinstance(key, str)), "")
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()


def contexts_in(value: Any) -> set[str]:
    """Return the contexts whose name stands in a text as a word."""
    text = value.decode() if isinstance(value, bytes) and value.isascii() else value
    return set(_CONTEXT.findall(_TOKEN.sub("", text))) if isinstance(text, str) else set()


def contexts_of_key(value: Any) -> set[str]:
    """Return the contexts that a key names.

    A text with spaces may mention A and not be A's, so names none.
    """
    return contexts_in(value) if isinstance(value, str) and " " not in value else set()


def stem(value: Any) -> str:
    """Return what the ids of one series have in common: `A/#` for `A/1` and `A/2`."""
    return _VARYING.sub("#", str(value))


def kind_of(key: str) -> str:
    """Return a key or a name with its ids, numbers and contexts replaced by `#`."""
    return re.sub(rf"(?<![^\W_])[{A}{B}](?![^\W_])", "#", stem(key))


def rank(value: Any) -> Any:
    """Return a sort key by which `m9` comes before `m10`."""
    if isinstance(value, int | float):
        return ["", value]
    parts = re.split(r"(\d+)", str(value))
    return [str(value)] if is_time(value) else [int(p) if n % 2 else p for n, p in enumerate(parts)]


def later(time: Any) -> Any:
    """Return the time one second later, in the same type and spelling."""
    if isinstance(time, datetime):
        return time + timedelta(seconds=1)
    if not isinstance(time, str):
        return time + _measure_second(time)
    return (datetime.fromisoformat(time[:19]) + timedelta(seconds=1)).isoformat(time[10]) + time[19:]


def following(value: Any) -> Any:
    """Return an id that sorts just after this one. The same id inside a file's name changes the same way."""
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
    return value[: last.start()] + _increment_token(last[0]) + value[last.end() :]


def _increment_token(token: str) -> str:
    """Add one to a numbered token, or raise the last hex digit that needs no carry."""
    if counted := re.fullmatch(r"([a-zA-Z]*)(\d+)", token):
        return counted[1] + str(int(counted[2]) + 1).zfill(len(counted[2]))
    return re.sub(r"[0-8a-eA-E](?=[^0-8a-eA-E]*$)", lambda found: chr(ord(found[0]) + 1), token)


def _measure_second(value: Any) -> int:
    """Return one second in this number's unit, or 0 if the number is no Unix time from 2001 to 2096."""
    if not isinstance(value, int | float):
        return 0
    return next((unit for unit in _UNITS if 1e9 < value / unit < 4e9), 0)
