"""What the seal's tests share: the four databases, and small threads to fill them with."""

import sqlite3
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing
from urllib.parse import quote
from uuid import uuid4

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from amibench.storage import servers
from amibench_seal import PostgresAnchor, SealedSaver, SealedStore, SqliteAnchor, sqlite_anchor

KEY, OTHER_KEY = bytes(range(32)), bytes(range(1, 33))
POSTGRES_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")


def on(*kinds):
    return [
        pytest.param(kind, marks=[] if kind in ("sqlite", "memory") else [pytest.mark.stores])
        for kind in kinds
    ]


class QuickAnchor(SqliteAnchor):
    """An anchor that does not wait for the disk, which only a power cut would show."""

    def _make_link(self):
        return QuickLink(self._path)


class QuickLink(sqlite_anchor._SqliteLink):
    def _ensure_connection(self):
        if self._connection is None:
            super()._ensure_connection().execute("PRAGMA synchronous = OFF")
        return self._connection


class Database:
    """Each call opens new connections, as a new process would. On PostgreSQL the anchor is too."""

    def __init__(self, kind, folder, serving=None):
        self.kind, self.folder, self.stack = kind, folder, ExitStack()
        self.server = ExitStack()
        self.address = None
        if kind in ("postgres", "redis", "mongodb"):
            self.address = str(self.server.enter_context(serving or servers.running(kind)).address)
        self.conninfo = f"host={self.address} user=amibench dbname=amibench"

    def close(self):
        self.stack.close()
        self.server.close()

    def anchor(self):
        anchor = (
            PostgresAnchor(self.conninfo) if self.kind == "postgres" else QuickAnchor(self.folder / "anchor")
        )
        return self.stack.enter_context(closing(anchor))

    def sqlite(self, **options):
        connection = sqlite3.connect(self.folder / "store.db", check_same_thread=False, timeout=60, **options)
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL")
        return self.stack.enter_context(closing(connection))

    def bare(self, **options):
        if self.kind == "memory":
            return self.__dict__.setdefault("saver_in_memory", InMemorySaver(**options))
        if self.kind == "sqlite":
            saver = SqliteSaver(self.sqlite(), **options)
        elif self.kind == "postgres":
            from langgraph.checkpoint.postgres import PostgresSaver

            saver = self.stack.enter_context(PostgresSaver.from_conn_string(self.conninfo))
        elif self.kind == "redis":
            from langgraph.checkpoint.redis import RedisSaver

            saver = RedisSaver(redis_client=self.redis())
        else:
            from langgraph.checkpoint.mongodb import MongoDBSaver

            url = f"mongodb://{quote(self.address, safe='')}"
            return self.stack.enter_context(MongoDBSaver.from_conn_string(url))
        saver.setup()
        return saver

    @asynccontextmanager
    async def bare_async(self):
        async with AsyncExitStack() as stack:
            if self.kind == "sqlite":
                saver = await stack.enter_async_context(
                    AsyncSqliteSaver.from_conn_string(self.folder / "store.db")
                )
                await saver.conn.execute("PRAGMA synchronous = OFF")
            elif self.kind == "postgres":
                from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

                saver = await stack.enter_async_context(AsyncPostgresSaver.from_conn_string(self.conninfo))
            elif self.kind == "redis":
                from langgraph.checkpoint.redis import AsyncRedisSaver
                from redis.asyncio import Redis

                client = await stack.enter_async_context(Redis(unix_socket_path=self.address, protocol=2))
                saver = AsyncRedisSaver(redis_client=client)
            else:
                yield self.bare()
                return
            await saver.setup()
            yield saver

    def bare_store(self, **options):
        if self.kind == "memory":
            return self.__dict__.setdefault("store_in_memory", InMemoryStore(**options))
        if self.kind == "postgres":
            from langgraph.store.postgres import PostgresStore

            store = self.stack.enter_context(PostgresStore.from_conn_string(self.conninfo, **options))
        elif self.kind == "redis":
            from langgraph.store.redis import RedisStore

            store = RedisStore(self.redis(), **options)
        else:
            store = SqliteStore(self.sqlite(isolation_level=None), **options)
        store.setup()
        return store

    @asynccontextmanager
    async def bare_async_store(self, **options):
        if self.kind in ("sqlite", "mongodb"):
            from langgraph.store.sqlite.aio import AsyncSqliteStore

            opened = AsyncSqliteStore.from_conn_string(self.folder / "store.db", **options)
        elif self.kind == "postgres":
            from langgraph.store.postgres.aio import AsyncPostgresStore

            opened = AsyncPostgresStore.from_conn_string(self.conninfo, **options)
        else:  # Redis too, since the locked redisvl refuses the client of an AsyncRedisStore
            yield self.bare_store(**options)
            return
        async with opened as store:
            if self.kind != "postgres":
                await store.conn.execute("PRAGMA synchronous = OFF")
            await store.setup()
            yield store

    def redis(self):
        from redis import Redis

        return self.stack.enter_context(Redis(unix_socket_path=self.address, protocol=2))

    def saver(self, keys=(KEY,), mode="enforce", on_tampered=None, **options):
        return SealedSaver(
            self.bare(**options), keys=keys, anchor=self.anchor(), mode=mode, on_tampered=on_tampered
        )

    def store(self, keys=(KEY,), mode="enforce", on_tampered=None, **options):
        inner = self.bare_store(**options)
        return SealedStore(inner, keys=keys, anchor=self.anchor(), mode=mode, on_tampered=on_tampered)

    def sql(self, statement, *values):
        """Run a statement on the store, as an editor would."""
        if self.kind == "postgres":
            import psycopg

            with psycopg.connect(self.conninfo, autocommit=True) as connection:
                cursor = connection.execute(statement.replace("?", "%s"), values or None)
                return cursor.fetchall() if cursor.description else []
        with closing(sqlite3.connect(self.folder / "store.db")) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            return connection.execute(statement, values).fetchall()

    def backup(self, *tables):
        """Return a function that puts these tables back, or the saver's."""
        if self.kind == "postgres":
            copies = {table: f"backup_{uuid4().hex}" for table in tables or POSTGRES_TABLES}
            for table, copy in copies.items():
                self.sql(f"CREATE TABLE {copy} AS TABLE {table}")
            return lambda: [
                self.sql(f"DELETE FROM {t}; INSERT INTO {t} TABLE {c}") for t, c in copies.items()
            ]
        rows = {table: self.sql(f"SELECT * FROM {table}") for table in tables or ("checkpoints", "writes")}

        def restore():
            for table, kept in rows.items():
                self.sql(f"DELETE FROM {table}")
                for row in kept:
                    self.sql(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)

        return restore

    def empty(self):
        """Forget all that the server and the anchor hold."""
        self.stack.close()
        self.__dict__.pop("saver_in_memory", None), self.__dict__.pop("store_in_memory", None)
        for file in (*self.folder.glob("anchor*"), *self.folder.glob("store.db*")):
            if file.is_file():
                file.unlink()
        if self.kind == "postgres":
            self.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        elif self.kind == "redis":
            self.redis().flushall()
        elif self.kind == "mongodb":
            self.bare().client.drop_database("checkpointing_db")


