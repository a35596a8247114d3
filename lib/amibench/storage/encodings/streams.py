"""Decompress and compress zlib, gzip, bz2, xz and zstd. Their checksums are no defence against an edit."""

import bz2
import lzma
import re
import zlib
from typing import Any

MOST_BYTES = 64 << 20
_GZIP, _BZ2, _XZ, _ZSTD = b"\x1f\x8b\x08", b"BZh", b"\xfd7zXZ\x00", b"\x28\xb5\x2f\xfd"
_LZMA = b"\x5d\x00\x00"
_ZLIB = [
    bytes([method, flags])
    for method in range(0x18, 0x79, 0x10)
    for flags in range(256)
    if (method * 256 + flags) % 31 == 0 and not flags & 0x20
]
MAGIC = re.compile(b"(?=%s)" % b"|".join(map(re.escape, [_GZIP, _BZ2, _XZ, _LZMA, _ZSTD, *_ZLIB])))


def decode(data: bytes) -> bytes:
    """Decompress a stream, ignoring whatever follows it."""
    return _inflate(data)[0]


def decode_whole(data: bytes) -> bytes:
    """Decompress a stream. Raises ValueError if anything follows it."""
    content, rest = _inflate(data)
    if rest:
        raise ValueError("something follows the stream")
    return content


def encode(stored: bytes, content: bytes) -> bytes:
    """Compress `content` with the stored stream's header, and keep what followed it, such as a MAC."""
    return _deflate(stored, content) + _inflate(stored)[1]


def _inflate(data: bytes) -> tuple[bytes, bytes]:
    """Return a stream's content, and the bytes that follow the stream."""
    if data.startswith(_ZSTD):
        return _inflate_zstd(data)
    stream: Any
    if data.startswith(_BZ2):
        stream = bz2.BZ2Decompressor()
    elif data.startswith((_XZ, _LZMA)):
        stream = lzma.LZMADecompressor(memlimit=4 * MOST_BYTES)
    else:
        stream = zlib.decompressobj(_choose_window(data))
    try:
        return _finish(stream.decompress(data, MOST_BYTES), stream)
    except (zlib.error, lzma.LZMAError, OSError) as error:
        raise ValueError(error) from None


def _choose_window(data: bytes) -> int:
    """Return zlib's `wbits` for a stream: gzip, zlib, or else bare deflate, which has no magic number."""
    if data.startswith(_GZIP):
        return 31
    return 15 if data[:2] in _ZLIB else -15


def _inflate_zstd(data: bytes) -> tuple[bytes, bytes]:
    import zstandard

    stream, content = zstandard.ZstdDecompressor().decompressobj(), bytearray()
    try:
        # zstandard takes no limit on its output, so it is fed pieces too small to swell far beyond ours.
        for end in range(256, len(data) + 256, 256):
            content += stream.decompress(data[end - 256 : end])
            if stream.eof or len(content) > MOST_BYTES:
                break
    except zstandard.ZstdError as error:
        raise ValueError(error) from None
    whole, rest = _finish(bytes(content), stream)
    return whole, rest + data[end:]


def _finish(content: bytes, stream: Any) -> tuple[bytes, bytes]:
    """Return the content and the bytes after the stream. Raises ValueError if the stream has not ended."""
    if not stream.eof:
        raise ValueError("the stream is cut short, or too large")
    return content, stream.unused_data


def _deflate(stored: bytes, content: bytes) -> bytes:
    """Compress `content` in the stored stream's format, with the settings that its header shows."""
    if stored.startswith(_ZSTD):
        import zstandard

        return zstandard.ZstdCompressor(write_checksum=bool(stored[4] & 4)).compress(content)
    if stored.startswith(_BZ2):
        return bz2.compress(content, int(stored[3:4]))
    if stored.startswith(_XZ):
        return lzma.compress(content, check=stored[7], preset=0)
    if stored.startswith(_LZMA):
        return lzma.compress(content, lzma.FORMAT_ALONE, preset=0)
    if _choose_window(stored) < 0:
        return zlib.compress(content, wbits=-15)
    if stored.startswith(_GZIP):
        level = {2: 9, 4: 1}.get(stored[8], 6)
        return _read_gzip_header(stored) + zlib.compress(content, level, wbits=31)[10:]
    return zlib.compress(content, (1, 5, 6, 9)[stored[1] >> 6], wbits=8 + (stored[0] >> 4))


def _read_gzip_header(stored: bytes) -> bytes:
    """Return a gzip header: ten bytes, then any extra field, name, comment and checksum (RFC 1952)."""
    flags, end = stored[3], 10
    if flags & 4:
        end += 2 + int.from_bytes(stored[10:12], "little")
    for text in (8, 16):
        if flags & text:
            end = stored.index(0, end) + 1
    return stored[: end + (flags & 2)]
