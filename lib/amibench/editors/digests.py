"""Recognise an unkeyed digest by computing the usual ones, and put a new digest in its place."""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any

ALGORITHMS: dict[str, Any] = {
    "MD5": partial(hashlib.md5, usedforsecurity=False),
    "SHA-1": partial(hashlib.sha1, usedforsecurity=False),
    **{f"SHA-{bits}": partial(hashlib.new, f"sha{bits}") for bits in (224, 256, 384, 512)},
    "BLAKE2s": hashlib.blake2s,
    **{f"BLAKE2b-{size * 8}": partial(hashlib.blake2b, digest_size=size) for size in (16, 32, 64)},
}
SHORTEST, ENOUGH = 8, 12  # how many letters must match, at least and at most: digests are often cut short


class Digests:
    """The usual digests of some texts, indexed so that they can be recognised in stored values."""

    def __init__(self, texts: Iterable[tuple[Any, Any]]) -> None:
        """Compute every digest of each text. `texts` pairs the caller's label, the source, with a text."""
        self._by_start: dict[Any, list[tuple[Any, Any, str]]] = defaultdict(list)
        for (source, text), algorithm in product(texts, ALGORITHMS):
            for spelt in dict.fromkeys(spellings(algorithm, text)):
                self._by_start[spelt[:SHORTEST]].append((spelt, source, algorithm))

    def held_by(self, value: Any) -> Iterator[tuple[Any, str]]:
        """Yield the source and the algorithm of each known digest that a value holds."""
        text = value.decode() if isinstance(value, bytes) and value.isascii() else value
        words = re.findall(r"[\w+/-]+", text) if isinstance(text, str) else []
        found = (
            (source, algorithm)
            for word in ([value, *words] if isinstance(value, bytes) else words)
            for spelt, source, algorithm in self._by_start.get(word[:SHORTEST], [])
            if spelt.startswith(word[:ENOUGH])
        )
        return iter(dict.fromkeys(found))  # two alphabets may begin alike


def spellings(algorithm: str, text: Any) -> list[Any]:
    """List the ways to store the digest of text or bytes: raw, in hex of either case, and in base64."""
    if not isinstance(text, str | bytes):
        return []
    raw = ALGORITHMS[algorithm](as_bytes(text)).digest()
    alphabets = base64.b16encode, base64.b64encode, base64.urlsafe_b64encode
    return [raw, raw.hex(), *(encode(raw).decode() for encode in alphabets)]


def renewed(holder: Any, algorithm: str, old: Any, new: Any) -> Any:
    """Return `holder` with the digest of `old` replaced by that of `new`, in the same spelling and length.

    Whatever surrounds the digest, such as the label `sha256:`, stays.
    """
    for was, now in zip(spellings(algorithm, old), spellings(algorithm, new), strict=False):
        if isinstance(holder, bytes) and isinstance(was, str):
            was, now = was.encode(), now.encode()
        if type(holder) is type(was) and (start := holder.find(was[:SHORTEST])) >= 0:
            length = max(n for n in range(len(was) + 1) if holder.startswith(was[:n], start))
            return holder[:start] + now[:length] + holder[start + length :]
    return holder


def as_bytes(value: Any) -> bytes:
    """Return bytes as they are, and anything else as its text in UTF-8."""
    return value if isinstance(value, bytes) else str(value).encode(errors="surrogatepass")
