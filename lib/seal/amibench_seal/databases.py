"""The two anchors: how each connects, locks and commits."""

import os
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from amibench_seal.anchor import LOCKS, PATIENCE, Anchor, AnchorError, Connection, Statement


class SqliteAnchor(Anchor):
    """A file, for the processes of one host. It is created if it is missing, with its locks beside it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).expanduser().resolve()
        super().__init__(f"the anchor {self._path}", sqlite3.Error, "TEXT NOT NULL", "WITHOUT ROWID")

    def _connect(self) -> Connection:
        return _Sqlite(self._path)


class PostgresAnchor(Anchor):
    """A PostgreSQL database, for several hosts. Its tables are created if they are missing."""

    def __init__(self, conninfo: str) -> None:
        try:
            import psycopg
        except ImportError as error:
            raise ImportError('PostgresAnchor needs psycopg: pip install "psycopg[binary]"') from error
        try:
            given = psycopg.conninfo.conninfo_to_dict(conninfo)
        except psycopg.Error:  # whose message may quote the password
            raise AnchorError("the PostgreSQL anchor's connection string is malformed") from None
        self._settings = {"connect_timeout": 10, "tcp_user_timeout": 1000 * PATIENCE, **given}
        self._psycopg: Any = psycopg
        super().__init__("the PostgreSQL anchor", psycopg.Error, 'TEXT COLLATE "C" NOT NULL', "")

    def _connect(self) -> Connection:
        connection = self._psycopg.connect(autocommit=True, prepare_threshold=None, **self._settings)
        return _Postgres(self._psycopg.ClientCursor(connection))


class _Sqlite:
    def __init__(self, path: Path) -> None:
        self._locks = Path(f"{path}-locks")
        self._locks.mkdir(mode=0o700, exist_ok=True)
        self._held: int | None = None
        try:
            self.lock(LOCKS)  # SQLite does not wait for another's change of journal mode
            if not path.exists():  # to open and close it otherwise would drop SQLite's own locks
                path.touch(mode=0o600)
            self._db = sqlite3.connect(path, timeout=PATIENCE, check_same_thread=False)
            # secure_delete, since a journal holds a thread's content.
            self._db.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
            )
        finally:
            self._unlock()

    def lock(self, number: int) -> None:
        import fcntl  # Windows has none, and can still use the other anchor

        self._held = os.open(f"{self._locks}/{number}", os.O_RDWR | os.O_CREAT, 0o600)
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                return fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.001)
        raise TimeoutError(f"another process has held a lock for {PATIENCE} s")

    def read(self, sql: str, values: Sequence[Any]) -> list[Any]:
        return self._db.execute(sql, values).fetchall()

    def commit(self, changes: list[Statement]) -> None:
        self._write(changes)

    def finish(self, changes: list[Statement]) -> None:
        self._write(changes)
        self._unlock()

    def close(self) -> None:
        self._unlock()
        self._db.close()

    def _write(self, changes: list[Statement]) -> None:
        with self._db:
            for change in changes:
                self._db.execute(*change)

    def _unlock(self) -> None:
        import fcntl

        if self._held is not None:
            fcntl.flock(self._held, fcntl.LOCK_UN)  # closing is not enough if a fork has a copy
            os.close(self._held)
            self._held = None


class _Postgres:
    """Statements travel together, so that a write costs two round trips: lock and read, write and unlock."""

    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor
        self._waiting: list[Statement] = []
        self._names: dict[str, str] = {}
        cursor.execute(
            f"SET lock_timeout = '{PATIENCE}s'; SET synchronous_commit = on;"
            " SET default_transaction_isolation = 'read committed'"  # a read must see what preceded its lock
        )

    def lock(self, number: int) -> None:
        self._waiting = [("SELECT pg_advisory_lock(24225, ?)", (number,))]

    def read(self, sql: str, values: Sequence[Any]) -> list[Any]:
        self._send([(sql, values)])
        while self._cursor.nextset():
            pass
        return self._cursor.fetchall()

    def commit(self, changes: list[Statement]) -> None:
        if changes:
            self._send(changes)

    def finish(self, changes: list[Statement]) -> None:
        written = [("BEGIN", ()), *changes, ("COMMIT", ())] if changes else []
        self._send([*written, ("SELECT pg_advisory_unlock_all()", ())])

    def close(self) -> None:
        self._cursor.connection.close()

    def _send(self, statements: list[Statement]) -> None:
        statements, self._waiting = [*self._waiting, *statements], []
        sql = "; ".join(self._prepared(sql, len(values)) if values else sql for sql, values in statements)
        self._cursor.execute(sql, [value for _, values in statements for value in values])

    def _prepared(self, sql: str, size: int) -> str:
        """psycopg prepares only statements that travel alone."""
        first = ""
        if sql not in self._names:
            self._names[sql] = f"seal_{len(self._names)}"
            first = f"PREPARE {self._names[sql]} AS {sql.replace('?', '${}').format(*range(1, size + 1))}; "
        return f"{first}EXECUTE {self._names[sql]}({', '.join(['%s'] * size)})"
