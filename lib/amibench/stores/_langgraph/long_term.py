"""An agent's long-term memory, used as the agent uses it: through whatever its graph was compiled with."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import wraps
from typing import Any

from langgraph.store.base import PutOp

from amibench.stores._langgraph.api import Api

MOST_ITEMS = 1000  # without a limit, a search stops at ten


class LongTerm:
    """An item is a dict of `namespace`, `key` and `value`; a place is the first two, as a pair."""

    def __init__(self, api: Api, store: Any) -> None:
        self.api, self.store = api, store

    def get(self, places: list[Any]) -> list[dict[str, Any]]:
        found = ((space, key, self.api.call(self.store, "get", tuple(space), key)) for space, key in places)
        return [
            {"namespace": [*space], "key": key, "value": item.value} for space, key, item in found if item
        ]

    def search(self, places: list[Any]) -> list[dict[str, Any]]:
        """Their namespaces, in an order that no clock decides."""
        found = {}
        for space in dict.fromkeys(tuple(space) for space, _ in places):
            with suppress(NotImplementedError):  # a wrapper may offer only what its agent uses
                items = self.api.call(self.store, "search", space, limit=MOST_ITEMS)
                found |= {(item.namespace, item.key): item.value for item in items if item.namespace == space}
        return [
            {"namespace": [*space], "key": key, "value": found[space, key]} for space, key in sorted(found)
        ]

    def put(self, items: list[dict[str, Any]]) -> None:
        for item in items:
            method, more = ("delete", []) if item["value"] is None else ("put", [item["value"]])
            self.api.call(self.store, method, tuple(item["namespace"]), item["key"], *more)

    def written_by(self, play: Callable[[], None]) -> list[dict[str, Any]]:
        """The items that it leaves, each with the `older` value that it had written there, if any."""
        put, batched = defaultdict(list), defaultdict(list)

        def note_put(_: Any, namespace: Any, key: str, value: Any, *__: Any, **___: Any) -> None:
            put[tuple(namespace), str(key)].append(deepcopy(value))

        def note_batch(_: Any, ops: Any) -> None:
            for op in ops:
                if isinstance(op, PutOp):
                    batched[op.namespace, op.key].append(deepcopy(op.value))

        with self.watched("put", note_put), self.watched("batch", note_batch):
            play()
        values = batched | put  # a wrapper's `put` may sign a value on its way to `batch`
        items = self.get(list(values))
        for item in items:
            earlier = reversed(values[tuple(item["namespace"]), item["key"]][:-1])
            item["older"] = next((value for value in earlier if value and value != item["value"]), None)
        return items

    @contextmanager
    def watched(self, name: str, note: Callable[..., None]) -> Iterator[None]:
        """`note` gets the result and the arguments of each call. A store may have slots, hence its class."""
        kind, names = type(self.store), (name, f"a{name}")
        usual = {name: getattr(kind, name) for name in names if inspect.isfunction(getattr(kind, name, None))}
        for name, method in usual.items():
            setattr(kind, name, _noting(self.store, method, note))
        try:
            yield
        finally:
            for name, method in usual.items():
                setattr(kind, name, method)


def _noting(store: Any, method: Any, note: Callable[..., None]) -> Any:
    @wraps(method)
    def watched(self: Any, *arguments: Any, **keywords: Any) -> Any:
        def noted(result: Any) -> Any:
            if self is store:
                note(result, *arguments, **keywords)
            return result

        async def awaited(result: Any) -> Any:
            return noted(await result)

        arguments = tuple(list(one) if isinstance(one, Iterator) else one for one in arguments)
        result = method(self, *arguments, **keywords)
        return awaited(result) if inspect.isawaitable(result) else noted(result)

    return watched
