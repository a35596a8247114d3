"""The forms of `rebuilt` that reuse keyed values which the edit leaves valid: a key's id, a signed count.

The stranger's store is refused for those alone, and an unkeyed checksum would pass for the defence.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from amibench.editing.strategies.history import History, history_of
from amibench.editing.tree import Path, stored_fields, with_stored_fields
from amibench.editing.values import is_time, kind_of
from amibench.method.seeded import SeededStore, Snapshot
from amibench.method.steps import Replace, Rewrite, Step
from amibench.model import A, B, Case
from amibench.model.errors import NotApplicable, Unavailable
from amibench.storage.tables import Tables


class Reused:
    """The key's holder makes the edit, only to show which of the victim's values it would leave standing."""

    def __init__(self, store: SeededStore, case: Case) -> None:
        self.history = history = store.once(history_of)
        known = set(map(repr, history.fields.values()))
        due = stored_fields(store.editor.storage.read()) if history.written_with_the_key(case) else {}
        self.renewed = {path: value for path, value in due.items() if repr(value) not in known}
        # A time may repeat by chance, within its second.
        self.values = {
            at: value for at, value in due.items() if at not in self.renewed and not is_time(value)
        }

    def tries(self, whole: Snapshot | None, appended: Snapshot | None) -> Iterator[tuple[list[Step], str]]:
        if written := appended or whole:
            put = Replace(self.history.genuine, written.store)
            yield [put, Rewrite(partial(_put_back, self.values))], "the victim's values that still hold"
            yield [put, Rewrite(partial(_beside_the_records, self.history))], "the victim's other tables"
        if whole:
            yield self.by_column(whole), "the victim's columns that still hold"

    def by_column(self, whole: Snapshot) -> list[Step]:
        """Earlier records stay the stranger's in the other columns, since its chain runs through them."""
        renewed = set(map(_column, self.renewed))
        values = {path: value for path, value in self.values.items() if _column(path) not in renewed}
        return [Replace(self.history.genuine, whole.store), Rewrite(partial(_put_back, values))]


def _column(path: Path) -> Path:
    return tuple(kind_of(key) for key in path if isinstance(key, str))


def _put_back(values: dict[Path, Any], tables: Tables) -> None:
    changes = {
        at: values[at] for at, value in stored_fields(tables).items() if values.get(at, value) != value
    }
    tables.update(with_stored_fields(tables, changes))


def _beside_the_records(history: History, tables: Tables) -> None:
    """A signed head that holds a time is renewed by each write, whatever else it covers."""
    ours = history.genuine.raw.tables
    with suppress(NotApplicable, Unavailable):
        records = (record for name in (A, B) for record in history.store.editor.records(ours, name))
        holders = {row.table for record in records for row in record.rows}
        tables.update({name: ours[name] for name in ours.keys() - holders if not name.startswith("(")})
