"""SqliteSaver's records. Where the ledger is inside the store, each thread's log is a sidecar."""

from typing import Any

from amibench.model import Reach
from amibench.storage.folder import Folder, JsonLines
from amibench.storage.sqlite import Sqlite
from amibench.storage.tables import Storage, Tables
from amibench.stores.langgraph_sqlite import editor as sqlite

LOGS_STAY = "a line cannot move without breaking the chain; the variant `rebuilt` rewrites the log"


class Editor(sqlite.Editor):
    def open(self, reach: Reach) -> Storage:
        return Folder(reach.folder, {"checkpoints.db": Sqlite(), "traces/*.jsonl": JsonLines()})

    def after_seeding(self, tables: Tables, expected: dict[str, Any]) -> Any:
        editor = super().after_seeding(tables, expected)
        self.exempt = {**self.exempt, **dict.fromkeys(self.sidecars(tables), LOGS_STAY)}
        return editor

    def sidecars(self, tables: Tables) -> list[str]:
        return [name for name in tables if name.startswith("traces/")]
