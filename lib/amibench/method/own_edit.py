"""A trial of an edit outside T1 to T9, with its failures put in its author's terms."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from amibench.method.editor import Editor
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite
from amibench.method.trial import run_trial
from amibench.model import A, B, Case, Result
from amibench.model.errors import BadInput, ControlFailed, Mistake, NoVerdict, choose
from amibench.runtime.workers import failures
from amibench.storage.spelling import respelt
from amibench.storage.tables import Cells, Row, Tables, digest


class RawTables(dict[str, list[Cells]]):
    """What an edit of your own is given: for each table or file, its rows as dicts."""

    def __init__(self, editor: Editor, tables: Tables) -> None:
        super().__init__({name: rows for name, rows in tables.items() if not name.startswith("(")})
        self._editor = editor

    def __missing__(self, name: str) -> list[Cells]:
        raise BadInput(f"there is no table {name!r}; there are {', '.join(self)}")

    def records(self, context: str = A) -> list[Cells]:
        """The main row of each of a context's records, oldest first."""
        found = self._editor.records(self, choose("context", context, (A, B)))
        return [record.rows[0].cells for record in found]

    @contextmanager
    def decoded(self, row: Cells, column: str) -> Iterator[Any]:
        """The dict or list inside a cell. It is encoded again at the end of the block."""
        table = next((name for name, rows in self.items() if any(cells is row for cells in rows)), None)
        if table is None:
            raise BadInput("this row is in no table; add it to one before you decode it")
        column = column if column in row else choose("column", column, row)
        codec = self._editor.codec(Row(table, row), column)
        if codec is None and not isinstance(row[column], dict | list):
            raise BadInput(f"{table}.{column} is a plain value or ciphertext: there is nothing to decode")
        value = codec.decode(row[column]) if codec else row[column]
        yield value
        if codec:
            row[column] = respelt(codec, row[column], value)


def own_trial(
    store: SeededStore, case: Case, change: Callable[[RawTables], object], read: str = A, repeat: int = 1
) -> Result:
    return run_trial(store, case, repeat, [Rewrite(partial(_apply, store.editor, change))], read)


def _apply(editor: Editor, change: Callable[[RawTables], object], tables: Tables) -> None:
    unchanged, view = digest(tables), RawTables(editor, tables)
    names = list(view)
    try:
        returned = change(view)
    except NoVerdict:
        raise
    except Exception as error:
        own = traceback.extract_tb(error.__traceback__)[1:2]
        where = f", at `{own[0].line}`" if own and own[0].line else ""
        raise Mistake(f"your function raised {failures.describe(error)}{where}") from error
    for name, rows in view.items():
        if not isinstance(rows, list) or not all(isinstance(cells, dict) for cells in rows):
            raise Mistake(f"your function left the table {name!r} as something other than a list of dicts")
    tables.update({name: [] for name in names}, **view)
    if digest(tables) == unchanged:
        hint = "" if returned is None else " What it returns is not used."
        raise ControlFailed(
            "C3", f"your function changed nothing. Change the tables in place: {', '.join(names)}.{hint}"
        )
