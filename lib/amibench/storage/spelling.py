"""Changing a value inside an encoded cell, and nothing else about the cell."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from amibench.model import canonical
from amibench.storage.encodings import Codec

MOST_PLACES = 200


def respelt(codec: Codec, cell: Any, value: Any) -> Any:
    """`cell`, holding `value`. Our encoder may space or order things otherwise than the store's, which a
    hash over the cell would notice; so what differs is spliced into the stored bytes where that can be done.
    """
    old, new = codec.encode(codec.decode(cell)), codec.encode(value)
    if old == new:
        return cell
    if old != cell and isinstance(cell, str | bytes) and type(old) is type(cell):
        for spliced in _splices(cell, old, new):
            with suppress(ValueError, TypeError, RecursionError):
                if canonical(codec.decode(spliced)) == canonical(value):
                    return spliced
    return new


def _splices(cell: Any, old: Any, new: Any) -> Iterator[Any]:
    start = common_start(old, new)
    end = common_start(old[start:][::-1], new[start:][::-1])
    for margin in (8, 2, 1, 0):  # of what goes before: it narrows the search, but may be spelt otherwise
        first = max(start - margin, 0)
        gone, come = old[first : len(old) - end], new[first : len(new) - end]
        place = -1
        for _ in range(MOST_PLACES if gone else 0):
            if (place := cell.find(gone, place + 1)) < 0:
                break
            yield cell[:place] + come + cell[place + len(gone) :]


def common_start(old: Any, new: Any) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(old), len(new)))
