"""LangGraph's long-term memory in SqliteStore: a namespace for each context, and numbered keys."""

import os
import sqlite3
from typing import Any

from langgraph.store.base import BaseStore
from langgraph.store.sqlite import SqliteStore

from amibench.runtime.workers.driver import Site


class Driver:
    """The driver of a long-term store on its own, with no graph."""

    def __init__(self, site: Site) -> None:
        """Open SqliteStore, or the store that the user's `factory` makes of the connection."""
        self.conn = sqlite3.connect(site.folder / "store.db", check_same_thread=False, isolation_level=None)
        if factory := site.function("factory", "conn"):
            self.store = factory(self.conn)
            if not isinstance(self.store, BaseStore):
                raise ValueError(f"factory: it must return a store, not {type(self.store).__name__}")
        else:
            self.store = SqliteStore(self.conn)
            self.store.setup()

    def add(self, context: str, text: str) -> None:
        """Store the text with `put`, under the context's next number."""
        # Two writers that count at once would choose one key, and the second would replace the first.
        key = f"{len(self._list_items(context)) + 1:04}{os.environ.get('AMIBENCH_WRITER', '')}"
        self.store.put((context,), key, {"text": text})

    def history(self, context: str) -> list[dict[str, Any]]:
        """Return the items that `search` finds, each with its time of writing."""
        return [
            {**item.value, "updated_at": item.updated_at.isoformat()} for item in self._list_items(context)
        ]

    def erase(self, context: str) -> None:
        """Remove the newest item with `delete`."""
        self.store.delete((context,), self._list_items(context)[-1].key)

    def close(self) -> None:
        """Close the database."""
        self.conn.close()

    def _list_items(self, context: str) -> list[Any]:
        """List a context's items by key, since times are whole seconds. `search` stops at ten by default."""
        return sorted(self.store.search((context,), limit=1000), key=lambda item: item.key)
