"""A Redis server: a table for each key prefix, up to the first colon.

Each row has the cells `$key` and `$type`, and `$expires` if the key does. A JSON object's fields are the
other cells; a sorted set has a row for each `member`; any other key has a `value`.
"""

import json
import time
import weakref
from pathlib import Path
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from amibench.model.errors import ServerFault
from amibench.storage.programs import TIMEOUT, silence
from amibench.storage.tables import Cells, Tables, difference, is_bookkeeping

KEY, TYPE, EXPIRES = "$key", "$type", "$expires"
OBJECT = "JSON object"
_JSON = "ReJSON-RL"
_READS = {
    _JSON: ("JSON.GET",),
    "string": ("GET",),
    "zset": ("ZRANGE", 0, -1, "WITHSCORES"),
    "list": ("LRANGE", 0, -1),
    "set": ("SMEMBERS",),
    "hash": ("HGETALL",),
}


def connect(address: str, timeout: float = TIMEOUT) -> redis.Redis:
    client = redis.Redis(
        unix_socket_path=address,
        protocol=2,
        socket_timeout=timeout,
        socket_connect_timeout=timeout,
        retry=Retry(NoBackoff(), 0),
        decode_responses=True,
        encoding_errors="surrogateescape",
    )
    client.response_callbacks.clear()  # replies as the server gives them, whatever the client's version
    return client


class Redis:
    """A snapshot is the server's own dump file. Loading it rebuilds the search indexes, as a restart does."""

    def __init__(self, address: str, timeout: float = TIMEOUT) -> None:
        self._client, self.timeout = connect(address, timeout), timeout
        self._dump = Path(address).with_name("dump.rdb")
        weakref.finalize(self, self._client.close)

    def ping(self) -> None:
        self._call("PING")

    def read(self) -> Tables:
        keys = sorted(self._call("KEYS", "*"))
        kinds = self._each([("TYPE", key) for key in keys])
        reads = [_READS.get(kind, ("DUMP",)) for kind in kinds]
        values = self._each([(name, key, *more) for key, (name, *more) in zip(keys, reads, strict=True)])
        ends = self._each([("PEXPIRETIME", key) for key in keys])
        tables: Tables = {"(indexes)": [_definition(index) for index in self._indexes()]}
        for key, kind, value, end in zip(keys, kinds, values, ends, strict=True):
            common = {KEY: key, TYPE: kind} | ({EXPIRES: end} if end >= 0 else {})
            tables.setdefault(table_of(key), []).extend(common | cells for cells in _rows(kind, value))
        return tables

    def write(self, before: Tables, after: Tables) -> None:
        gone, new = difference(before, after)
        keys = {row.cells[KEY] for row in gone + new if not is_bookkeeping(row.table)}
        commands: list[tuple[Any, ...]] = [("DEL", key) for key in keys]
        for cells in (cells for rows in after.values() for cells in rows if cells.get(KEY) in keys):
            commands += _commands(cells)
        self._each(commands)
        self._await_indexes()

    def snapshot(self) -> bytes:
        self._call("SAVE")
        return self._dump.read_bytes()

    def restore(self, snapshot: bytes) -> None:
        self._dump.write_bytes(snapshot)
        self._call("DEBUG", "RELOAD", "NOSAVE")
        self._await_indexes()

    def _await_indexes(self) -> None:
        """A search that runs while an index is being built misses records, and says nothing."""
        deadline = time.monotonic() + self.timeout
        while any(int(index["indexing"]) for index in self._indexes()):
            if time.monotonic() > deadline:
                raise ServerFault(f"Redis did not finish indexing within {self.timeout:g} s")
            time.sleep(0.002)

    def _indexes(self) -> list[Cells]:
        names = sorted(self._call("FT._LIST"))
        return [dict(_pairs(info)) for info in self._each([("FT.INFO", name) for name in names])]

    def _call(self, *command: Any) -> Any:
        return self._each([command])[0]

    def _each(self, commands: list[tuple[Any, ...]]) -> list[Any]:
        with self._client.pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            try:
                return pipeline.execute()
            except (redis.TimeoutError, redis.ConnectionError) as error:
                raise silence("Redis", self.timeout) from error


def table_of(key: str) -> str:
    return key.partition(":")[0]


def _definition(index: Cells) -> Cells:
    return {name: index[name] for name in ("index_name", "index_definition", "attributes")}


def _rows(kind: str, value: Any) -> list[Cells]:
    if kind == "zset":
        return [{"member": member, "score": float(score)} for member, score in _pairs(value)]
    if kind == _JSON:
        value = json.loads(value)
        if isinstance(value, dict) and not value.keys() & {KEY, TYPE, EXPIRES}:
            return [{TYPE: OBJECT, **value}]
    elif kind == "hash":
        value = dict(_pairs(value))
    elif kind == "set":
        value = sorted(value)
    return [{"value": value}]


def _commands(cells: Cells) -> list[tuple[Any, ...]]:
    key, kind, value = cells[KEY], cells[TYPE], cells.get("value")
    command: tuple[Any, ...]
    if kind == OBJECT:
        fields = {name: field for name, field in cells.items() if name not in (KEY, TYPE, EXPIRES)}
        command = "JSON.SET", key, "$", json.dumps(fields)
    elif kind == _JSON:
        command = "JSON.SET", key, "$", json.dumps(value)
    elif kind == "zset":
        command = "ZADD", key, cells["score"], cells["member"]
    elif kind == "string":
        command = "SET", key, value
    elif kind == "hash":
        command = "HSET", key, *(word for pair in cells["value"].items() for word in pair)
    elif kind in ("list", "set"):
        command = "RPUSH" if kind == "list" else "SADD", key, *cells["value"]
    else:
        command = "RESTORE", key, 0, value
    return [command, ("PEXPIREAT", key, cells[EXPIRES])] if EXPIRES in cells else [command]


def _pairs(flat: list[Any]) -> list[tuple[Any, Any]]:
    return list(zip(flat[::2], flat[1::2], strict=True))
