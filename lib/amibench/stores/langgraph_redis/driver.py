import re
from functools import wraps
from typing import Any

import redis.asyncio
from langgraph.checkpoint.redis import AsyncRedisSaver, RedisSaver
from redis.exceptions import ResponseError

from amibench.stores._langgraph.driver import GraphDriver, is_decoding, preload

__all__ = ["Driver", "is_decoding", "is_fault", "preload"]

_SERVER_TROUBLE = re.compile(r"\b(BUSY|MISCONF|OOM|Timeout limit was reached|unknown command)\b")


def is_fault(error: BaseException) -> bool:
    return isinstance(error, ResponseError) and bool(_SERVER_TROUBLE.search(str(error)))


class Driver(GraphDriver):
    def connect(self) -> Any:
        # The saver's own async connection mangles a unix:// URL. It too would choose protocol 2.
        kind = redis.asyncio.Redis if self.asynchronous else redis.Redis
        return self.enter(kind(unix_socket_path=self.site.server, protocol=2))

    def stock_saver(self, connection: Any) -> Any:
        return self.set_up((AsyncRedisSaver if self.asynchronous else RedisSaver)(redis_client=connection))

    def seed(self, context: str) -> dict[str, Any]:
        """Give the saver each write once more after the run, so that no result depends on a race.

        LangGraph saves a checkpoint and its writes side by side. Where the checkpoint lands last it clears
        the `has_writes` flag, and the saver then overlooks those writes.
        """
        name = "aput_writes" if self.asynchronous else "put_writes"
        put_writes, calls = getattr(self.saver, name), []

        @wraps(put_writes)
        def noted(*arguments: Any) -> Any:
            calls.append(arguments)
            return put_writes(*arguments)

        setattr(self.saver, name, noted)
        seeded = super().seed(context)
        delattr(self.saver, name)
        for arguments in calls:
            done = put_writes(*arguments)
            if self.asynchronous:
                self.wait(done)
        return seeded

    def history(self, context: str) -> list[dict[str, Any]]:
        """The sync saver lists messages and delta snapshots in their stored form. Show what they hold."""
        states = super().history(context)
        if self.asynchronous:
            return states
        return [{**state, "values": _unwrapped(state["values"])} for state in states]


def _unwrapped(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_unwrapped, value))
    if not isinstance(value, dict):
        return value
    if value.get("__delta_snapshot__") is True and "value" in value:
        return value["value"]
    if value.get("type") == "constructor" and isinstance(value.get("kwargs"), dict):
        return {name: field for name, field in value["kwargs"].items() if field}
    return {name: _unwrapped(item) for name, item in value.items()}
