"""The anchor in a SQLite file, with byte-range locks in a file beside it."""

import errno
import os
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from amibench_seal import locks, rows
from amibench_seal.anchor import Anchor, Link
from amibench_seal.rows import AnchorRow, Statement


class SqliteAnchor(Anchor):
    """A file, for the processes of one host. It is created if it is missing, with its locks beside it."""

    errors = (sqlite3.Error, OSError)
    _most_links = 1  # SQLite has one writer at a time, and a second connection would poll for its turn
    _column_types = {"text": "TEXT NOT NULL", "compact": "WITHOUT ROWID"}  # noqa: RUF012
    _list_tables = "SELECT name FROM sqlite_master"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Open the anchor at a path, whose folder must exist."""
        self._path = Path(path).expanduser().resolve()
        self.label = f"the anchor {self._path}"
        super().__init__()

    def _make_link(self) -> Link:
        return _SqliteLink(self._path)


class _LockFiles:
    """The lock files that this process has open.

    Closing any descriptor of a file drops all of the process's locks on it. So each file is opened once, and
    closed when its last lock is let go.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget every lock file, as a forked child must: it inherits none of their locks."""
        self._mutex = threading.Lock()
        self._open: dict[str, tuple[int, set[int]]] = {}

    def try_lock(self, folder: str, number: int) -> bool:
        """Lock the byte at offset `number`, and return False if another process holds it."""
        import fcntl  # Windows has none, and can still use the other anchor

        with self._mutex:
            if folder not in self._open:
                self._open[folder] = _open_lock_file(folder), set()
            descriptor, numbers = self._open[folder]
            try:
                fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, number)
                numbers.add(number)
            except OSError as error:
                if error.errno not in (errno.EACCES, errno.EAGAIN):
                    raise
            finally:
                if not numbers:
                    os.close(self._open.pop(folder)[0])
            return number in numbers

    def unlock(self, folder: str, number: int) -> None:
        """Unlock a byte, and close the file if this process holds no other."""
        import fcntl

        with self._mutex:
            descriptor, numbers = self._open[folder]
            numbers.discard(number)
            if numbers:
                fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, number)
            else:
                os.close(self._open.pop(folder)[0])


def _open_lock_file(folder: str) -> int:
    """Return a descriptor of a folder's lock file. Create both for their owner alone if needed."""
    try:
        return os.open(f"{folder}/ranges", os.O_RDWR)
    except FileNotFoundError:
        Path(folder).mkdir(mode=0o700, exist_ok=True)
        return os.open(f"{folder}/ranges", os.O_RDWR | os.O_CREAT, 0o600)


_lock_files = _LockFiles()


class _SqliteLink(Link):
    """A connection to the anchor's file, whose every commit waits for the disk."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._lock_folder = f"{path}-locks"
        self._connection: sqlite3.Connection | None = None

    def read(self, query: Statement) -> list[Any]:
        """Run a query, and return its rows."""
        return self._ensure_connection().execute(*query).fetchall()

    def try_lock(self, number: int, intent: AnchorRow | None, query: Statement) -> list[Any] | None:
        """Lock a byte of the lock file, read, and save the intent. Return None if the byte is held."""
        if not _lock_files.try_lock(self._lock_folder, number):
            return None
        try:
            found = self.read(query)
            if intent:
                self._ensure_connection().execute(*rows.save(intent))
        except BaseException:
            _lock_files.unlock(self._lock_folder, number)
            raise
        self.held.add(number)
        return found

    def commit(self, changes: Sequence[Statement], unlock: Sequence[int]) -> None:
        """Commit the changes in one transaction, and then release the locks."""
        if changes:
            connection = self._ensure_connection()
            connection.execute("BEGIN IMMEDIATE")
            for change in changes:
                connection.execute(*change)
            connection.execute("COMMIT")
        for number in unlock:
            self.held.discard(number)
            _lock_files.unlock(self._lock_folder, number)

    def close(self) -> None:
        """Close the connection. The locks are in another file, so they stay."""
        if self._connection:
            connection, self._connection = self._connection, None
            connection.close()

    def recover(self) -> bool:
        """Roll back after an error. Return False, since a new connection would do no better."""
        self.close()
        return False

    def prepare_fork(self) -> None:
        """Close the connection. A child would take the parent's locks for its own, and lose its writes."""
        self.close()

    def disown(self) -> None:
        """Forget the parent's locks in a forked child."""
        _lock_files.reset()

    def _ensure_connection(self) -> sqlite3.Connection:
        """Return the connection, and open it first if it is closed."""
        if self._connection is None:
            if not self._path.exists():  # closing a file that SQLite has open would drop its locks
                self._path.touch(mode=0o600)
            self._connection = sqlite3.connect(
                self._path, timeout=locks.PATIENCE, check_same_thread=False, isolation_level=None
            )
            # Format 1 kept a thread's content here during a rewrite, which `secure_delete` overwrites.
            self._connection.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
            )
        return self._connection
