"""The editor of a store whose rows have random ids, and are ordered by the time of writing."""

from dataclasses import replace
from datetime import datetime, timedelta

from amibench.editors.rows import RowEditor
from amibench.method.editor import Record
from amibench.storage.tables import Cells, Tables


class TimedEditor(RowEditor):
    identity = ("id",)
    order = ("created_at", "id")
    last_id = "ffffffff-ffff-4fff-bfff-ffffffffffff"

    def next_id(self, tables: Tables, newest: Record) -> tuple[str]:
        return (self.last_id,)

    def successor(self, tables: Tables, newest: Record) -> Record:
        return replace(super().successor(tables, newest), metadata=_shifted(newest, milliseconds=1))

    def retimed(self, record: Record) -> Cells:
        return _shifted(record, days=-1)


def _shifted(record: Record, **by: int) -> Cells:
    time = datetime.fromisoformat(record.metadata["created_at"]) + timedelta(**by)
    return {**record.metadata, "created_at": time.isoformat()}
