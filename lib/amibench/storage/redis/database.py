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
    """Return a client for the Unix socket at `address`, which never retries and parses no reply."""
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
        """Connect to the Unix socket at `address`. The server's dump file lies beside it."""
        self._client, self.timeout = connect(address, timeout), timeout
        self._dump = Path(address).with_name("dump.rdb")
        weakref.finalize(self, self._client.close)

    def ping(self) -> None:
        """Raise a ServerFault unless the server answers."""
        self._call("PING")

    def read(self) -> Tables:
        """Return every key as rows, and the search indexes' definitions as the table `(indexes)`."""
        keys = sorted(self._call("KEYS", "*"))
        kinds = self._call_all([("TYPE", key) for key in keys])
        reads = [_READS.get(kind, ("DUMP",)) for kind in kinds]
        values = self._call_all([(name, key, *more) for key, (name, *more) in zip(keys, reads, strict=True)])
        ends = self._call_all([("PEXPIRETIME", key) for key in keys])
        tables: Tables = {"(indexes)": [_extract_definition(index) for index in self._describe_indexes()]}
        for key, kind, value, end in zip(keys, kinds, values, ends, strict=True):
            common = {KEY: key, TYPE: kind} | ({EXPIRES: end} if end >= 0 else {})
            tables.setdefault(table_of(key), []).extend(common | cells for cells in _parse_rows(kind, value))
        return tables

    def write(self, before: Tables, after: Tables) -> None:
        """Delete each key that has a changed row, and write it anew from its rows in `after`."""
        gone, new = difference(before, after)
        keys = {row.cells[KEY] for row in gone + new if not is_bookkeeping(row.table)}
        commands: list[tuple[Any, ...]] = [("DEL", key) for key in keys]
        for cells in (cells for rows in after.values() for cells in rows if cells.get(KEY) in keys):
            commands += _build_commands(cells)
        self._call_all(commands)
        self._await_indexes()

    def snapshot(self) -> bytes:
        """Have the server save its dump file, and return that file's bytes."""
        self._call("SAVE")
        return self._dump.read_bytes()

    def restore(self, snapshot: bytes) -> None:
        """Write the dump file back, and have the server load it."""
        self._dump.write_bytes(snapshot)
        self._call("DEBUG", "RELOAD", "NOSAVE")
        self._await_indexes()

    def _await_indexes(self) -> None:
        """Wait until no index is being built. A search before then silently misses records."""
        deadline = time.monotonic() + self.timeout
        while any(int(index["indexing"]) for index in self._describe_indexes()):
            if time.monotonic() > deadline:
                raise ServerFault(
                    f"Redis did not finish indexing within {self.timeout:g} s: raise `timeout` in params"
                )
            time.sleep(0.002)

    def _describe_indexes(self) -> list[Cells]:
        """Return what FT.INFO says of each search index."""
        names = sorted(self._call("FT._LIST"))
        return [dict(_pair_up(info)) for info in self._call_all([("FT.INFO", name) for name in names])]

    def _call(self, *command: Any) -> Any:
        return self._call_all([command])[0]

    def _call_all(self, commands: list[tuple[Any, ...]]) -> list[Any]:
        """Send commands in one pipeline, and return their replies."""
        with self._client.pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            try:
                return pipeline.execute()
            except (redis.TimeoutError, redis.ConnectionError) as error:
                raise silence("Redis", self.timeout) from error


def table_of(key: str) -> str:
    """Return the table of a key, which is its prefix up to the first colon."""
    return key.partition(":")[0]


def _extract_definition(index: Cells) -> Cells:
    """Return the parts of an index's description that do not change with its content."""
    return {name: index[name] for name in ("index_name", "index_definition", "attributes")}


def _parse_rows(kind: str, value: Any) -> list[Cells]:
    """Turn the server's reply for a key of this type into rows."""
    if kind == "zset":
        return [{"member": member, "score": float(score)} for member, score in _pair_up(value)]
    if kind == _JSON:
        value = json.loads(value)
        if isinstance(value, dict) and not value.keys() & {KEY, TYPE, EXPIRES}:
            return [{TYPE: OBJECT, **value}]
    elif kind == "hash":
        value = dict(_pair_up(value))
    elif kind == "set":
        value = sorted(value)
    return [{"value": value}]


def _build_commands(cells: Cells) -> list[tuple[Any, ...]]:
    """Return the commands that store one row."""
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


def _pair_up(flat: list[Any]) -> list[tuple[Any, Any]]:
    """Pair up a reply in which names and values alternate."""
    return list(zip(flat[::2], flat[1::2], strict=True))
