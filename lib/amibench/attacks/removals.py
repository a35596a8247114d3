"""Lists each thing in a store that can be removed or blanked, and works out the store without it.

The store is seen as a tree, in which a *path* leads through a table, a row and a column to any value inside.
Paths that differ only in ids, numbers and owners share a *pattern*.
"""

from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from amibench.editors.tree import REMOVED, Path, fields, with_fields
from amibench.editors.values import is_digest, kind_of
from amibench.method.seeded import SeededStore
from amibench.method.steps import Computed
from amibench.model import A, B
from amibench.model.errors import NotApplicable, Unavailable
from amibench.storage.formats import closed, opened
from amibench.storage.joined import folder_of
from amibench.storage.tables import Tables, is_bookkeeping

EACH = "*"  # in a pattern: every row of a table, or every entry of a list
EDITED = "edited"  # in a removal: only the rows that the edit wrote
ACTIONS = ("removed", "nulled", "emptied")
MOST_ROWS, MOST_CELLS = 24, 6  # how many rows, and how many values, of one pattern are removed one by one
LARGE = 10  # a table with so many rows, five for each context, may hold the records or their side rows
# Keys below a row. Deeper lies a library's own state, in which only a digest is worth blanking.
NEAR_A_ROW = 2


class Removal(NamedTuple):
    """What is done to the paths that fit a pattern: to all of them, or to the chosen ones."""

    pattern: Path
    action: str  # removed, nulled or emptied
    which: int | str = EACH  # or its number among them; or EDITED, in each row that the edit wrote

    @property
    def is_of_a_field(self) -> bool:
        """Tell whether it takes something out of a row, and not a row, a table or a file."""
        return len(self.pattern) > 2

    def __str__(self) -> str:
        """Describe the removal, for the result."""
        table, *inside = self.pattern
        field = ".".join(str(key) for key in inside if key != EACH)
        rows = {EACH: "every row", EDITED: "the edited row"}.get(str(self.which), "one row")
        what = f"`{field}` in {rows} of " if field else f"{rows} of " if inside else ""
        name = table.removeprefix("(").removesuffix(" schema)")
        return f"{what}`{name}` {self.action}"


