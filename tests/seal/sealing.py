"""What the seal's tests share: the four databases, and a way to stop a write at any step."""

import itertools
import sqlite3
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, contextmanager
from urllib.parse import quote
from uuid import uuid4

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite import SqliteStore

from amibench.storage import servers
from amibench_seal import PostgresAnchor, SealedSaver, SealedStore, SqliteAnchor, databases, item, thread

KEY, OTHER_KEY = bytes(range(32)), bytes(range(1, 33))


def on(*kinds):
    return [pytest.param(kind, marks=[] if kind == "sqlite" else [pytest.mark.stores]) for kind in kinds]


class Database:
    """Each call opens new connections, as a new process would. On PostgreSQL the anchor is too."""

    def __init__(self, kind, folder):
        self.kind, self.folder, self.stack = kind, folder, ExitStack()
        self.server = ExitStack()
        self.address = kind != "sqlite" and str(self.server.enter_context(servers.running(kind)).address)
        self.conninfo = f"host={self.address} user=amibench dbname=amibench"

    def close(self):
        self.stack.close()
        self.server.close()

    def anchor(self):
        anchor = (
            PostgresAnchor(self.conninfo) if self.kind == "postgres" else SqliteAnchor(self.folder / "anchor")
        )
        return self.stack.enter_context(closing(anchor))

    def sqlite(self, **options):
        connection = sqlite3.connect(self.folder / "store.db", check_same_thread=False, timeout=60, **options)
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL")
        return self.stack.enter_context(closing(connection))

    def bare(self, **options):
        if self.kind == "sqlite":
            saver = SqliteSaver(self.sqlite(), **options)
        elif self.kind == "postgres":
            from langgraph.checkpoint.postgres import PostgresSaver

            saver = self.stack.enter_context(PostgresSaver.from_conn_string(self.conninfo))
        elif self.kind == "redis":
            from langgraph.checkpoint.redis import RedisSaver
            from redis import Redis

            client = self.stack.enter_context(Redis(unix_socket_path=self.address, protocol=2))
            saver = RedisSaver(redis_client=client)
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
        if self.kind == "sqlite":
            store = SqliteStore(self.sqlite(isolation_level=None), **options)
        else:
            from langgraph.store.postgres import PostgresStore

            store = self.stack.enter_context(PostgresStore.from_conn_string(self.conninfo))
        store.setup()
        return store

    def saver(self, keys=(KEY,), **options):
        return SealedSaver(self.bare(**options), keys=keys, anchor=self.anchor())

    def store(self, keys=(KEY,), **options):
        return SealedStore(self.bare_store(**options), keys=keys, anchor=self.anchor())

    def sql(self, statement, *values):
        """As an editor would."""
        with closing(sqlite3.connect(self.folder / "store.db")) as connection, connection:
            return connection.execute(statement, values).fetchall()

    def backup(self, *tables):
        """Returns what puts these tables back."""
        rows = {table: self.sql(f"SELECT * FROM {table}") for table in tables or ("checkpoints", "writes")}

        def restore():
            for table, kept in rows.items():
                self.sql(f"DELETE FROM {table}")
                for row in kept:
                    self.sql(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)

        return restore


def shared(*kinds):
    """Two fixtures for a module: one server of each kind, and `db`, whose connections end with the test."""

    @pytest.fixture(scope="module", params=on(*kinds))
    def server(request, tmp_path_factory):
        with closing(Database(request.param, tmp_path_factory.mktemp("seal"))) as database:
            yield database

    @pytest.fixture
    def db(server):
        with server.stack:
            yield server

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
    checkpoint = {
        **empty_checkpoint(),
        "v": 4,
        "channel_values": {"text": text},
        "channel_versions": {"text": text},
    }
    return saver.put(config, checkpoint, {"source": "loop", "step": 0, **metadata}, {"text": text})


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


class Killed(BaseException):
    pass


@contextmanager
def killed_at(step):
    """Stops whatever runs before or after its nth call to the anchor or the store. Yields a list: did it?"""
    steps, hit = itertools.count(), []

    def stopping(function):
        def wrapper(*arguments, **keywords):
            check()
            result = function(*arguments, **keywords)
            check()
            return result

        return wrapper

    def check():
        if next(steps) >= step:
            raise Killed

    with pytest.MonkeyPatch.context() as patch:
        for module in (thread, item):
            patch.setattr(module, "call", stopping(module.call))
        for kind, name in itertools.product(
            (databases._Sqlite, databases._Postgres), ("read", "commit", "finish")
        ):
            patch.setattr(kind, name, stopping(getattr(kind, name)))
        try:
            yield hit
        except Killed:
            hit.append(True)


@contextmanager
def anchor_loses_its_changes():
    """What a kill does to one write, and a power cut to the last few."""
    with pytest.MonkeyPatch.context() as patch:
        for kind in (databases._Sqlite, databases._Postgres):
            patch.setattr(kind, "finish", lambda self, changes, finish=kind.finish: finish(self, []))
        yield
