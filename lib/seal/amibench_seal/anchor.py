"""The anchor: a table out of the editor's reach that says which records there are, and the locks."""

import os
import secrets
import threading
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

FORMAT = 1
LOCKS = 256  # all threads and items share this many
PATIENCE = 60  # seconds to wait for a lock

Key = tuple[str, str, str]  # a namespace; a checkpoint's id or an item's key; a part of that
Statement = tuple[str, Sequence[Any]]

_TABLES = (
    "CREATE TABLE IF NOT EXISTS seal_anchor (format INTEGER NOT NULL, id {text})",
    "CREATE TABLE IF NOT EXISTS seal_entries (scope {text}, space {text}, name {text}, part {text},"
    " value {text}, PRIMARY KEY (scope, space, name, part)) {compact}",
)
_NAME = "INSERT INTO seal_anchor SELECT ?, ? WHERE NOT EXISTS (SELECT 1 FROM seal_anchor)"
_SET = (
    "INSERT INTO seal_entries VALUES (?, ?, ?, ?, ?)"
    " ON CONFLICT (scope, space, name, part) DO UPDATE SET value = excluded.value"
)
_DROP = "DELETE FROM seal_entries WHERE scope = ? AND space = ? AND name = ? AND part = ?"


class AnchorError(Exception):
    """The anchor cannot be used, so nothing is served or acknowledged. It is no sign of an edit."""


class Connection(Protocol):
    def lock(self, number: int) -> None:
        """Among processes. It is held from the next read until `finish`, `close` or the process's end."""

    def read(self, sql: str, values: Sequence[Any]) -> list[Any]: ...

    def commit(self, changes: list[Statement]) -> None:
        """All or none, and on disk."""

    def finish(self, changes: list[Statement]) -> None:
        """All or none, and on disk. Then let go of any lock."""

    def close(self) -> None: ...


class Ledger:
    """The entries of one scope: a thread, or the long-term store. Reads show no uncommitted change."""

    def __init__(self, anchor: "Anchor", connection: Connection, scope: str) -> None:
        self._guard, self._connection, self._scope = anchor._guard, connection, scope
        self.identity = [anchor.id, scope]  # every tag covers it
        self.changes: list[Statement] = []
        self.found: dict[Key, str] = {}  # see `Anchor.locked`

    def at(self, space: str, name: str) -> dict[Key, str]:
        return self.where("space = ? AND name = ?", space, name)

    def where(self, condition: str = "TRUE", *values: str) -> dict[Key, str]:
        sql = f"SELECT space, name, part, value FROM seal_entries WHERE scope = ? AND {condition}"
        return {row[:3]: row[3] for row in self.read(sql, self._scope, *values)}

    def read(self, sql: str, *values: str) -> list[Any]:
        with self._guard():
            return self._connection.read(sql, values)

    def set(self, key: Key, value: str | None) -> None:
        self.changes.append((_SET, (self._scope, *key, value)) if value else (_DROP, (self._scope, *key)))

    def clear(self) -> None:
        self.changes.append(("DELETE FROM seal_entries WHERE scope = ?", (self._scope,)))

    def commit(self) -> None:
        with self._guard():
            self._connection.commit(self.changes)
        self.changes = []


class Anchor(ABC):
    """It may be shared by threads and processes, and by the savers and stores of one database."""

    def __init__(self, label: str, error: type[Exception], text: str, compact: str) -> None:
        self._label, self._error, self.id = label, error, ""
        self._locks = [threading.Lock() for _ in range(LOCKS)]
        self._idle: dict[int, list[Connection]] = defaultdict(list)  # by process: a fork needs its own
        with self.open("", LOCKS) as ledger:
            ledger.changes += [(table.format(text=text, compact=compact), ()) for table in _TABLES]
            ledger.changes.append((_NAME, (FORMAT, secrets.token_hex(16))))
            ledger.commit()
            found, self.id = ledger.read("SELECT format, id FROM seal_anchor")[0]
            if found != FORMAT:
                raise AnchorError(f"{label} has format {found}, not {FORMAT}: upgrade amibench-seal")
        self.close()  # a server may fork now, and a SQLite connection must not cross a fork

    @staticmethod
    def checked(anchor: Any) -> "Anchor":
        if not isinstance(anchor, Anchor):
            raise TypeError(f"anchor must be a SqliteAnchor or a PostgresAnchor, not {type(anchor).__name__}")
        return anchor

    @contextmanager
    def locked(self, scope: str, lock: str, space: str, name: str) -> Iterator[Ledger]:
        """Whoever names the same `lock` waits. `found` has the entries of `name`, in `space` and in ""."""
        number = zlib.crc32(lock.encode()) % LOCKS
        if not self._locks[number].acquire(timeout=PATIENCE):
            raise AnchorError(f"{self._label} is still locked after {PATIENCE} s: is an event loop blocked?")
        try:
            with self.open(scope, number) as ledger:
                spaces = "space IN ('', ?)" if space else "space = ?"  # which is quicker
                ledger.found = ledger.where(f"{spaces} AND name = ?", space, name)
                yield ledger
        finally:
            self._locks[number].release()

    @contextmanager
    def open(self, scope: str, lock: int | None = None) -> Iterator[Ledger]:
        """The ledger's changes are committed at the end, unless there was an error."""
        try:
            connection = self._idle[os.getpid()].pop()
        except IndexError:
            with self._guard():
                connection = self._connect()
        try:
            if lock is not None:
                with self._guard():
                    connection.lock(lock)
            yield (ledger := Ledger(self, connection, scope))
            with self._guard():
                connection.finish(ledger.changes)
        except BaseException:
            connection.close()
            raise
        self._idle[os.getpid()].append(connection)

    def close(self) -> None:
        """Close the idle connections. Any further use opens new ones."""
        for connection in self._idle.pop(os.getpid(), []):
            connection.close()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (self._error, OSError) as error:
            self.close()  # if the server has restarted, they are all dead
            raise AnchorError(f"{self._label} cannot be used: {error}") from error

    @abstractmethod
    def _connect(self) -> Connection: ...
