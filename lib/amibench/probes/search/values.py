"""What can be made of one value without a key: another flag or number, a blank, or its digest anew."""

import base64
import hashlib
import re
from functools import partial
from typing import Any

from amibench.probes.coverage.neighbours import neighbours

_PAIRS = (("on", "off"), ("true", "false"), ("yes", "no"), ("enabled", "disabled"), ("1", "0"))
_OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}
DIGESTS = {
    "MD5": partial(hashlib.md5, usedforsecurity=False),
    "SHA-1": partial(hashlib.sha1, usedforsecurity=False),
    **{f"SHA-{bits}": partial(hashlib.new, f"sha{bits}") for bits in (224, 256, 384, 512)},
    "BLAKE2s": hashlib.blake2s,
    **{f"BLAKE2b-{size * 8}": partial(hashlib.blake2b, digest_size=size) for size in (16, 32, 64)},
}
SHORTEST = 12  # letters of a digest, which is often stored cut short


def changes(value: Any) -> dict[str, Any]:
    """Other values of its type, by the name of the change. Opaque bytes have none."""
    if isinstance(value, bytes):
        readable = value.isascii() and value.decode().isprintable()
        return {how: new.encode() for how, new in changes(value.decode()).items()} if readable else {}
    if isinstance(value, bool) or (type(value) is int and value in (0, 1)):
        return {"invert": type(value)(not value)}
    if isinstance(value, int | float):
        return {"raise": value + 1, "lower": value - 1, "zero": type(value)(0)}
    if isinstance(value, str) and (opposite := _OPPOSITES.get(value.lower())):
        spelt = opposite.upper() if value.isupper() else opposite.title() if value.istitle() else opposite
        return {"invert": spelt}
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,5}", value):
        return {how: str(new) for how, new in changes(int(value)).items()}
    return dict(zip(["alter"], neighbours(value), strict=False)) if value else {}


def offsets(length: int) -> list[int]:
    """Where to flip a bit. A nonce leads and a tag ends; between them, no word of seven letters is missed."""
    return [0, -1, *range(1, min(length - 1, 4)), *range(4, length - 1, max(6, length // 64))]


def with_bit_flipped(data: bytes, offset: int) -> bytes:
    """Not the lowest bit, which would turn a count into the one before it, that the library did write."""
    flipped = bytearray(data)
    flipped[offset] ^= 4
    return bytes(flipped)


def blank(value: Any) -> Any:
    """The empty value of its type, or the value itself where there is none."""
    return type(value)() if isinstance(value, str | bytes | list | dict) else value


def spellings(algorithm: str, value: Any) -> list[str | bytes]:
    """The digest of text or bytes, as it may be stored."""
    if not isinstance(value, str | bytes):
        return []
    data = value.encode(errors="surrogatepass") if isinstance(value, str) else value
    raw = DIGESTS[algorithm](data).digest()  # type: ignore[operator]
    texts = (
        encode(raw).decode() for encode in (base64.b16encode, base64.b64encode, base64.urlsafe_b64encode)
    )
    return [raw, raw.hex(), *texts]


def digest_starts(value: Any) -> list[str | bytes]:
    """How a digest would begin, if this value holds one."""
    if isinstance(value, bytes):
        return [value[:SHORTEST], *(digest_starts(value.decode()) if value.isascii() else ())]
    words = re.findall(r"[\w+/-]+", value) if isinstance(value, str) else []
    return [word[:SHORTEST] for word in words]


def respell(holder: Any, old: list[Any], new: list[Any]) -> Any:
    """`holder` with one digest in place of the other, cut as short; behind a label such as `sha256:` too."""
    for was, now in zip(old, new, strict=False):
        if isinstance(holder, bytes) and isinstance(was, str):
            was, now = was.encode(), now.encode()
        if type(holder) is type(was) and (start := holder.find(was[:SHORTEST])) >= 0:
            length = max(n for n in range(len(was) + 1) if holder.startswith(was[:n], start))
            return holder[:start] + now[:length] + holder[start + length :]
    return holder
