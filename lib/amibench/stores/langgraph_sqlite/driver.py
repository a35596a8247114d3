import sqlite3
from functools import partial
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver

from amibench.stores._langgraph.driver import GraphDriver, is_integrity, preload, serializer
from amibench.workers.driver import Site

__all__ = ["Driver", "is_integrity", "preload"]


class Driver(GraphDriver):
    def __init__(self, site: Site) -> None:
        self.connection = sqlite3.connect(site.folder / "checkpoints.db", check_same_thread=False)
        super().__init__(site, self.make_saver(site))
        if audit := site.function("audit"):
            self.audit = partial(audit, self.saver)

    def make_saver(self, site: Site) -> Any:
        factory = site.function("factory")
        return factory(self.connection) if factory else SqliteSaver(self.connection, serde=serializer(site))

    def close(self) -> None:
        self.connection.close()
