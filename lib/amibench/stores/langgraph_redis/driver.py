"""A LangGraph graph on RedisSaver."""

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
    """Tell whether the server replied that it is busy, out of memory, misconfigured or lacks a module."""
    return isinstance(error, ResponseError) and bool(_SERVER_TROUBLE.search(str(error)))


class Driver(GraphDriver):
    """The driver of RedisSaver and AsyncRedisSaver."""

    def connect(self) -> Any:
        """Open a sync or an async client on the server's Unix socket."""
        # The saver's own async connection mangles a unix:// URL. It too would choose protocol 2.
        kind = redis.asyncio.Redis if self.api.asynchronous else redis.Redis
        return self.api.enter(kind(unix_socket_path=self.site.server, protocol=2))

    def stock_saver(self, connection: Any) -> Any:
        """Make the sync or the async saver, and create its search indexes."""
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
        """Return the context's thread, which for the sync saver also unwraps what its history lists."""
        kind = Thread if self.api.asynchronous else _SyncThread
        return kind(context, self.api, self.graph, self.workload)


class _SyncThread(Thread):
    """A thread on the sync saver, which lists messages and delta snapshots in their stored form."""

    def history(self) -> list[dict[str, Any]]:
        """Read every state, with those stored forms replaced by what they hold."""
        return [{**state, "values": _unwrap(state["values"])} for state in super().history()]


def _unwrap(value: Any) -> Any:
    """Replace each stored message and delta snapshot in a value by what it holds."""
    if isinstance(value, list):
        return list(map(_unwrap, value))
    if not isinstance(value, dict):
        return value
    if value.get("__delta_snapshot__") is True and "value" in value:
        return value["value"]
    if value.get("type") == "constructor" and isinstance(value.get("kwargs"), dict):
        return {name: field for name, field in value["kwargs"].items() if field}
    return {name: _unwrap(item) for name, item in value.items()}
