"""`RawTables`, the view of a store that a user's own edit is given, with advice on the usual mistakes."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NoReturn

from amibench.editors.cells import Cell
from amibench.editors.tree import PLAIN
from amibench.method.editor import Editor
from amibench.model import A, B
from amibench.model.errors import BadInput, ControlFailed, Mistake, choose
from amibench.storage.joined import folder_of
from amibench.storage.tables import Cells, Row, Storage, Tables, content

DECODED = "`with tables.decoded(row, column) as value:`"


class RawTables(dict[str, list[Cells]]):
    """For each table or file, its rows as dicts. Change them in place."""

    def __init__(self, editor: Editor, tables: Tables) -> None:
        """Show the tables without storage's bookkeeping, and note each column's type for later advice."""
        super().__init__(content(tables))
        self._editor = editor
        self._as_bytes: tuple[Storage, Tables] | None = None
        self._lent: list[tuple[list[Cells], list[Cells]]] = []
        self._opened: Any = None  # the latest decoded value
        self._kinds = {(name, key): type(cell) for name, key, cell in self._list_values() if cell is not None}

    def __missing__(self, name: str) -> list[Cells]:
        """Raise BadInput that lists the tables, in place of a bare KeyError."""
        raise BadInput(f"there is no table {name!r}; there are {', '.join(self)}")

    def __repr__(self) -> str:
        """Summarise each table in a line: its number of rows and its columns."""
        columns = {name: dict.fromkeys(key for cells in rows for key in cells) for name, rows in self.items()}
        return "\n".join(
            f"{name}: {len(self[name])} rows of {', '.join(columns[name]) or 'nothing'}" for name in self
        )

    def records(self, context: str = A) -> list[Cells]:
        """Return the main row of each of a context's records, oldest first.

        Changing one changes its table.
        """
        found = self._editor.records(self, choose("context", context, (A, B)))
        rows = [record.rows[0].cells for record in found]
        self._lent.append((rows, list(rows)))
        return rows

    @cached_property
    def files(self) -> dict[str, bytes]:
        """Return the raw bytes of each file in the store's folder.

        Set, add or delete entries to edit them.
        """
        if (folder := folder_of(self._editor.storage)) is None:
            raise BadInput("this store has no files: it lies on a server")
        self._as_bytes = (storage := folder.as_bytes()), storage.read()
        return {name: rows[0]["bytes"] for name, rows in self._as_bytes[1].items()}

    def decoded(self, row: Cells, column: str) -> "_WithOnly":
        """Open the dict or list inside a column for a `with` block, and encode it again afterwards."""
        return _WithOnly(self._decoded(row, column))

    @contextmanager
    def _decoded(self, row: Cells, column: str) -> Iterator[Any]:
        """Yield the opened value, and store it in the row again unless the block raises."""
        table = self._find_table(row)
        if table is None:
            raise BadInput("this row is in no table; add it to one before you decode it")
        column = column if column in row else choose("column", column, row)
        cell = Cell(self._editor, Row(table, row), column)
        value = cell.opened()
        if not isinstance(value, dict | list):
            raise BadInput(f"{table}.{column} is a plain value or ciphertext: there is nothing to decode")
        self._opened = value
        yield value
        row[column] = cell.holding((), value)

    def changed_files(self) -> tuple[Storage, Tables, Tables] | None:
        """Return the folder as bytes, its content and its wanted content, or None if `files` is unchanged."""
        if self._as_bytes is None:
            return None
        if wrong := [name for name, data in self.files.items() if not isinstance(data, bytes | bytearray)]:
            raise Mistake(f"your function left tables.files[{wrong[0]!r}] as something other than bytes")
        wanted = {name: [{"bytes": bytes(data)}] for name, data in self.files.items()}
        return None if wanted == self._as_bytes[1] else (*self._as_bytes, wanted)

    def check_names(self, names: list[str]) -> None:
        """Raise an error that names the likely mistake, if any, in an edit that stored nothing.

        `names` are the tables that existed before the edit.
        """
        if new := [name for name in self if name not in names]:
            self._raise_unchanged(f"there is no table {new[0]!r}; there are {', '.join(names)}")
        for name, key, cell in self._list_values():
            if isinstance(cell, dict | list) and (kind := self._kinds.get((name, key))) in (bytes, str):
                raise Mistake(
                    f"your function put a {type(cell).__name__} in {name}.{key}, which holds {kind.__name__};"
                    f" change the value inside {DECODED}"
                )
        for rows, lent in self._lent:
            if list(map(id, rows)) != list(map(id, lent)) and lent:
                table = self._find_table(lent[0])
                self._raise_unchanged(
                    "`tables.records()` gives a list of its own; to delete or add a record, change the table,"
                    f" as in `tables[{table!r}].remove(row)`"
                )

    def advice(self, error: Exception) -> str:
        """Return a hint to append to an exception from the user's function, or an empty text."""
        # These begin Python's messages for using a key on text or bytes, and for assigning to either.
        if isinstance(error, TypeError) and str(error).startswith(("byte ", "string ", "'bytes'", "'str'")):
            return f"; an encoded cell is opened by {DECODED}"
        if isinstance(error, KeyError):
            keys = {key: repr(key) for _, key in self._kinds} | _map_keys(self._opened)
            nearest = get_close_matches(str(error).strip("'"), keys, 3, 0)
            return f"; the nearest keys are {', '.join(keys[key] for key in nearest)}"
        return ""

    def _list_values(self) -> Iterator[tuple[str, str, Any]]:
        """Yield the table, the column and the value of everything stored."""
        return ((name, *cell) for name, rows in self.items() for cells in rows for cell in cells.items())

    def _find_table(self, row: Cells) -> str | None:
        """Return the name of the table that holds this very row, if any does."""
        return next((name for name, rows in self.items() if any(cells is row for cells in rows)), None)

    def _raise_unchanged(self, advice: str) -> NoReturn:
        """Fail C3 with this advice."""
        raise ControlFailed("C3", f"your function changed nothing that is stored: {advice}")


class _WithOnly:
    """A context manager that raises a helpful error if it is used as the value, without `with`."""

    def __init__(self, manager: AbstractContextManager[Any]) -> None:
        self._manager = manager

    def __enter__(self) -> Any:
        return self._manager.__enter__()

    def __exit__(self, *raised: Any) -> bool | None:
        return self._manager.__exit__(*raised)

    def _demand_with(self, *_: object) -> NoReturn:
        raise BadInput(f"`decoded` needs a `with`, as in {DECODED}")

    __getattr__ = __getitem__ = __setitem__ = __delitem__ = __iter__ = _demand_with


def _map_keys(value: Any) -> dict[str, str]:
    """Map each key at any depth to the shortest expression that reaches it, such as `value['a']['b']`."""
    paths = sorted((path for path, _ in PLAIN.fields(value, inner=True) if path), key=len)[::-1]
    return {p[-1]: "value" + "".join(f"[{key!r}]" for key in p) for p in paths if isinstance(p[-1], str)}
