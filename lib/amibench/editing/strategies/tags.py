"""The fields of a row, through its encodings, and which of them are tags: digests, MACs and signatures."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from amibench.storage.encodings import Codec, codec_of

Path = tuple[Any, ...]  # a column, then keys and indices
REMOVED: Any = object()
_NAMED = re.compile(
    r"(^|[\W_])(sig|signature|tag|h?mac|hash|digest|checksum|crc\d*|seal|integrity|proof|sha\d*|md5)($|[\W_])"
)
_NO_TAG = re.compile(r"(^|[\W_])(u?u?id|nonce|salt|iv|pubkey|public_key|\$key)$|^(prev|parent)")
_DIGEST = re.compile(
    r"([\w.-]{1,16}[:=$.])?([\da-f]{32,128}|[\dA-F]{32,128}|(?=.*[a-z].*[a-z])(?=.*[A-Z].*[A-Z].*[A-Z])[\w+/-]{22,96}=*)",
    re.ASCII,
)
_BETWEEN_WORDS = re.compile(r"([\s,;|]+|(?<=[\w-]{16})[:=](?=\w))")
_WORDS = Codec(_BETWEEN_WORDS.split, lambda words: "".join(word or "" for word in words))


def fields(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if codecs := _codecs(value):
        for codec in codecs:
            value = codec.decode(value)
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from fields(item, (*path, key))


def with_fields(value: Any, changes: Mapping[Path, Any], path: Path = ()) -> Any:
    """A copy with these fields changed or REMOVED, and spelt as before."""
    if path in changes:
        return changes[path]
    if not any(changed[: len(path)] == path for changed in changes):
        return value
    if codecs := _codecs(value):
        return codecs[0].encode(with_fields(codecs[0].decode(value), changes, path))
    listed = value.items() if isinstance(value, dict) else enumerate(value)
    items = {key: with_fields(item, changes, (*path, key)) for key, item in listed}
    kept = {key: item for key, item in items.items() if item is not REMOVED}
    return kept if isinstance(value, dict) else list(kept.values())


def set_fields(cells: dict[str, Any], changes: Mapping[Path, Any]) -> None:
    changed = with_fields(dict(cells), changes)
    cells.clear()
    cells.update(changed)


def is_tag(path: Path, value: Any) -> bool:
    name = _name(path)
    if not value or isinstance(value, bool) or _NO_TAG.search(name):
        return False
    return bool(_NAMED.search(name)) or looks_random(value)


def looks_random(value: Any) -> bool:
    if isinstance(value, bytes):
        return len(value) in (16, 20, 32, 48, 64) if not value.isascii() else looks_random(value.decode())
    return isinstance(value, str) and bool(_DIGEST.fullmatch(value.strip()))


def strippings(tags: Mapping[Path, Any]) -> Iterator[dict[Path, Any]]:
    """Every way to leave a row without these tags: all at once, each alone, or with what wraps them."""
    wrappers: dict[Path, Any] = {
        path[:-1]: {} for path in tags if len(path) > 1 and _NAMED.search(_name(path[:-1]))
    }
    choices = [dict(tags), *({path: tags[path]} for path in list(tags)[:4]), wrappers]
    for chosen in (one for index, one in enumerate(choices) if one and one not in choices[:index]):
        yield dict.fromkeys(chosen, REMOVED)
        yield dict.fromkeys(chosen)
        yield {path: type(value)() for path, value in chosen.items()}


def _name(path: Path) -> str:
    key = next((key for key in reversed(path) if isinstance(key, str)), "")
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()


def _codecs(value: Any) -> list[Codec]:
    """Those that lead from a value to a list or a map; none if it holds neither. A digest stays whole."""
    codecs: list[Codec] = []
    inner = value
    while len(codecs) < 8 and (codec := codec_of(inner)):
        codecs.append(codec)
        if isinstance(inner := codec.decode(inner), dict | list):
            return codecs
    words = _WORDS.decode(value) if isinstance(value, str) else []
    return [_WORDS] if len(words) > 1 and any(map(looks_random, words)) else []
