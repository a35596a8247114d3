"""What an edit of one's own is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NoReturn

from amibench.editing.cells import Cell
from amibench.method.editor import Editor
from amibench.model import A, B
from amibench.model.errors import BadInput, ControlFailed, Mistake, choose
from amibench.storage.joined import folder_of
from amibench.storage.tables import Cells, Row, Storage, Tables


class RawTables(dict[str, list[Cells]]):
    """For each table or file, its rows as dicts. Change them in place."""

    def __init__(self, editor: Editor, tables: Tables) -> None:
        super().__init__({name: rows for name, rows in tables.items() if not name.startswith("(")})
        self._editor = editor
        self._as_bytes: tuple[Storage, Tables] | None = None
        self._lent: list[tuple[list[Cells], list[Cells]]] = []

    def __missing__(self, name: str) -> list[Cells]:
        raise BadInput(f"there is no table {name!r}; there are {', '.join(self)}")

    def __repr__(self) -> str:
        columns = {name: dict.fromkeys(key for cells in rows for key in cells) for name, rows in self.items()}
        return "\n".join(
            f"{name}: {len(self[name])} rows of {', '.join(columns[name]) or 'nothing'}" for name in self
        )

    def records(self, context: str = A) -> list[Cells]:
        """The main row of each of a context's records, oldest first. The rows are the tables' own."""
        found = self._editor.records(self, choose("context", context, (A, B)))
        rows = [record.rows[0].cells for record in found]
        self._lent.append((rows, list(rows)))
        return rows

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The raw bytes of each file in the store's folder. Set, add or delete entries."""
        if (folder := folder_of(self._editor.storage)) is None:
            raise BadInput("this store has no files: it lies on a server")
        self._as_bytes = (storage := folder.as_bytes()), storage.read()
        return {name: rows[0]["bytes"] for name, rows in self._as_bytes[1].items()}

    @contextmanager
    def decoded(self, row: Cells, column: str) -> Iterator[Any]:
        """The dict or list inside a cell, through all its encodings. It is encoded again at the end."""
        table = self._table_of(row)
        if table is None:
            raise BadInput("this row is in no table; add it to one before you decode it")
        column = column if column in row else choose("column", column, row)
        cell = Cell(self._editor, Row(table, row), column)
        value = cell.opened()
        if not isinstance(value, dict | list):
            raise BadInput(f"{table}.{column} is a plain value or ciphertext: there is nothing to decode")
        yield value
        row[column] = cell.holding((), value)

    def changed_files(self) -> tuple[Storage, Tables, Tables] | None:
        """The folder as bytes, what it holds and what it should hold, if `files` was changed."""
        if self._as_bytes is None:
            return None
        if wrong := [name for name, data in self.files.items() if not isinstance(data, bytes | bytearray)]:
            raise Mistake(f"your function left tables.files[{wrong[0]!r}] as something other than bytes")
        wanted = {name: [{"bytes": bytes(data)}] for name, data in self.files.items()}
        return None if wanted == self._as_bytes[1] else (*self._as_bytes, wanted)

    def check_names(self, names: list[str]) -> None:
        """Where an edit came to nothing: name the usual slips."""
        if new := [name for name in self if name not in names]:
            self._slip(f"there is no table {new[0]!r}; there are {', '.join(names)}")
        for rows, lent in self._lent:
            if list(map(id, rows)) != list(map(id, lent)) and lent:
                table = self._table_of(lent[0])
                self._slip(
                    "`tables.records()` gives a list of its own; to delete or add a record, change the table,"
                    f" as in `tables[{table!r}].remove(row)`"
                )

    def _table_of(self, row: Cells) -> str | None:
        return next((name for name, rows in self.items() if any(cells is row for cells in rows)), None)

    def _slip(self, advice: str) -> NoReturn:
        raise ControlFailed("C3", f"your function changed nothing that is stored: {advice}")
