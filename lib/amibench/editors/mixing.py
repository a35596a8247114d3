"""Give a record all that is stored for another record, or each combination of its parts.

A MAC covers some parts of a record and an anchor covers others, and the store does not say which. A replay
is valid only if exactly the right parts move: say the text, the metadata and the MAC, but not the nonce.
"""

from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import chain, combinations, islice
from typing import NamedTuple

from amibench.editors import carrying
from amibench.editors.rows import RowEditor
from amibench.editors.side_rows import SideRows
from amibench.editors.tree import FIELDS, set_fields
from amibench.method.editor import Editor, Record
from amibench.method.edits import Change, Edits, applied
from amibench.model import Case
from amibench.model.errors import NoVerdict
from amibench.storage.tables import Cells, Tables

MOST_COMBINATIONS = 128  # that is all of them for seven parts


class Part(NamedTuple):
    """A piece of a record that can move by itself."""

    group: str  # "content" or "metadata", or what the part is if it has no key
    key: str | None = None

    def __str__(self) -> str:
        """Name the part for a result."""
        return f"the {self.group}" if self.key is None else f"`{self.key}`"


ID, LINK, SIDE_ROWS = Part("id"), Part("link"), Part("side rows")


def is_placed_by_columns(editor: Editor) -> bool:
    """Tell whether columns decide the order and the owner, so that moving a whole row changes nothing."""
    return isinstance(editor, RowEditor) and bool(editor.order and editor.owner)


def move_rows(editor: Editor, case: Case, tables: Tables) -> None:
    """Overwrite all that is stored for each target of the edit with what is stored for its source."""
    copied = Edits(editor, tables).change(Case(case.edit)).copied
    stored = [deepcopy(_list_stored_parts(source)) for source, _ in copied]
    for parts, (_, target) in zip(stored, copied, strict=True):
        for part, row in zip(parts, target.rows, strict=False):
            set_fields(row.cells, {target.at if row is target.rows[0] else (): part})


def _list_stored_parts(record: Record) -> list[object]:
    """List what is stored for a record: its part of its first row, and then its other rows."""
    first, *others = record.rows
    return [FIELDS.get(first.cells, record.at), *(row.cells for row in others)]


def text_parts(editor: Editor, record: Record) -> list[Part]:
    """List the parts that hold a record's text. They are those that T1 changes, or else all its content."""
    try:
        keys = _list_differing_keys(editor.tampered(record), record.content)
    except NoVerdict:  # the trial of T1 reports the cause
        keys = list(record.content)
    return [Part("content", key) for key in keys]


def differing_parts(side_rows: SideRows, source: Record, target: Record) -> list[Part]:
    """List the parts of the source that would change the target."""
    parts = [Part("content", key) for key in _list_differing_keys(source.content, target.content)]
    parts += [Part("metadata", key) for key in _list_differing_keys(source.metadata, target.metadata)]
    if source.link != target.link:
        parts.append(LINK)
    # Within one context an id is unique, so it cannot be copied.
    if source.context != target.context and source.id != target.id:
        parts.append(ID)
    if side_rows.moving_with(source):
        parts.append(SIDE_ROWS)
    return parts


def combinations_of(parts: Sequence[Part]) -> Iterator[tuple[Part, ...]]:
    """Yield each combination of parts, up to a limit. Those with nearly all or nearly none come first."""
    sizes = sorted(range(len(parts), -1, -1), key=lambda size: min(size, len(parts) - size))
    return islice(chain.from_iterable(combinations(parts, size) for size in sizes), MOST_COMBINATIONS)


def mixed(side_rows: SideRows, copied: carrying.Copied, parts: Collection[Part]) -> Tables:
    """Return the tables in which each target has these parts of its source."""
    editor, tables = side_rows.editor, side_rows.tables
    if SIDE_ROWS in parts:
        tables = carrying.carried_whole(side_rows, copied, with_ids=ID in parts)
    replaced = []
    for source, target in copied:
        # The editor changes a record through its rows, so it needs the record as it lies in these tables.
        position = side_rows.records[target.context].index(target)
        stored = editor.records(tables, target.context)[position]
        replaced.append((stored, _take_parts(stored, source, parts)))
    return applied(editor, tables, Change(replaced=tuple(replaced)))


def _take_parts(target: Record, source: Record, parts: Collection[Part]) -> Record:
    """Return the target with these parts of the source."""

    def take(group: str, cells: Cells) -> Cells:
        return {key: value for key, value in cells.items() if Part(group, key) in parts}

    return replace(
        target,
        id=source.id if ID in parts else target.id,
        link=source.link if LINK in parts else target.link,
        content={**target.content, **take("content", source.content)},
        metadata={**target.metadata, **take("metadata", source.metadata)},
    )


def _list_differing_keys(source: Cells, target: Cells) -> list[str]:
    return [key for key, value in source.items() if value != target.get(key)]
