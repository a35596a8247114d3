import re
from typing import Any

import redis.asyncio
from langgraph.checkpoint.redis import AsyncRedisSaver, RedisSaver
from redis.exceptions import ResponseError

from amibench.stores._langgraph.driver import GraphDriver, is_decoding, is_integrity, preload
from amibench.stores._langgraph.workloads.base import Thread

__all__ = ["Driver", "is_decoding", "is_fault", "is_integrity", "preload"]

_SERVER_TROUBLE = re.compile(r"\b(BUSY|MISCONF|OOM|Timeout limit was reached|unknown command)\b")


def is_fault(error: BaseException) -> bool:
    return isinstance(error, ResponseError) and bool(_SERVER_TROUBLE.search(str(error)))


class Driver(GraphDriver):
    def connect(self) -> Any:
        # The saver's own async connection mangles a unix:// URL. It too would choose protocol 2.
        kind = redis.asyncio.Redis if self.api.asynchronous else redis.Redis
        return self.api.enter(kind(unix_socket_path=self.site.server, protocol=2))

    def stock_saver(self, connection: Any) -> Any:
        return self.set_up(AsyncRedisSaver if self.api.asynchronous else RedisSaver, redis_client=connection)

    def settle(self, context: str) -> None:
        """Leave the keys as they are when each checkpoint lands first, so that no result depends on a race.

        LangGraph saves a checkpoint and its writes side by side. Where the checkpoint lands last it clears
        the `has_writes` flag, and the saver may then overlook those writes.
        """
        with redis.Redis(unix_socket_path=self.site.server, protocol=2) as client:
            for listing in client.scan_iter("write_keys_zset:*", count=1000):
                if client.exists(key := b"checkpoint:" + listing.partition(b":")[2]):
                    client.json().set(key, "$.has_writes", True)

    def thread(self, context: str) -> Thread:
        return (Thread if self.api.asynchronous else _SyncThread)(
            context, self.api, self.graph, self.workload
        )


class _SyncThread(Thread):
    def history(self) -> list[dict[str, Any]]:
        """The sync saver lists messages and delta snapshots in their stored form. Show what they hold."""
        return [{**state, "values": _unwrapped(state["values"])} for state in super().history()]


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
