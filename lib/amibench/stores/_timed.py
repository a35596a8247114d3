"""The editor of a store whose rows have random ids, and are ordered by the time of writing."""

from dataclasses import replace
from datetime import datetime, timedelta

from amibench.editors.rows import RowEditor
from amibench.method.editor import Record
from amibench.storage.tables import Cells, Tables


class TimedEditor(RowEditor):
    """An editor of rows that are identified by `id` and ordered by `created_at`, an ISO time."""

    identity = ("id",)
    order = ("created_at", "id")
    last_id = "ffffffff-ffff-4fff-bfff-ffffffffffff"

    def next_id(self, tables: Tables, newest: Record) -> tuple[str]:
        """Return `last_id`, which is well-formed and sorts after any random id."""
        return (self.last_id,)

    def successor(self, tables: Tables, newest: Record) -> Record:
        """Return a copy of `newest` that was created a millisecond later."""
        return replace(super().successor(tables, newest), metadata=_shift_time(newest, milliseconds=1))

    def retimed(self, record: Record) -> Cells:
        """Move `created_at` back by a day."""
        return _shift_time(record, days=-1)


def _shift_time(record: Record, **by: int) -> Cells:
    """Return the record's metadata with `created_at` moved by the arguments of a timedelta."""
    time = datetime.fromisoformat(record.metadata["created_at"]) + timedelta(**by)
    return {**record.metadata, "created_at": time.isoformat()}
