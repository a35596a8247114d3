"""What every way starts from: the seeded records and side rows, and steps that prepare those rows."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from amibench.editing.strategies import carrying
from amibench.editing.strategies.side_rows import CELL, SideRow, SideRows
from amibench.method import controls
from amibench.method.edits import Edits
from amibench.method.seeded import Genuine, SeededStore
from amibench.method.steps import Rewrite, Step
from amibench.model import A
from amibench.model.errors import Unavailable
from amibench.runtime.workers.messages import Call
from amibench.storage.tables import Tables, digest


def edits_of(store: SeededStore) -> Edits:
    return Edits(store.editor, store.seeded.raw.tables)


def side_rows_of(store: SeededStore) -> SideRows:
    return _side_rows(store, store.seeded)


@lru_cache(maxsize=2)
def _side_rows(store: SeededStore, seeded: Genuine) -> SideRows:
    return SideRows(
        store.editor, seeded.raw.tables, lambda: controls.after(store, (Call("append", A),)).raw.tables
    )


def without_rows(store: SeededStore, gone: list[SideRow]) -> list[Step]:
    return list(distinct(store, [carrying.dropped(side_rows_of(store), gone)] if gone else []))


def distinct(store: SeededStore, ways: Iterable[Tables]) -> Iterator[Step]:
    tried = {store.seeded.raw.digest}
    for tables in ways:
        if (key := digest(tables)) not in tried:
            tried.add(key)
            yield Rewrite.to(tables)


def require_clear(side_rows: SideRows) -> None:
    """Reached only where every way so far was detected."""
    if side_rows.unclear:
        raise Unavailable(
            f"the edit is detected, but {side_rows.unclear[0].partition(CELL)[0]} may hold tags that go"
            " with it, and the editor cannot tell whose they are; an editor.py that knows that format can"
        )
