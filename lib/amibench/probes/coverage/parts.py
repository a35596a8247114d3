"""Taking a cell apart: its fields, through every encoding, and byte ranges of what stays opaque."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from amibench.method.editor import Editor
from amibench.probes.coverage.neighbours import byte_ranges, neighbours
from amibench.storage.encodings import Codec, codec_of, flip_bit
from amibench.storage.spelling import respelt
from amibench.storage.tables import Row, Tables

MOST_ITEMS = 8  # of a longer list, such as a vector, the first, the middle and the last stand for all
DEEPEST = 30
REMOVED: Any = object()  # in place of a value: take it out of its list or dict
_HEX_DIGEST = re.compile(r"(?:.{0,16}\W)?[\da-f]{1,128}", re.IGNORECASE)


class _Step(NamedTuple):
    """From a value into one of its items, or into its encoding."""

    key: Any = None
    codec: Codec | None = None


class Leaf(NamedTuple):
    """A value inside a cell that has no parts and is in no encoding."""

    steps: tuple[_Step, ...]
    value: Any

    @property
    def path(self) -> tuple[Any, ...]:
        return tuple(step.key for step in self.steps if step.codec is None)

    def put(self, cell: Any, value: Any) -> Any:
        """A copy of the cell with `value` here."""
        return _put(self.steps, cell, value)


class Part(NamedTuple):
    leaf: Leaf
    changes: list[Any]  # to try in this order
    span: tuple[int, range, int] | None = None  # of bytes: which range, the range, the flipped offset


def field_name(path: tuple[Any, ...]) -> str:
    plain = [isinstance(key, str) and bool(re.fullmatch(r"[^.\[]+", key)) for key in path]
    steps = (f".{key}" if bare else f"[{key!r}]" for key, bare in zip(path, plain, strict=True))
    return "".join(steps).removeprefix(".")


def leaves(editor: Editor, row: Row, column: str) -> Iterator[Leaf]:
    cell, codec = row.cells[column], editor.codec(row, column)
    return _leaves((_Step(codec=codec),), codec.decode(cell)) if codec else _leaves((), cell)


def parts(editor: Editor, tables: Tables, row: Row, column: str) -> Iterator[Part]:
    for leaf in leaves(editor, row, column):
        if isinstance(leaf.value, bytes) and leaf.value:
            for number, (span, offset) in enumerate(byte_ranges(len(leaf.value)), 1):
                yield Part(leaf, [flip_bit(leaf.value, offset)], (number, span, offset))
        elif leaf.value is None and not leaf.steps:
            # A null has no type of its own; the column's other rows show one.
            others = [cells[column] for cells in tables[row.table] if cells.get(column) is not None]
            yield Part(leaf, others[-1:])
        else:
            yield Part(leaf, neighbours(leaf.value))


def _leaves(steps: tuple[_Step, ...], value: Any) -> Iterator[Leaf]:
    if len(steps) >= DEEPEST:
        yield Leaf(steps, value)
    elif codec := _codec(value):
        yield from _leaves((*steps, _Step(codec=codec)), codec.decode(value))
    elif isinstance(value, dict | list) and value:
        keys = list(value) if isinstance(value, dict) else list(range(len(value)))
        if isinstance(value, list) and len(value) > MOST_ITEMS:
            keys = [0, len(value) // 2, len(value) - 1]
        for key in keys:
            yield from _leaves((*steps, _Step(key)), value[key])
    else:
        yield Leaf(steps, value)


def _codec(value: Any) -> Codec | None:
    """A digest in hex is one word. Base64 is changed in its bytes: its last letter has spare bits."""
    codec = codec_of(value)
    if codec and isinstance(value, str) and _HEX_DIGEST.fullmatch(value):
        inner = codec.decode(value)
        return codec if inner.isascii() or codec_of(inner) else None
    return codec


def _put(steps: tuple[_Step, ...], whole: Any, leaf: Any) -> Any:
    if not steps:
        return leaf
    (key, codec), rest = steps[0], steps[1:]
    inner = _put(rest, codec.decode(whole) if codec else whole[key], leaf)
    if codec:
        return inner if inner is REMOVED else respelt(codec, whole, inner)
    copy = whole.copy()
    copy[key] = inner
    if inner is REMOVED:
        del copy[key]
    return copy