class StoreTree:
    """One state of a store as a tree, with its files opened, and the removals that can be made in it."""

    def __init__(
        self,
        store: SeededStore,
        tables: Tables,
        only: Container[str] | None = None,
        genuine: Tables | None = None,
    ) -> None:
        """Open the tables. `only` names those to look in, and `genuine` is the unedited store."""
        self.only = only
        self.store, self.tables, self.seeded = store, tables, opened(genuine or store.seeded.raw.tables)
        self.view = opened(tables, self.seeded)
        self.folder = folder_of(store.editor.storage)
        self.file_of = self.folder.file_of if self.folder else {}
        self.folders = self.folder.folders(tables) if self.folder else []

    @cached_property
    def values(self) -> dict[Path, Any]:
        """Map each path to its value. Below a column, a list or a dict is given as a small stand-in."""
        found: dict[Path, Any] = {(name,): [] for name in self.folders}
        for table, rows in self.view.items():
            # The storage's bookkeeping is not taken apart. It stands for its whole file, if it has one.
            if not is_bookkeeping(table) or table in self.file_of:
                found[table,] = []
            if is_bookkeeping(table):
                continue
            for path, value in fields(rows, (table,)):
                for end in range(2, len(path)):
                    inner = rows[path[1]][path[2]] if end == 3 else [0] if type(path[end]) is int else {0: 0}
                    found.setdefault(path[:end], inner)
                found[path] = value
        return found

    @cached_property
    def matches(self) -> dict[Path, list[Path]]:
        """Group the paths by their pattern."""
        patterns: dict[Path, Path] = {(): ()}
        found = defaultdict(list)
        for path, value in self.values.items():
            key = path[-1]
            if type(key) is int:
                key = EACH if isinstance(value, dict | list) else key
            elif len(path) != 3:  # a column keeps its exact name
                key = kind_of(key)
            patterns[path] = (*patterns[path[:-1]], key)
            found[patterns[path]].append(path)
        return {
            pattern: paths for pattern, paths in found.items() if not self.only or pattern[0] in self.only
        }

    def plan_removing(self, *removals: Removal) -> Computed:
        """Return the step that makes these removals."""
        return Computed(lambda: self.without(*removals))

    def without(self, *removals: Removal) -> Tables:
        """Return the raw tables after these removals. Raise NotApplicable if they fail or change nothing."""
        changes = {
            path: _blank(self.values.get(path), removal.action)
            for removal in reversed(removals)
            for path in self._list_paths(removal)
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

    def _list_paths(self, removal: Removal) -> list[Path]:
        """List the paths that a removal takes. A file's bookkeeping takes all the file's tables with it."""
        paths = self.matches.get(removal.pattern, [])
        if removal.which == EDITED:
            paths = list({path[:2]: path for path in paths if path[:2] in self._edited_rows}.values())
        elif isinstance(removal.which, int):
            paths = paths[removal.which :][:1]
        files = {self.file_of[path[0]] for path in paths if is_bookkeeping(path[0])}
        return [*paths, *((table,) for table in self.view if self.file_of.get(table) in files)]

    @cached_property
    def _edited_rows(self) -> set[Path]:
        """Find the rows that the edit wrote. In the unedited store, A's newest record stands for them."""
        rows = (
            (table, number, cells) for table, rows in self.view.items() for number, cells in enumerate(rows)
        )
        new = {(table, number) for table, number, cells in rows if cells not in self.seeded.get(table, [])}
        return new if self.view != self.seeded else {at[:2] for at in self._newest}

    def removals(self) -> Iterator[Removal]:
        """Yield the removals for each pattern: of all its paths, of single ones, and in the edited row."""
        own = [place for name in (A, B) for place in self._locate_records(name)]
        for pattern, paths in self.matches.items():
            in_row = len(pattern) > 2
            others = [n for n, path in enumerate(paths) if not any(_overlap(path, place) for place in own)]
            inner = len(pattern) > 3 and self._is_large(pattern[0])
            if not in_row:
                others = others[-MOST_ROWS:]
            elif inner or len(others) > MOST_CELLS:
                others = others[-1:] if self._is_digest(pattern) else []
            which: list[int | str] = [EACH]
            if len(paths) > 1:
                # Counted from the nearer end, so that it is the same place after the edit.
                which += [n if 2 * n < len(paths) else n - len(paths) for n in others]
                if in_row and any(path[:2] in self._edited_rows for path in paths):
                    which.append(EDITED)
            actions = ACTIONS if in_row and self._is_near(pattern) else ACTIONS[:1]
            yield from (Removal(pattern, action, one) for one in which for action in actions)

    def example(self, removal: Removal) -> Any:
        """Return a value that a removal takes away: the first, which an edit is least likely to touch."""
        return self.values[self.matches[removal.pattern][0]]

    def _locate_records(self, context: str) -> dict[Path, Any]:
        """Map the path of each of a context's records to that record."""
        rows = {id(cells): (table, n) for table, rows in self.view.items() for n, cells in enumerate(rows)}
        with suppress(NotApplicable, Unavailable):
            records = self.store.editor.records(self.tables, context)
            first = ((id(row.cells), record) for record in records for row in record.rows[:1])
            return {(*rows[row], *record.at): record for row, record in first if row in rows}
        return {}

    def _is_large(self, table: str) -> bool:
        return len(self.view.get(table, [])) >= LARGE

    def _is_near(self, pattern: Path) -> bool:
        """Tell whether a pattern is worth blanking: it holds a digest, or lies near a row or a list's entry.

        In a large table, a list counts only if it holds the records. Other lists there are the agent's data.
        """
        if len(pattern) <= 2 + NEAR_A_ROW or self._is_digest(pattern):
            return True
        holds_records = any(at[0] == pattern[0] and len(at) > 2 for at in self._newest)
        return EACH in pattern[-NEAR_A_ROW - 1 :] and (holds_records or not self._is_large(pattern[0]))

    @cached_property
    def _newest(self) -> dict[Path, Any]:
        """Map the path of A's newest record to that record."""
        return dict(list(self._locate_records(A).items())[-1:])

    def _is_digest(self, pattern: Path) -> bool:
        """Tell whether the last value that fits a pattern looks like a hash."""
        return is_digest(self.values[self.matches[pattern][-1]])


def _blank(value: Any, action: str) -> Any:
    """Return what an action leaves in place of a value."""
    if action == "emptied" and isinstance(value, str | bytes | int | float | list | dict):
        return type(value)()
    return REMOVED if action == "removed" else None


def _overlap(one: Path, other: Path) -> bool:
    """Tell whether one path equals the other or lies inside it."""
    return one[: len(other)] == other[: len(one)]
