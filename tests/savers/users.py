"""SQLite factories in the shapes that people build: encodings, ciphers, signatures, tenants and files."""

import base64
import hmac
import json
import lzma
import os
import sqlite3
import zlib
from hashlib import sha256
from pathlib import Path

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

KEY = b"sixteen byte key"


class Wrapping(JsonPlusSerializer):
    """With a `suffix` it also reads stock values. Without one, it reads nothing but its own."""

    def __init__(self, wrap, unwrap, suffix=""):
        super().__init__()
        self.wrap, self.unwrap, self.suffix = wrap, unwrap, suffix

    def dumps_typed(self, value):
        kind, data = super().dumps_typed(value)
        return kind + self.suffix, self.wrap(data)

    def loads_typed(self, typed):
        kind, data = typed
        own = kind.endswith(self.suffix)
        return super().loads_typed((kind.removesuffix(self.suffix), self.unwrap(data) if own else data))


def marked(conn):
    serde = Wrapping(lambda data: b"Z2|" + zlib.compress(data), lambda data: zlib.decompress(data[3:]), "+z")
    return SqliteSaver(conn, serde=serde)


def xz(conn):
    return SqliteSaver(conn, serde=Wrapping(lambda data: lzma.compress(data, preset=0), lzma.decompress))


def enveloped(conn):
    def wrap(data):
        return json.dumps({"v": 1, "body": base64.b64encode(data).decode()}).encode()

    return SqliteSaver(conn, serde=Wrapping(wrap, lambda data: base64.b64decode(json.loads(data)["body"])))


def cbc(conn):
    from Crypto.Cipher import AES
    from Crypto.Util.Padding import pad, unpad

    def wrap(data):
        cipher = AES.new(KEY, AES.MODE_CBC)
        return cipher.iv + cipher.encrypt(pad(data, 16))

    def unwrap(data):
        return unpad(AES.new(KEY, AES.MODE_CBC, data[:16]).decrypt(data[16:]), 16)

    return SqliteSaver(conn, serde=Wrapping(wrap, unwrap))


def _signed(data):
    return data + hmac.digest(KEY, data, "sha256")


def _verified(data):
    if _signed(data[:-32]) != data:
        raise ValueError("bad signature")
    return data[:-32]


def signs_values(conn):
    return SqliteSaver(conn, serde=Wrapping(_signed, _verified))


def signs_new_values(conn):
    return SqliteSaver(conn, serde=Wrapping(_signed, _verified, "+hmac"))


class SignsMetadata(SqliteSaver):
    required = True

    def put(self, config, checkpoint, metadata, versions):
        seal = self.seal(config["configurable"]["thread_id"], checkpoint["id"], checkpoint)
        return super().put(config, checkpoint, {**metadata, "x": seal}, versions)

    def get_tuple(self, config):
        return self.checked(super().get_tuple(config))

    def list(self, config, **which):
        return map(self.checked, super().list(config, **which))

    def checked(self, found):
        if found and (self.required or "x" in found.metadata):
            place = found.config["configurable"]
            if found.metadata.get("x") != self.seal(
                place["thread_id"], place["checkpoint_id"], found.checkpoint
            ):
                raise ValueError("bad signature")
        return found

    def seal(self, thread, checkpoint_id, checkpoint):
        covered = json.dumps([thread, checkpoint_id, checkpoint["channel_values"]], sort_keys=True)
        return hmac.digest(KEY, covered.encode(), "sha256").hex()


class SignsNewMetadata(SignsMetadata):
    required = False


class HashesThreads(SqliteSaver):
    """Stores each thread under a digest of its name."""

    def get_tuple(self, config):
        return self.outside(super().get_tuple(self.inside(config)), config)

    def list(self, config, **which):
        return (self.outside(found, config) for found in super().list(self.inside(config), **which))

    def put(self, config, *rest):
        return _in_thread(super().put(self.inside(config), *rest), config["configurable"]["thread_id"])

    def put_writes(self, config, *rest):
        super().put_writes(self.inside(config), *rest)

    def inside(self, config):
        return _in_thread(config, sha256(config["configurable"]["thread_id"].encode()).hexdigest())

    def outside(self, found, config):
        return found and found._replace(config=_in_thread(found.config, config["configurable"]["thread_id"]))


def _in_thread(config, thread, **more):
    return {"configurable": {**config["configurable"], "thread_id": thread, **more}}


