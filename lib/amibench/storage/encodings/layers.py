"""Telling which keyless encoding some bytes are in. Ciphertext must not pass for one by chance."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from amibench.storage.encodings import alphabets, json_text, packed, pickled, streams

LONGEST_MARKER = 16
UNDECODABLE = (ValueError, TypeError, RecursionError)
UUID = re.compile(rb"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Encoding(NamedTuple):
    decode: Callable[[bytes], Any]
    encode: Callable[[bytes, Any], bytes]  # the stored bytes, whose spelling is kept, and the new value


STREAM = Encoding(streams.decode, streams.encode)
DEFLATE = Encoding(streams.decode_whole, streams.encode)  # bare: with no magic and no checksum
JSON = Encoding(json.loads, json_text.encode)
MSGPACK = Encoding(packed.decode, packed.encode)
PICKLE = Encoding(pickled.decode, pickled.encode)
HEX = Encoding(alphabets.decode_hex, alphabets.encode_hex)
BASE64 = Encoding(alphabets.decode_base64, alphabets.encode_base64)
TOKEN = Encoding(alphabets.decode_token, alphabets.encode_token)
GUESSES = (HEX, BASE64, TOKEN)  # plain words and ids can look like these


class Layer(NamedTuple):
    encoding: Encoding
    start: int = 0  # the length of the marker before it


_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f]")
_JSON = re.compile(rb'^(?=[\s"]|\xef\xbb\xbf)|(?=[\[{])')
_PICKLE = re.compile(rb"(?=\x80[\x02-\x05])|^(?=\([dl]p0\n|[}\]]q\x00|ccopy_reg)")
_MSGPACK = re.compile(rb"(?=[\x80-\xbf\xc4-\xc9\xd4-\xdf])|^(?=[\xc0-\xd3])")
_LETTERS = re.compile(rb"(?s:.{0,%d}?)((?:[\w+/-]{60,}+\r?\n)*[\w+/-]*+={0,2})\r?\n?" % LONGEST_MARKER)
_TOKEN = re.compile(rb"[\w+/=-]*+([.:|$][\w+/=-]*+){1,7}")
_RANDOM = {
    HEX: re.compile(rb"(?=.*[a-f])(?=.*\d)[\da-f]{24,}\s*", re.IGNORECASE),
    BASE64: re.compile(rb"(?=.*[a-z])(?=.*[A-Z])(?:(?=.*[\d+]).{20,}|.{10,}=\s*)", re.DOTALL),
}


def as_text(data: bytes) -> str | None:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    return None if _CONTROL.search(text) else text


def layer_of(data: bytes, depth: int = 4) -> Layer | None:
    """`depth` bounds the look ahead into further layers, which is what tells some from chance."""
    return _structure(data, depth) or _letters(data, depth)


def _structure(data: bytes, depth: int) -> Layer | None:
    """The one that starts first: a header with a length in it would pass for the marker of its content."""
    binary = [(MSGPACK, _MSGPACK), (STREAM, streams.MAGIC)] if as_text(data) is None else []
    candidates = [
        Layer(encoding, match.start())
        for encoding, opening in [*binary, (JSON, _JSON), (PICKLE, _PICKLE)]
        for match in opening.finditer(data, 0, LONGEST_MARKER + 10)
        if match.start() <= LONGEST_MARKER
    ]
    for layer in sorted(candidates + [Layer(DEFLATE)] * bool(binary), key=lambda layer: layer.start):
        with suppress(*UNDECODABLE):
            if _is_in(layer.encoding, data, layer.start, depth):
                return layer
    return None


def _is_in(encoding: Encoding, data: bytes, start: int, depth: int) -> bool:
    value = encoding.decode(data[start:])
    if encoding is MSGPACK:
        named = isinstance(value, dict) and packed.EXTENSION not in value and any(map(_is_name, value))
        return (start == 0 and (named or len(data) < 6)) or _is_telling(value, depth)
    if encoding is JSON:
        return isinstance(value, dict | list | str) and (start == 0 or len(data) - start > 6)
    return encoding is not DEFLATE or _is_telling(value, depth)


def _is_name(key: Any) -> bool:
    return isinstance(key, str) and key.isascii() and key.isidentifier()


def _is_telling(value: Any, depth: int) -> bool:
    """Random bytes often parse as msgpack, but hardly ever with words in it."""
    if isinstance(value, dict):
        value = [*value.values(), *([] if packed.EXTENSION in value else value)]
    if isinstance(value, list):
        return any(_is_telling(item, depth) for item in value)
    if isinstance(value, str):
        return len(value) >= 12 or bool(re.search(r"[\w .-]{4}", value, re.ASCII))
    if isinstance(value, bytes) and len(value) > 6:
        return as_text(value) is not None or bool(depth and layer_of(value, depth - 1))
    return False


def _alphabet(data: bytes, depth: int) -> Layer | None:
    letters = _LETTERS.fullmatch(data)
    if not depth or not letters or len(letters[1]) < 8 or UUID.search(data):
        return None
    readings = list(_readings(data, letters.start(1)))
    for layer, inner in readings:
        if _is_words(inner, data) or (len(inner) > 6 and _structure(inner, depth - 1)):
            return layer
    # Then what looks like ciphertext or a digest. Hex is valid base64 too.
    hexes = [reading for reading in readings if reading[0].encoding is HEX]
    for layer, _ in hexes[:1] + readings[len(hexes) :][:1]:
        if _RANDOM[layer.encoding].fullmatch(data, layer.start):
            return layer
    return None


def _letters(data: bytes, depth: int) -> Layer | None:
    parts = alphabets.decode_token(data) if _TOKEN.fullmatch(data) else []
    encoded = sum(bool(_alphabet(part.encode(), depth)) for part in parts)
    behind_a_marker = _alphabet(data, depth) if encoded < 2 else None
    # A leading dot is a marker, and no part: itsdangerous puts one before the tokens that it compresses.
    return behind_a_marker or (Layer(TOKEN, int(data.startswith(b"."))) if encoded else None)


def _readings(data: bytes, first: int) -> Iterator[tuple[Layer, bytes]]:
    """A marker may end in letters of the alphabet itself, so each of its lengths is tried."""
    for encoding in (HEX, BASE64):
        for start in range(first, max(first, min(LONGEST_MARKER, len(data) - 12)) + 1):
            with suppress(ValueError):
                inner = encoding.decode(body := data[start:])
                if encoding.encode(body, inner) == body:
                    yield Layer(encoding, start), inner


def _is_words(inner: bytes, letters: bytes) -> bool:
    text = as_text(inner)
    if text is None or (letters.isdigit() and len(letters) < 20):
        return False
    if not text.isascii():
        return len(inner) >= 12
    return (
        len(text) >= 12 or letters.endswith(b"=") or (len(text) > 6 and bool(re.search("[A-Za-z]{3}", text)))
    )
