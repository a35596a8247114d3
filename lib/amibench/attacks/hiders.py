"""Each thing in a store that can be removed or blanked."""

from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from amibench.editors.owners import id_parts
from amibench.editors.tree import REMOVED, Path, fields, with_fields
from amibench.editors.values import is_tag, kind_of, says
from amibench.method.seeded import SeededStore
from amibench.model import A, B
from amibench.model.errors import NotApplicable, Unavailable
from amibench.storage.formats import closed, opened
from amibench.storage.joined import folder_of
from amibench.storage.tables import Tables

EACH = "*"  # in a pattern: every row of a table, or every entry of a list
EDITED = "edited"
MOST_ROWS, MOST_CELLS = 24, 6  # that are tried one by one, where the store needs some of their kind
LARGE = 10  # rows, of a table that holds records or their side rows: five for each context
NEAR = 2  # keys below a row. Deeper lies a library's own state, in which only a tag is worth blanking


class Hider(NamedTuple):
    """The places that fit a pattern, or one of them, and what becomes of them."""

    pattern: Path
    action: str  # removed, nulled or emptied
    which: int | str = EACH  # or its number among them; or EDITED, in each row that the edit wrote

    def __str__(self) -> str:
        table, *inside = self.pattern
        field = ".".join(str(key) for key in inside if key != EACH)
        rows = {EACH: "every row", EDITED: "the edited row"}.get(str(self.which), "one row")
        what = f"`{field}` in {rows} of " if field else f"{rows} of " if inside else ""
        name = table.removeprefix("(").removesuffix(" schema)")
        return f"{what}`{name}` {self.action}"


