"""The anchor in a PostgreSQL database, with advisory locks."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from amibench_seal import locks
from amibench_seal.anchor import Anchor, Link
from amibench_seal.errors import AnchorError
from amibench_seal.rows import AnchorRow, Statement

_SETTINGS = {
    "synchronous_commit": "on",
    "default_transaction_isolation": "'read committed'",  # a read must see all that came before its lock
    # The server frees the locks of a client whose host has vanished after 30 s, and not after two hours.
    "tcp_keepalives_idle": "15",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "30000",
    # Every query follows an index. A plan that was made for an empty table must not be kept as a scan.
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "jit": "off",
}
_TRY_LOCK = "SELECT 1 WHERE pg_try_advisory_lock(?::bigint)"
_TRY_LOCK_AND_SAVE = (
    "INSERT INTO seal_rows SELECT ?, ?, ?, ?, ?, ?, ?::float8, ? WHERE pg_try_advisory_lock(?::bigint)"
    " ON CONFLICT (scope, kind, space, name, part) DO UPDATE SET moment = excluded.moment"
)


class PostgresAnchor(Anchor):
    """A PostgreSQL database, for several hosts. Its tables are created if they are missing.

    A process opens at most eight connections to it.
    """

    label = "the PostgreSQL anchor"
    _most_links = 8
    _column_types = {"text": 'TEXT COLLATE "C" NOT NULL', "compact": ""}  # noqa: RUF012
    _list_tables = "SELECT relname::text FROM pg_class WHERE relname ~ '^seal_' AND pg_table_is_visible(oid)"

    def __init__(self, conninfo: str) -> None:
        """Connect with a libpq connection string or URL, and create the tables if they are missing."""
        try:
            import psycopg
        except ImportError as error:
            raise ImportError('PostgresAnchor needs psycopg: pip install "psycopg[binary]"') from error
        try:
            given = psycopg.conninfo.conninfo_to_dict(conninfo)
        except psycopg.Error:  # psycopg's message may quote the password
            raise AnchorError(
                "the PostgreSQL anchor's connection string is malformed:"
                " give a postgresql:// URL, or pairs such as host=db dbname=anchor"
            ) from None
        defaults = {"connect_timeout": 10, "tcp_user_timeout": 60_000, "keepalives_idle": 15}
        self._options: dict[str, Any] = {**defaults, **given}
        self._psycopg: Any = psycopg
        self.errors = (psycopg.Error, OSError)
        self._refuse_a_transaction_pool()
        super().__init__()

    def _connect(self) -> Any:
        """Open a connection that binds values in the client, so that statements can travel together."""
        return self._psycopg.connect(
            autocommit=True,
            prepare_threshold=None,
            cursor_factory=self._psycopg.ClientCursor,
            **self._options,
        )

    def _make_link(self) -> Link:
        return _PostgresLink(self)

    def _refuse_a_transaction_pool(self) -> None:
        """Raise unless each connection keeps a server process to itself, as a session lock needs."""
        ask = "SELECT pg_backend_pid()"
        try:
            with self._connect() as first:
                (process,) = first.execute(ask).fetchone()
                if process == first.info.backend_pid:  # there is no pool
                    return
                with self._connect() as second, second.transaction():
                    shared = second.execute(ask).fetchone() == (process,)
                    if not shared and first.execute(ask).fetchone() == (process,):
                        return
        except self.errors as error:
            raise AnchorError(f"{self.label} cannot be used: {error}") from error
        raise AnchorError(
            f"{self.label} is behind a pool in transaction mode, which cannot hold its locks:"
            " connect directly, or through a pool in session mode"
        )


class _PostgresLink(Link):
    """A connection whose statements travel together, so that a write costs only two round trips."""

    def __init__(self, anchor: PostgresAnchor) -> None:
        super().__init__()
        self._connect = anchor._connect
        self._cursor: Any = None
        self._prepared: dict[str, str] = {}

    def read(self, query: Statement) -> list[Any]:
        """Run a query, and return its rows."""
        return self._send([query]).fetchall()

    def try_lock(self, number: int, intent: AnchorRow | None, query: Statement) -> list[Any] | None:
        """Take an advisory lock, save the intent and read, in one round trip. Return None if it is held."""
        lock = (_TRY_LOCK_AND_SAVE, (*intent.columns(), number)) if intent else (_TRY_LOCK, (number,))
        cursor = self._send([lock, query])
        if not cursor.rowcount:
            return None
        self.held.add(number)
        cursor.nextset()
        return cursor.fetchall()

    def commit(self, changes: Sequence[Statement], unlock: Sequence[int]) -> None:
        """Commit the changes and release the locks. With neither, check that the connection lives."""
        statements: list[Statement] = []
        if changes:
            statements += [("BEGIN", ()), *changes, ("COMMIT", ())]
        statements += [("SELECT pg_advisory_unlock(?::bigint)", (number,)) for number in unlock]
        self._send(statements or [("SELECT 1", ())])
        self.held.difference_update(unlock)

    def close(self) -> None:
        """Close the connection, which releases all its locks."""
        self.held.clear()
        if self._cursor:
            cursor, self._cursor = self._cursor, None
            cursor.connection.close()

    def recover(self) -> bool:
        """Close the connection after an error, and return True if it had dropped already."""
        dropped = self._cursor is not None and self._cursor.connection.closed
        self.close()  # the only sure way to know which locks it holds
        return dropped

    def prepare_fork(self) -> None:
        """Do nothing: the parent keeps its connections and their locks."""

    def disown(self) -> None:
        """Close the child's copy of the socket, which would keep a dead parent's locks alive."""
        if self._cursor and not self._cursor.connection.closed:
            with suppress(OSError):
                os.close(self._cursor.connection.fileno())

    def _send(self, statements: list[Statement]) -> Any:
        """Run statements in one round trip, and return the cursor.

        Connect and prepare them first if needed.
        """
        if self._cursor is None:
            self._cursor, self._prepared = self._connect().cursor(), {}
            settings = {**_SETTINGS, "lock_timeout": f"'{locks.PATIENCE}s'"}
            self._cursor.execute("; ".join(f"SET {name} = {value}" for name, value in settings.items()))
        preparations: list[str] = []
        texts = []
        for sql, values in statements:
            if values and sql not in self._prepared:  # psycopg prepares only a statement that travels alone
                name = f"seal_{len(self._prepared)}"
                numbered = sql.replace("?", "${}").format(*range(1, len(values) + 1))
                self._prepared[sql] = f"EXECUTE {name}({', '.join(['%s'] * len(values))})"
                preparations.append(f"PREPARE {name} AS {numbered}")
            texts.append(self._prepared[sql] if values else sql)
        if preparations:
            self._cursor.execute("; ".join(preparations))
        return self._cursor.execute("; ".join(texts), [value for _, values in statements for value in values])
