"""Tell which keyless encoding some bytes are in. Ciphertext must not pass for one by chance."""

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
    """How to decode one format, and how to encode it again in a stored spelling."""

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
    """An encoding that was recognised in a value, and where in the value it starts."""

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
    """Return the bytes as text if they are UTF-8 with no unusual control characters, and else None."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    return None if _CONTROL.search(text) else text


def layer_of(data: bytes, depth: int = 4) -> Layer | None:
    """Recognise the outermost encoding of some bytes, if there is one.

    Some encodings can be told from chance only by what they hold. `depth` limits that look ahead.
    """
    return _find_structure(data, depth) or _find_letters(data, depth)


def _find_structure(data: bytes, depth: int) -> Layer | None:
    """Recognise msgpack, compression, JSON or a pickle.

    The candidate that starts first wins. Otherwise a header that holds a length would pass for the marker of
    its own content.
    """
    binary = [(MSGPACK, _MSGPACK), (STREAM, streams.MAGIC)] if as_text(data) is None else []
    candidates = [
        Layer(encoding, match.start())
        for encoding, opening in [*binary, (JSON, _JSON), (PICKLE, _PICKLE)]
        for match in opening.finditer(data, 0, LONGEST_MARKER + 10)
        if match.start() <= LONGEST_MARKER
    ]
    if binary:  # a bare deflate stream has no opening to search for
        candidates.append(Layer(DEFLATE))
    for layer in sorted(candidates, key=lambda layer: layer.start):
        with suppress(*UNDECODABLE):
            if _is_encoded_in(layer.encoding, data, layer.start, depth):
                return layer
    return None


def _is_encoded_in(encoding: Encoding, data: bytes, start: int, depth: int) -> bool:
    """Tell whether the bytes from `start` decode to more than chance would give.

    Raises if they do not decode.
    """
    value = encoding.decode(data[start:])
    if encoding is MSGPACK:
        named = isinstance(value, dict) and packed.EXTENSION not in value and any(map(_is_name, value))
        return (start == 0 and (named or len(data) < 6)) or _has_words(value, depth)
    if encoding is JSON:
        return isinstance(value, dict | list | str) and (start == 0 or len(data) - start > 6)
    return encoding is not DEFLATE or _has_words(value, depth)


def _is_name(key: Any) -> bool:
    return isinstance(key, str) and key.isascii() and key.isidentifier()


def _has_words(value: Any, depth: int) -> bool:
    """Tell whether a decoded value has words in it. Random bytes often parse as msgpack, but without any."""
    if isinstance(value, dict):
        value = [*value.values(), *([] if packed.EXTENSION in value else value)]
    if isinstance(value, list):
        return any(_has_words(item, depth) for item in value)
    if isinstance(value, str):
        return len(value) >= 12 or bool(re.search(r"[\w .-]{4}", value, re.ASCII))
    if isinstance(value, bytes) and len(value) > 6:
        return as_text(value) is not None or bool(depth and layer_of(value, depth - 1))
    return False


def _find_alphabet(data: bytes, depth: int) -> Layer | None:
    """Recognise hex or base64, preferably by what it decodes to, and else by its random look."""
    letters = _LETTERS.fullmatch(data)
    if not depth or not letters or len(letters[1]) < 8 or UUID.search(data):
        return None
    readings = list(_list_readings(data, letters.start(1)))
    for layer, inner in readings:
        if _is_words(inner, data) or (len(inner) > 6 and _find_structure(inner, depth - 1)):
            return layer
    # Then what looks like ciphertext or a digest. Hex is valid base64 too.
    hexes = [reading for reading in readings if reading[0].encoding is HEX]
    for layer, _ in hexes[:1] + readings[len(hexes) :][:1]:
        if _RANDOM[layer.encoding].fullmatch(data, layer.start):
            return layer
    return None


def _find_letters(data: bytes, depth: int) -> Layer | None:
    """Recognise hex, base64, or a token with parts in either."""
    parts = alphabets.decode_token(data) if _TOKEN.fullmatch(data) else []
    encoded = sum(bool(_find_alphabet(part.encode(), depth)) for part in parts)
    behind_a_marker = _find_alphabet(data, depth) if encoded < 2 else None
    # A leading dot is a marker, and no part: itsdangerous puts one before the tokens that it compresses.
    return behind_a_marker or (Layer(TOKEN, int(data.startswith(b"."))) if encoded else None)


def _list_readings(data: bytes, first: int) -> Iterator[tuple[Layer, bytes]]:
    """Yield each way to decode the bytes as hex or base64 that encodes back to the same bytes.

    A marker may end in letters of the alphabet itself, so each of its lengths is tried.
    """
    for encoding in (HEX, BASE64):
        for start in range(first, max(first, min(LONGEST_MARKER, len(data) - 12)) + 1):
            with suppress(ValueError):
                inner = encoding.decode(body := data[start:])
                if encoding.encode(body, inner) == body:
                    yield Layer(encoding, start), inner


def _is_words(inner: bytes, letters: bytes) -> bool:
    """Tell whether `inner`, decoded from `letters`, is text that is too long to have come by chance."""
    text = as_text(inner)
    if text is None or (letters.isdigit() and len(letters) < 20):
        return False
    if not text.isascii():
        return len(inner) >= 12
    return (
        len(text) >= 12 or letters.endswith(b"=") or (len(text) > 6 and bool(re.search("[A-Za-z]{3}", text)))
    )