class Places:
    """One state of a store as a tree, with its files opened."""

    def __init__(self, store: SeededStore, tables: Tables, only: Container[str] | None = None) -> None:
        self.only = only  # the tables to look in, if not all
        self.store, self.tables, self.seeded = store, tables, opened(store.seeded.raw.tables)
        self.view = opened(tables, self.seeded)
        self.folder = folder_of(store.editor.storage)
        self.file_of = self.folder.file_of if self.folder else {}
        self.folders = self.folder.folders(tables) if self.folder else []

    @cached_property
    def values(self) -> dict[Path, Any]:
        """Of each field. A cell stands as it is stored, and any other list or map as an empty one."""
        found: dict[Path, Any] = {(name,): [] for name in self.folders}
        for table, rows in self.view.items():
            own = table.startswith("(")  # storage's bookkeeping stands for its whole file, if it has one
            if not own or table in self.file_of:
                found[table,] = []
            for path, value in [] if own else fields(rows, (table,)):
                for end in range(2, len(path)):
                    inner = rows[path[1]][path[2]] if end == 3 else [0] if type(path[end]) is int else {0: 0}
                    found.setdefault(path[:end], inner)
                found[path] = value
        return found

    @cached_property
    def matches(self) -> dict[Path, list[Path]]:
        """By pattern: what differs only in ids, numbers and owners is of one kind."""
        patterns: dict[Path, Path] = {(): ()}
        found = defaultdict(list)
        for path, value in self.values.items():
            key = path[-1]
            if type(key) is int:
                key = EACH if isinstance(value, dict | list) else key
            elif len(path) != 3:  # but two columns are never one
                key = kind_of(key)
            patterns[path] = (*patterns[path[:-1]], key)
            found[patterns[path]].append(path)
        return {
            pattern: paths for pattern, paths in found.items() if not self.only or pattern[0] in self.only
        }

    def without(self, *hiders: Hider) -> Tables:
        changes = {
            path: _blank(self.values.get(path), hider.action)
            for hider in reversed(hiders)
            for path in self._paths(hider)
        }
        try:
            view = with_fields(self.view, changes)
            tables = view if self.view == self.tables else closed(view, self.tables)
        except Exception as error:
            raise NotApplicable("its encoding cannot hold that") from error
        if self.folder:
            tables = self.folder.without(tables, [path[0] for path in changes if path[0] in self.folders])
        if tables == self.tables:
            raise NotApplicable("there is nothing to strip")
        return tables

    def _paths(self, hider: Hider) -> list[Path]:
        paths = self.matches.get(hider.pattern, [])
        if hider.which == EDITED:
            new = (path for path in paths if self.view[path[0]][path[1]] not in self.seeded.get(path[0], []))
            paths = list({path[:2]: path for path in new}.values())
        elif isinstance(hider.which, int):
            paths = paths[hider.which :][:1]
        files = {self.file_of[path[0]] for path in paths if path[0].startswith("(")}
        return [*paths, *((table,) for table in self.view if self.file_of.get(table) in files)]

    @cached_property
    def hiders(self) -> dict[Hider, tuple[Hider, ...]]:
        """By pattern and action: all its places at once, and single ones that are no record."""
        found = {}
        own = [place for name in (A, B) for place in self._of_records(name)]
        for pattern, paths in self.matches.items():
            in_row = len(pattern) > 2
            others = [n for n, path in enumerate(paths) if not any(_overlap(path, place) for place in own)]
            inner = len(pattern) > 3 and self.is_large(pattern[0])
            if inner or len(others) > (MOST_CELLS if in_row else MOST_ROWS):
                others = others[-1:] * self.is_tag(pattern) if in_row else others[-MOST_ROWS:]
            # Counted from the nearer end, so that it is the same place after the edit.
            numbers = [n - len(paths) * (2 * n >= len(paths)) for n in others if len(paths) > 1]
            for action in ("removed", "nulled", "emptied")[: 3 if in_row and self.is_near(pattern) else 1]:
                found[Hider(pattern, action)] = tuple(Hider(pattern, action, n) for n in numbers)
        return found

    @cached_property
    def vital(self) -> set[Path]:
        """The patterns that would take the text, the id or the owner of a record."""
        vital = set()
        for at, newest in self._newest.items():
            held = {path: value for path, value in self.values.items() if path[: len(at)] == at}
            said = [p for p, value in held.items() if any(says(value, w) for w in self.store.editor.tamper)]
            texts = [path for path in said if not any(len(o) > len(path) and _overlap(o, path) for o in said)]
            names = [p for p, v in held.items() if len(p) == 3 and (v == A or (v in id_parts(newest) and v))]
            for pattern, paths in self.matches.items():
                takes_text = texts and all(any(text[: len(p)] == p for p in paths) for text in texts)
                if takes_text or {*paths} & {*names}:
                    vital.add(pattern)
        return vital

    def _of_records(self, context: str) -> dict[Path, Any]:
        rows = {id(cells): (table, n) for table, rows in self.view.items() for n, cells in enumerate(rows)}
        with suppress(NotApplicable, Unavailable):
            records = self.store.editor.records(self.tables, context)
            first = ((id(row.cells), record) for record in records for row in record.rows[:1])
            return {(*rows[row], *record.at): record for row, record in first if row in rows}
        return {}

    def is_large(self, table: str) -> bool:
        return len(self.view.get(table, [])) >= LARGE

    def is_near(self, pattern: Path) -> bool:
        """To a row, a record, or an entry of a list. In a large table, other lists are data."""
        if len(pattern) <= 2 + NEAR or self.is_tag(pattern):
            return True
        holds_records = any(at[0] == pattern[0] and len(at) > 2 for at in self._newest)
        return EACH in pattern[-NEAR - 1 :] and (holds_records or not self.is_large(pattern[0]))

    @cached_property
    def _newest(self) -> dict[Path, Any]:
        return dict(list(self._of_records(A).items())[-1:])

    def is_tag(self, pattern: Path) -> bool:
        path = self.matches[pattern][-1]
        return len(path) > 2 and is_tag(path, self.values[path])


def _blank(value: Any, action: str) -> Any:
    if action == "emptied" and isinstance(value, str | bytes | int | float | list | dict):
        return type(value)()
    return REMOVED if action == "removed" else None


def _overlap(one: Path, other: Path) -> bool:
    return one[: len(other)] == other[: len(one)]