def shared(*kinds):
    """Return two fixtures for a module: one server of each kind, and `db`, which each test finds empty."""

    @pytest.fixture(scope="module", params=on(*kinds))
    def server(request, tmp_path_factory):
        with closing(Database(request.param, tmp_path_factory.mktemp("seal"))) as database:
            yield database

    @pytest.fixture
    def db(server):
        yield server
        server.empty()

    return server, db


def fresh():
    """A fixture: an empty SQLite store."""

    @pytest.fixture
    def lite(tmp_path):
        with closing(Database("sqlite", tmp_path)) as database:
            yield database

    return lite


def at(thread_id=None, **more):
    return {"configurable": {"thread_id": thread_id or uuid4().hex, "checkpoint_ns": "", **more}}


def put(saver, config, text, **metadata):
    """Put a checkpoint with a text, and with a list, which PostgreSQL keeps as a blob."""
    versions = dict.fromkeys(("text", "list"), uuid4().hex)
    values = {"text": text, "list": [text]}
    checkpoint = {**empty_checkpoint(), "v": 4, "channel_values": values, "channel_versions": versions}
    return saver.put(config, checkpoint, {"source": "loop", "step": 0, **metadata}, versions)


def chain(saver, config, *texts):
    """A checkpoint and a write for each text. Returns the last one's config."""
    for text in texts:
        config = put(saver, config, text, run_id=f"{config['configurable']['thread_id']} {text}")
        saver.put_writes(config, [("text", text), ("next", None)], "task")
    return config


def served(saver, config):
    """Oldest first: each checkpoint's text, and the values of its writes."""
    head = saver.get_tuple(config)
    history = list(saver.list(config))
    assert head == (history[0] if history else None)
    return [(c.checkpoint["channel_values"]["text"], [w[2] for w in c.pending_writes]) for c in history[::-1]]
