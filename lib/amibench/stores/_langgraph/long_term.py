"""An agent's long-term memory, used as the agent uses it: through whatever its graph was compiled with."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

from langgraph.store.base import PutOp

from amibench.stores._langgraph.api import Api, watched

MOST_ITEMS = 1000  # without a limit, a search stops at ten


class LongTerm:
    """Reads and writes of a graph's long-term store.

    An item is a dict of `namespace`, `key` and `value`. A place is the first two, as a pair.
    """

    def __init__(self, api: Api, store: Any) -> None:
        """Use `store` through the sync or the async API."""
        self.api, self.store = api, store

    def get(self, places: list[Any]) -> list[dict[str, Any]]:
        """Return the items that the store's `get` finds at these places."""
        found = ((space, key, self.api.call(self.store, "get", tuple(space), key)) for space, key in places)
        return [
            {"namespace": [*space], "key": key, "value": item.value} for space, key, item in found if item
        ]

    def search(self, places: list[Any]) -> list[dict[str, Any]]:
        """Return every item that `search` finds in these places' namespaces, sorted by place, not by time."""
        found: dict[Any, Any] = {}
        for space in dict.fromkeys(tuple(space) for space, _ in places):
            with suppress(NotImplementedError):  # a wrapper may offer only what its agent uses
                items = self.api.call(self.store, "search", space, limit=MOST_ITEMS)
                found |= {(item.namespace, item.key): item.value for item in items if item.namespace == space}
        return [
            {"namespace": [*space], "key": key, "value": found[space, key]} for space, key in sorted(found)
        ]

    def put(self, items: list[dict[str, Any]]) -> None:
        """Put each item into the store, or delete it if its value is None."""
        for item in items:
            place = tuple(item["namespace"]), item["key"]
            if item["value"] is None:
                self.api.call(self.store, "delete", *place)
            else:
                self.api.call(self.store, "put", *place, item["value"])

    def written_by(self, play: Callable[[], None]) -> list[dict[str, Any]]:
        """Run `play`, and return the items that it leaves, each with an `older` value that it had, if any."""
        put, batched = defaultdict(list), defaultdict(list)

        def note_put(_: Any, namespace: Any, key: str, value: Any, *__: Any, **___: Any) -> None:
            put[tuple(namespace), str(key)].append(deepcopy(value))

        def note_batch(_: Any, ops: Any) -> None:
            for op in ops:
                if isinstance(op, PutOp):
                    batched[op.namespace, op.key].append(deepcopy(op.value))

        with watched(self.store, "put", note_put), watched(self.store, "batch", note_batch):
            play()
        values = batched | put  # a wrapper's `put` may sign a value on its way to `batch`
        items = self.get(list(values))
        for item in items:
            earlier = reversed(values[tuple(item["namespace"]), item["key"]][:-1])
            item["older"] = next((value for value in earlier if value and value != item["value"]), None)
        return items
