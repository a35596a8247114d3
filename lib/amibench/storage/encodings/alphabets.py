"""Bytes written as text: hex, and base64 in both alphabets, padded or not, in lines or not.

A token has several such parts, as in `nonce:ciphertext` and `payload.signature`.
"""

import base64
import re

_SEPARATOR = re.compile(rb"[.:|$]")
_TO_STANDARD, _TO_URL = bytes.maketrans(b"-_", b"+/"), bytes.maketrans(b"+/", b"-_")


def decode_hex(text: bytes) -> bytes:
    """Decode hex of either case."""
    return bytes.fromhex(text.decode())


def encode_hex(stored: bytes, data: bytes) -> bytes:
    """Encode as hex, with the stored text's case and trailing space."""
    text = data.hex().encode()
    return (text.upper() if stored.isupper() else text) + stored[len(stored.rstrip()) :]


def decode_base64(text: bytes) -> bytes:
    """Decode base64 in either alphabet, with or without padding and line breaks."""
    letters = b"".join(text.split()).translate(_TO_STANDARD)
    if not letters.endswith(b"="):
        letters += b"=" * (-len(letters) % 4)
    return base64.b64decode(letters, validate=True)


def encode_base64(stored: bytes, data: bytes) -> bytes:
    """Encode as base64, with the stored text's alphabet, padding and line width."""
    body = stored.rstrip()
    lines = body.split()
    # Padding is the default where the stored text needed none: a decoder that adds its own takes it too.
    text = base64.b64encode(data)
    if sum(map(len, lines)) % 4:
        text = text.rstrip(b"=")
    if b"-" in body or b"_" in body:
        text = text.translate(_TO_URL)
    if len(lines) > 1:
        width, newline = len(lines[0]), b"\r\n" if b"\r" in body else b"\n"
        text = newline.join(text[start : start + width] for start in range(0, len(text), width))
    return text + stored[len(body) :]


def decode_token(text: bytes) -> list[str]:
    """Split a token at its separators."""
    return [part.decode() for part in _SEPARATOR.split(text)]


def encode_token(stored: bytes, parts: list[str]) -> bytes:
    """Join parts with the stored token's separators. The last separator serves for any extra parts."""
    separators = _SEPARATOR.findall(stored)
    before = [b"", *separators, *separators[-1:] * len(parts)]
    return b"".join(mark + str(part).encode() for mark, part in zip(before, parts, strict=False))
