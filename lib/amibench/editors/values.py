"""What a stored value is: a time, an id, a tag or a context's name. And the id that comes after it."""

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
    return text in str(opened_value(value))


def is_time(value: Any) -> bool:
    if isinstance(value, str):
        return bool(re.match(ISO_TIME, value))
    return isinstance(value, datetime) or bool(_second(value))


def is_random(value: Any) -> bool:
    """A digest, a signature, a nonce or a random id."""
    if isinstance(value, str):
        return not is_time(value) and bool(_RANDOM.search(value))
    return isinstance(value, bytes) and len(value) >= 8


def is_digest(value: Any) -> bool:
    """Whether it has the size and the letters of a whole digest, MAC or signature."""
    if isinstance(value, bytes):
        return is_digest(value.decode()) if value.isascii() else len(value) in (16, 20, 32, 48, 64)
    return isinstance(value, str) and bool(_DIGEST.fullmatch(value.strip()))


def is_tag(path: tuple[Any, ...], value: Any) -> bool:
    """By its name, or else by its looks."""
    if not value or isinstance(value, bool) or _NO_TAG_NAME.search(_name(path)):
        return False
    return has_tag_name(path) or is_digest(value)


def has_tag_name(path: tuple[Any, ...]) -> bool:
    return bool(_TAG_NAME.search(_name(path)))


def _name(path: tuple[Any, ...]) -> str:
    key = next((key for key in reversed(path) if isinstance(key, str)), "")
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()


def contexts_in(value: Any) -> set[str]:
    """Those whose name stands in a text as a word."""
    text = value.decode() if isinstance(value, bytes) and value.isascii() else value
    return set(_CONTEXT.findall(_TOKEN.sub("", text))) if isinstance(text, str) else set()


def contexts_of_key(value: Any) -> set[str]:
    """In a key or a name, which has no spaces: a sentence may speak of A and not be A's."""
    return contexts_in(value) if isinstance(value, str) and " " not in value else set()


def stem(value: Any) -> str:
    """What the ids of one series have in common: `A/#` for `A/1` and `A/2`."""
    return _VARYING.sub("#", str(value))


def kind_of(key: str) -> str:
    """What keys and names have in common that differ only in ids, numbers and owners."""
    return re.sub(rf"(?<![^\W_])[{A}{B}](?![^\W_])", "#", stem(key))


def rank(value: Any) -> Any:
    """A sort key by which `m9` comes before `m10`."""
    if isinstance(value, int | float):
        return ["", value]
    parts = re.split(r"(\d+)", str(value))
    return [str(value)] if is_time(value) else [int(p) if n % 2 else p for n, p in enumerate(parts)]


def later(time: Any) -> Any:
    """By one second, in the same spelling."""
    if isinstance(time, datetime):
        return time + timedelta(seconds=1)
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
    if counted := re.fullmatch(r"([a-zA-Z]*)(\d+)", token):
        return counted[1] + str(int(counted[2]) + 1).zfill(len(counted[2]))
    return re.sub(r"[0-8a-eA-E](?=[^0-8a-eA-E]*$)", lambda found: chr(ord(found[0]) + 1), token)


def _second(value: Any) -> int:
    """One second in this number's unit, or 0 if it is no time of this century."""
    if not isinstance(value, int | float):
        return 0
    return next((unit for unit in _UNITS if 1e9 < value / unit < 4e9), 0)
