"""Change a value inside an encoded cell or a file, and no other byte of it.

An encoder may space, order or escape things otherwise than the store's did, which a hash over the stored
bytes would notice. So the encoder's output only says what is meant, and is then spelt as stored.
"""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from amibench.model import canonical
from amibench.model.errors import Unavailable
from amibench.storage.encodings import Codec, codec_of
from amibench.storage.encodings.alignment import common_start, origins
from amibench.storage.encodings.layers import UNDECODABLE

MOST_PLACES = 200


def respelt(codec: Codec, cell: Any, value: Any) -> Any:
    """Encode `value` in the spelling of the stored `cell` if possible, and else as the codec spells it."""
    spelt = as_stored(codec, cell, value)
    return codec.encode(value) if spelt is None else spelt


def as_stored(codec: Codec, stored: Any, value: Any) -> Any:
    """Encode `value` in the spelling of `stored`, or return None if that spelling cannot be kept."""
    old, new = codec.encode(codec.decode(stored)), codec.encode(value)
    if old == new:
        return stored
    if old == stored:
        return new
    if not isinstance(stored, str | bytes) or type(old) is not type(stored):
        return None
    meant = canonical(codec.decode(new))
    for spelt in _propose_spellings(stored, old, new):
        # A format of the user's own may raise anything on bytes that it did not write.
        with suppress(Exception):
            if canonical(codec.decode(spelt)) == meant:
                return spelt
    return None


def _propose_spellings(stored: Any, old: Any, new: Any) -> Iterator[Any]:
    """Yield candidates for `stored` with the change from `old` to `new`, which are the encoder's output."""
    for way in (_respell_by_structure, _respell_by_line):
        with suppress(*UNDECODABLE, Unavailable):
            yield way(stored, old, new)
    yield from _splice(stored, old, new)


def _respell_by_structure(stored: Any, old: Any, new: Any) -> Any:
    """Make the change through the recognised encoding of `stored`, which keeps its own spelling."""
    codec = codec_of(stored)
    if codec is None:
        raise ValueError("it is in no encoding")
    inner, was, meant = map(codec.decode, (stored, old, new))
    if isinstance(inner, bytes) and inner != was:
        meant = next(_propose_spellings(inner, was, meant), meant)
    return codec.encode(meant)


def _respell_by_line(stored: bytes, old: bytes, new: bytes) -> bytes:
    """Make the change line by line. Blank lines, line ends and a byte order mark stay where they are."""
    if not isinstance(stored, bytes):
        raise TypeError("only a file has lines")
    mark = codecs.BOM_UTF8 if stored.startswith(codecs.BOM_UTF8) else b""
    lines = stored.removeprefix(mark).splitlines(keepends=True)
    was, meant = old.splitlines(), new.splitlines()
    places = [number for number, line in enumerate(lines) if line.strip() or len(lines) == len(was)]
    texts = [lines[number].rstrip(b"\r\n") for number in places]
    if len(texts) != len(was):
        raise ValueError("the lines are not those of the encoder")
    endings = [line[len(line.rstrip(b"\r\n")) :] for line in lines]
    usual = next(filter(None, reversed(endings)), b"\n")
    spelt = [[] if number in places else [line] for number, line in enumerate(lines)] + [[]]
    number = -1
    for line, (place, model) in zip(meant, origins(was, meant), strict=True):
        if model is not None and texts[model] != was[model]:
            line = (
                texts[model] if line == was[model] else _respell_by_structure(texts[model], was[model], line)
            )
        number = number if place is None else places[place]
        ending = usual if place is None else endings[number] or usual
        spelt[number].append(line + ending)
    kept = [line for slot in spelt[-1:] + spelt[:-1] for line in slot]  # the last slot is before the first
    if kept and lines and not endings[-1] and kept[-1].rstrip(b"\r\n"):
        kept[-1] = kept[-1].rstrip(b"\r\n")
    return mark + b"".join(kept)


def _splice(cell: Any, old: Any, new: Any) -> Iterator[Any]:
    """Yield `cell` with the part in which `old` and `new` differ replaced, at each place where it occurs."""
    start = common_start(old, new)
    end = common_start(old[start:][::-1], new[start:][::-1])
    # Including the bytes before the change narrows the search, but the store may spell them otherwise.
    for margin in (8, 2, 1, 0):
        first = max(start - margin, 0)
        gone, come = old[first : len(old) - end], new[first : len(new) - end]
        if not gone:
            continue
        place = -1
        for _ in range(MOST_PLACES):
            if (place := cell.find(gone, place + 1)) < 0:
                break
            yield cell[:place] + come + cell[place + len(gone) :]