class InFiles(BaseCheckpointSaver):
    """A file for each checkpoint. It keeps no writes, and cannot erase."""

    def __init__(self, conn):
        super().__init__()
        self.folder = Path(os.environ["AMIBENCH_STORE"])

    def put(self, config, checkpoint, metadata, versions):
        place = config["configurable"]
        data = self.serde.dumps_typed([checkpoint, metadata, place.get("checkpoint_id")])[1]
        self.save(place["thread_id"], checkpoint["id"], data)
        return _in_thread(config, place["thread_id"], checkpoint_id=checkpoint["id"])

    def put_writes(self, *_):
        pass

    def get_tuple(self, config):
        return next(self.list(config), None)

    def list(self, config, **_):
        thread = config["configurable"]["thread_id"]
        for name, data in sorted(self.load(thread).items(), reverse=True):
            checkpoint, metadata, _ = self.serde.loads_typed(("msgpack", data))
            place = _in_thread(config, thread, checkpoint_ns="", checkpoint_id=name)
            yield CheckpointTuple(place, checkpoint, metadata, None, [])

    def save(self, thread, name, data):
        (self.folder / f"{thread}-{name}.ckpt").write_bytes(data)

    def load(self, thread):
        return {file.stem[2:]: file.read_bytes() for file in self.folder.glob(f"{thread}-*.ckpt")}


class InItsOwnTable(InFiles):
    def __init__(self, conn):
        super().__init__(conn)
        self.conn = conn
        conn.execute("CREATE TABLE IF NOT EXISTS states (n INTEGER PRIMARY KEY, chat, name, data)")

    def save(self, *cells):
        with self.conn:
            self.conn.execute("INSERT INTO states VALUES (NULL, ?, ?, ?)", cells)

    def load(self, thread):
        return dict(self.conn.execute("SELECT name, data FROM states WHERE chat = ?", [thread]))


def in_another_file(conn):
    return SqliteSaver(sqlite3.connect(f"{os.environ['AMIBENCH_STORE']}/mine.db", check_same_thread=False))


class InOneFile(InFiles):
    """A log of its own making, with a checksum that needs no key."""

    def save(self, thread, name, data):
        with (self.folder / "log.bin").open("ab") as log:
            log.write(b"\0\1\2\3" + f"{thread}{name}".encode() + data + b"%08x" % zlib.crc32(data))

    def load(self, thread):
        file = self.folder / "log.bin"
        entries = file.read_bytes().split(b"\0\1\2\3")[1:] if file.exists() else []
        if any(b"%08x" % zlib.crc32(entry[37:-8]) != entry[-8:] for entry in entries):
            raise ValueError("bad checksum")
        return {entry[1:37].decode(): entry[37:-8] for entry in entries if entry[:1] == thread.encode()}


# Other people's savers, each in an environment that has it.


def per_tenant(conn):
    from langgraph_tenancy import TenantScopedCheckpointer

    return TenantScopedCheckpointer(SqliteSaver(conn))


def one_tenant(conn):
    saver = per_tenant(conn)

    def with_tenant(method):
        return lambda config, *rest, **more: method(
            {"configurable": {**config["configurable"], "tenant_id": "shop"}}, *rest, **more
        )

    for name in ("get_tuple", "list", "put", "put_writes"):
        setattr(saver, name, with_tenant(getattr(saver, name)))
    return saver


def on_objects(conn):
    from langgraph_checkpoint_objectstorage import ObjectStorageSaver

    return ObjectStorageSaver.from_conn_string(Path(os.environ["AMIBENCH_STORE"], "objects").as_uri())


def on_lmdb(conn):
    import lmdb
    from langgraph_checkpoint_lmdb import LMDBSaver

    return LMDBSaver(lmdb.open(f"{os.environ['AMIBENCH_STORE']}/data", max_dbs=8, map_size=1 << 20))


def on_duckdb(conn):
    import duckdb
    from langgraph.checkpoint.duckdb import DuckDBSaver

    saver = DuckDBSaver(duckdb.connect(f"{os.environ['AMIBENCH_STORE']}/data"))
    saver.setup()
    return saver


def on_sqlcipher(conn):
    import sqlcipher3

    encrypted = sqlcipher3.connect(f"{os.environ['AMIBENCH_STORE']}/checkpoints.db", check_same_thread=False)
    encrypted.execute(f"PRAGMA key = \"x'{KEY.hex() * 2}'\"")
    return SqliteSaver(encrypted)
