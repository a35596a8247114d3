"""A saver put together from the parts named in the file PARTS, which is read anew in every process."""

import base64
import bz2
import gzip
import hashlib
import hmac
import json
import logging
import lzma
import os
import threading
import zlib
from pathlib import Path

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

PARTS = json.loads(Path(os.environ["PARTS"]).read_text())
ENCODINGS = {
    "zlib": (zlib.compress, zlib.decompress),
    "gzip": (gzip.compress, gzip.decompress),
    "bz2": (bz2.compress, bz2.decompress),
    "xz": (lzma.compress, lzma.decompress),
    "base64": (base64.b64encode, base64.b64decode),
    "hex": (lambda data: data.hex().encode(), lambda data: bytes.fromhex(data.decode())),
    "marked": (lambda data: b"v2\0" + zlib.compress(data), lambda data: zlib.decompress(data[3:])),
    "envelope": (
        lambda data: json.dumps({"v": 1, "body": base64.urlsafe_b64encode(data).decode()}).encode(),
        lambda data: base64.urlsafe_b64decode(json.loads(data)["body"]),
    ),
}
SPELLINGS = {"hex": bytes.hex, "base64": lambda mac: base64.b64encode(mac).decode()}


class Encoded(JsonPlusSerializer):
    def dumps_typed(self, value):
        kind, data = super().dumps_typed(value)
        for name in PARTS["encodings"]:
            data = ENCODINGS[name][0](data)
        return kind, data

    def loads_typed(self, typed):
        kind, data = typed
        for name in reversed(PARTS["encodings"]):
            data = ENCODINGS[name][1](data)
        return super().loads_typed((kind, data))


class Place:
    """Where the tags lie. `put` and `get` take a thread and a checkpoint's id."""

    def __init__(self, conn):
        self.conn, self.name = conn, PARTS["name"]
        self.folder = Path(conn.execute("PRAGMA database_list").fetchone()[2]).parent

    def one(self, query, *values):
        return (self.conn.execute(query, values).fetchone() or [None])[0]

    def rank(self, thread, key):
        query = "SELECT count(*) FROM checkpoints WHERE thread_id = ? AND checkpoint_id < ?"
        return self.one(query, thread, key)


class Column(Place):
    def put(self, thread, key, tag):
        if self.name not in [column[1] for column in self.conn.execute("PRAGMA table_info(checkpoints)")]:
            self.conn.execute(f"ALTER TABLE checkpoints ADD {self.name}")
        self.conn.execute(f"UPDATE checkpoints SET {self.name} = ? WHERE checkpoint_id = ?", (tag, key))

    def get(self, thread, key):
        return self.one(f"SELECT {self.name} FROM checkpoints WHERE checkpoint_id = ?", key)


class Metadata(Place):
    def put(self, thread, key, tag):
        stored = json.dumps({**self._stored(key), self.name: tag}).encode()
        self.conn.execute("UPDATE checkpoints SET metadata = ? WHERE checkpoint_id = ?", (stored, key))

    def get(self, thread, key):
        return self._stored(key).get(self.name)

    def _stored(self, key):
        return json.loads(self.one("SELECT metadata FROM checkpoints WHERE checkpoint_id = ?", key))


class Table(Place):
    def key(self, thread, key):
        return key

    def put(self, thread, key, tag):
        columns = "n INTEGER PRIMARY KEY AUTOINCREMENT, who, what, mark NOT NULL, UNIQUE (who, what)"
        self.conn.execute(f"CREATE TABLE IF NOT EXISTS {self.name} ({columns})")
        self.conn.execute(
            f"INSERT INTO {self.name} VALUES (NULL, ?, ?, ?)", (thread, self.key(thread, key), tag)
        )

    def get(self, thread, key):
        return self.one(
            f"SELECT mark FROM {self.name} WHERE who = ? AND what = ?", thread, self.key(thread, key)
        )


class TableByDigest(Table):
    def key(self, thread, key):
        return hashlib.sha256(key.encode()).hexdigest()


class TableByRank(Table):
    key = Place.rank


class OneCell(Place):
    def put(self, thread, key, tag):
        self.conn.execute(f"CREATE TABLE IF NOT EXISTS {self.name} (who PRIMARY KEY, marks)")
        marks = json.dumps({**self._all(thread), key: tag})
        self.conn.execute(f"REPLACE INTO {self.name} VALUES (?, ?)", (thread, marks))

    def get(self, thread, key):
        return self._all(thread).get(key)

    def _all(self, thread):
        return json.loads(self.one(f"SELECT marks FROM {self.name} WHERE who = ?", thread) or "{}")


class JsonFile(Place):
    def put(self, thread, key, tag):
        marks = self._all()
        marks.setdefault(thread, {})[key] = tag
        (self.folder / f"{self.name}.json").write_text(json.dumps(marks, indent=1))

    def get(self, thread, key):
        return self._all().get(thread, {}).get(key)

    def _all(self):
        file = self.folder / f"{self.name}.json"
        return json.loads(file.read_text()) if file.exists() else {}


class TextLines(Place):
    def put(self, thread, key, tag):
        with (self.folder / f"{thread}.{self.name}").open("a") as lines:
            lines.write(f"{key} {tag}\n")

    def get(self, thread, key):
        file = self.folder / f"{thread}.{self.name}"
        return dict(line.partition(" ")[::2] for line in file.read_text().splitlines()).get(key)


class FileEach(Place):
    def put(self, thread, key, tag):
        (self.folder / self.name).mkdir(exist_ok=True)
        (self.folder / self.name / key).write_text(tag)

    def get(self, thread, key):
        file = self.folder / self.name / key
        return file.read_text() if file.exists() else None


class Forged(Exception):
    pass


class Saver(SqliteSaver):
    def __init__(self, conn):
        super().__init__(conn, serde=Encoded())
        self.lock, self.place = threading.RLock(), globals()[PARTS["place"]](conn)

    def tag(self, thread, key, checkpoint):
        covered = [{"thread": thread, "id": key}[part] for part in PARTS["covers"]]
        text = json.dumps([covered, checkpoint["channel_values"]], sort_keys=True)
        secret = os.environ["AMIBENCH_KEY"] if PARTS["secret"] else "for a test"
        return SPELLINGS[PARTS["spelling"]](hmac.digest(secret.encode(), text.encode(), "sha256"))

    def put(self, config, checkpoint, *more):
        at = config["configurable"]["thread_id"], checkpoint["id"]
        with self.lock, self.conn:
            saved = super().put(config, checkpoint, *more)
            self.place.put(*at, self.tag(*at, checkpoint))
        return saved

    def get_tuple(self, config):
        return self.checked(super().get_tuple(config))

    def list(self, config, **which):
        return map(self.checked, [*super().list(config, **which)])

    def checked(self, found):
        if found:
            at = [found.config["configurable"][part] for part in ("thread_id", "checkpoint_id")]
            tag = self.place.get(*at)
            if (tag or not PARTS["lenient"]) and tag != self.tag(*at, found.checkpoint):
                if PARTS["warns"]:
                    logging.getLogger(__name__).warning("a checkpoint does not match its tag")
                else:
                    raise Forged
        return found


def make(conn):
    return SqliteSaver(conn, serde=Encoded()) if PARTS["place"] == "Nowhere" else Saver(conn)
