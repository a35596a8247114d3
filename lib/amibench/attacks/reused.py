"""The forms of `rebuilt` that reuse keyed values which the edit leaves valid: a key's id, a signed count.

The stranger's store is refused for those alone, and an unkeyed checksum would pass for the defence.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from amibench.attacks.history import History, history_of
from amibench.editors.tree import Path, stored_fields, with_stored_fields
from amibench.editors.values import is_now, kind_of
from amibench.method.seeded import SeededStore, Snapshot
from amibench.method.steps import Replace, Rewrite, Step
from amibench.method.tries import outcome
from amibench.model import A, B, Case
from amibench.model.errors import NotApplicable, Unavailable
from amibench.storage.tables import Tables


class Reused:
    """`due` is the edit as the key's holder makes it. It only shows which of the victim's values to take."""

    def __init__(self, ours: dict[Path, Any], due: Tables) -> None:
        self.ours, self.due, known = ours, stored_fields(due), set(map(repr, ours.values()))
        self.renewed = {path: value for path, value in self.due.items() if repr(value) not in known}

    def values(self, tables: Tables) -> None:
        _put_back(tables, lambda path, _: self._holds(path), self.due)

    def columns(self, tables: Tables) -> None:
        """Earlier records stay the stranger's in the other columns, since its chain runs through them."""
        renewed = set(map(_column, self.renewed))
        _put_back(tables, lambda path, _: self._holds(path) and _column(path) not in renewed, self.due)

    def ids(self, tables: Tables) -> None:
        """What two writers write alike takes no key, and all else may be what a signature or HOME pins."""
        _put_back(tables, lambda path, value: is_now(value) or value != self.due.get(path), self.ours)

    def _holds(self, path: Path) -> bool:
        return path not in self.renewed and not is_now(self.due[path])  # which may repeat within its second


def reused_by(store: SeededStore, case: Case) -> Reused:
    history = store.once(history_of)
    return Reused(history.fields, store.editor.storage.read() if history.written_with_the_key(case) else {})


def with_reused(
    history: History, case: Case, whole: Snapshot | None, appended: Snapshot | None
) -> Iterator[tuple[list[Step], str]]:
    """The steps of each form, and what it takes of the victim's."""
    if not (written := appended or whole) or outcome(history.store, case).gets_through:
        return
    reused, put = history.store.once(reused_by, case), Replace(history.genuine, written.store)
    yield [put, Rewrite(reused.values)], "values that still hold"
    yield [put, Rewrite(partial(_beside_the_records, history))], "other tables"
    if history.adds:  # LangGraph is given its ids and times
        yield [put, Rewrite(reused.ids)], "ids, times and keyed values"
    if whole:
        yield [Replace(history.genuine, whole.store), Rewrite(reused.columns)], "columns that still hold"


def _put_back(tables: Tables, chosen: Callable[[Path, Any], bool], values: dict[Path, Any]) -> None:
    differing = (field for field in stored_fields(tables).items() if values.get(*field) != field[1])
    changes = {path: values[path] for path, value in differing if chosen(path, value)}
    tables.update(with_stored_fields(tables, changes))


def _column(path: Path) -> Path:
    return tuple(kind_of(key) for key in path if isinstance(key, str))


def _beside_the_records(history: History, tables: Tables) -> None:
    """A signed head that holds a time is renewed by each write, whatever else it covers."""
    ours = history.genuine.raw.tables
    with suppress(NotApplicable, Unavailable):
        records = (record for name in (A, B) for record in history.store.editor.records(ours, name))
        holders = {row.table for record in records for row in record.rows}
        tables.update({name: ours[name] for name in ours.keys() - holders if not name.startswith("(")})
