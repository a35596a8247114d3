"""Taking a cell apart: its fields, through every encoding, and byte ranges of what stays opaque."""

import base64
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from amibench.method.coverage.neighbours import byte_ranges, neighbours
from amibench.method.editor import Editor
from amibench.storage.encodings import Codec, decodes, flip_bit, json_codec
from amibench.storage.spelling import respelt
from amibench.storage.tables import Row, Tables

MOST_ITEMS = 8  # of a longer list, such as a vector, the first, the middle and the last stand for all
DEEPEST = 30
_MIXED_CASE = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w+/-]{32,}={0,2}", re.ASCII)
_BASE64 = (
    Codec(base64.b64decode, lambda data: base64.b64encode(data).decode()),
    Codec(base64.urlsafe_b64decode, lambda data: base64.urlsafe_b64encode(data).decode()),
)


class Part(NamedTuple):
    path: tuple[Any, ...]  # keys and indices inside the cell
    value: Any
    changes: list[Any]  # to try in this order
    cell: Callable[[Any], Any]  # the whole cell, with this in place of `value`
    undone: Callable[[Any], Any]  # a changed cell, with `value` back but spelt as the change spelt it
    span: tuple[int, range, int] | None = None  # of bytes: which range, the range, the flipped offset

    @property
    def field(self) -> str:
        plain = [isinstance(key, str) and bool(re.fullmatch(r"[^.\[]+", key)) for key in self.path]
        steps = (f".{key}" if bare else f"[{key!r}]" for key, bare in zip(self.path, plain, strict=True))
        return "".join(steps).removeprefix(".")


class _Step(NamedTuple):
    """From a value into one of its items, or into its encoding."""

    key: Any = None
    codec: Codec | None = None


def parts(editor: Editor, tables: Tables, row: Row, column: str) -> Iterator[Part]:
    cell = row.cells[column]
    codec = editor.codec(row, column)
    start = (_Step(codec=codec),) if codec else ()
    for steps, value in _leaves(start, codec.decode(cell) if codec else cell):
        path = tuple(step.key for step in steps if step.codec is None)
        put, undo = partial(_put, steps, cell), partial(_put, steps, leaf=value)
        if isinstance(value, bytes) and value:
            for number, (span, offset) in enumerate(byte_ranges(len(value)), 1):
                yield Part(path, value, [flip_bit(value, offset)], put, undo, (number, span, offset))
        elif value is None and not steps:
            # A null has no type of its own; the column's other rows show one.
            others = [cells[column] for cells in tables[row.table] if cells.get(column) is not None]
            yield Part(path, value, others[-1:], put, undo)
        else:
            yield Part(path, value, neighbours(value), put, undo)


def _leaves(steps: tuple[_Step, ...], value: Any) -> Iterator[tuple[tuple[_Step, ...], Any]]:
    if len(steps) >= DEEPEST:
        yield steps, value
    elif codec := json_codec(value) or _base64_codec(value):
        yield from _leaves((*steps, _Step(codec=codec)), codec.decode(value))
    elif isinstance(value, dict | list) and value:
        keys = list(value) if isinstance(value, dict) else list(range(len(value)))
        if isinstance(value, list) and len(value) > MOST_ITEMS:
            keys = [0, len(value) // 2, len(value) - 1]
        for key in keys:
            yield from _leaves((*steps, _Step(key)), value[key])
    else:
        yield steps, value


def _put(steps: tuple[_Step, ...], whole: Any, leaf: Any) -> Any:
    """A copy of `whole` with `leaf` at the end of `steps`."""
    if not steps:
        return leaf
    (key, codec), rest = steps[0], steps[1:]
    if codec:
        return respelt(codec, whole, _put(rest, codec.decode(whole), leaf))
    copy = whole.copy()
    copy[key] = _put(rest, whole[key], leaf)
    return copy


def _base64_codec(value: Any) -> Codec | None:
    """A token or a signature is changed in its bytes: the last letter of base64 has spare bits."""
    if not isinstance(value, str) or not _MIXED_CASE.fullmatch(value):
        return None
    exact = (
        codec for codec in _BASE64 if decodes(codec, value) and codec.encode(codec.decode(value)) == value
    )
    return next(exact, None)
