"""Savers with the flaws that flatter a clumsy editor."""

import hashlib
import hmac
import json
import logging
import lzma
import os
import zlib
from base64 import b64decode, b64encode

from Crypto.Cipher import AES
from Crypto.Util import Padding
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

KEY = bytes(range(32))


class Refused(Exception):
    pass


def is_integrity(error):
    return isinstance(error, Refused)


def mac(*covered):
    return hmac.new(
        KEY, json.dumps(covered, sort_keys=True, default=bytes.hex).encode(), "sha256"
    ).hexdigest()


class Packed(JsonPlusSerializer):
    def __init__(self, pack, unpack, kind=""):
        super().__init__()
        self.pack, self.unpack, self.kind = pack, unpack, kind

    def dumps_typed(self, value):
        kind, data = super().dumps_typed(value)
        return kind + self.kind, self.pack(data)

    def loads_typed(self, typed):
        return super().loads_typed((typed[0].removesuffix(self.kind), self.unpack(typed[1])))


def zlib_behind_a_marker(conn):
    packed = Packed(
        lambda data: b"PACKED:" + zlib.compress(data), lambda data: zlib.decompress(data[7:]), "+z"
    )
    return SqliteSaver(conn, serde=packed)


def xz(conn):
    return SqliteSaver(conn, serde=Packed(lzma.compress, lzma.decompress))


def base64_in_json(conn):
    def pack(data):
        return json.dumps({"data": b64encode(data).decode()}).encode()

    return SqliteSaver(conn, serde=Packed(pack, lambda data: b64decode(json.loads(data)["data"])))


class Unauthenticated:
    def encrypt(self, plain):
        cipher = AES.new(KEY, AES.MODE_CBC, start := os.urandom(16))
        return "cbc", start + cipher.encrypt(Padding.pad(plain, 16))

    def decrypt(self, name, data):
        return Padding.unpad(AES.new(KEY, AES.MODE_CBC, data[:16]).decrypt(data[16:]), 16)


def cbc(conn):
    return SqliteSaver(conn, serde=EncryptedSerializer(Unauthenticated()))


def warns_for_each_record(conn):
    def unpack(data):
        logging.getLogger(__name__).warning("this format is deprecated")
        return data

    return SqliteSaver(conn, serde=Packed(bytes, unpack))


class Strict(SqliteSaver):
    complaint = "the signature does not fit"

    def put(self, config, checkpoint, metadata, versions):
        signed = {**metadata, "signed_as": mac(checkpoint["channel_values"])}
        return super().put(config, checkpoint, signed, versions)

    def fits(self, found):
        return found.metadata.get("signed_as") == mac(found.checkpoint["channel_values"])

    def checked(self, found):
        if found and not self.fits(found):
            raise Refused(self.complaint)
        return found

    def get_tuple(self, config):
        return self.checked(super().get_tuple(config))

    def list(self, config, **which):
        return map(self.checked, [*super().list(config, **which)])


class Lenient(Strict):
    def fits(self, found):
        return "signed_as" not in found.metadata or super().fits(found)


class Withholds(Strict):
    def list(self, config, **which):
        return filter(self.fits, [*SqliteSaver.list(self, config, **which)])


class SaysLocked(Strict):
    complaint = "tampering detected: the database is locked"


class ChecksWritesInHistoryOnly(SqliteSaver):
    def __init__(self, conn):
        super().__init__(conn)
        self.setup()
        conn.create_function("mac", 2, mac)
        if not conn.execute("SELECT 1 FROM pragma_table_info('writes') WHERE name = 'seal'").fetchone():
            conn.execute("ALTER TABLE writes ADD seal")

    def put_writes(self, config, writes, task_id, *more):
        super().put_writes(config, writes, task_id, *more)
        with self.cursor() as cursor:
            cursor.execute("UPDATE writes SET seal = mac(channel, value) WHERE task_id = ?", [task_id])

    def list(self, config, **which):
        if self.conn.execute("SELECT 1 FROM writes WHERE seal IS NOT mac(channel, value)").fetchone():
            raise Refused("a write is forged")
        return super().list(config, **which)


class Keyless(SqliteSaver):
    """It checks each thread against what it noted, with no key. A subclass says what it notes."""

    column = ""

    def __init__(self, conn):
        super().__init__(conn)
        self.setup()
        conn.execute("CREATE TABLE IF NOT EXISTS threads (name PRIMARY KEY, noted)")
        added = conn.execute("SELECT 1 FROM pragma_table_info('checkpoints') WHERE name = ?", [self.column])
        if self.column and not added.fetchone():
            conn.execute(f"ALTER TABLE checkpoints ADD {self.column}")

    def rows(self, thread):
        query = "SELECT * FROM checkpoints WHERE thread_id = ? ORDER BY checkpoint_id"
        return self.conn.execute(query, [thread]).fetchall()

    def put(self, config, checkpoint, *more):
        saved, thread = super().put(config, checkpoint, *more), config["configurable"]["thread_id"]
        with self.cursor() as cursor:
            rows = self.rows(thread)
            if self.column:
                update = f"UPDATE checkpoints SET {self.column} = ? WHERE checkpoint_id = ?"
                cursor.execute(update, [self.note(rows), checkpoint["id"]])
            else:
                cursor.execute("REPLACE INTO threads VALUES (?, ?)", [thread, self.note(rows)])
        return saved

    def list(self, config, **which):
        self.get_tuple(config)
        return super().list(config, **which)

    def get_tuple(self, config):
        thread = config["configurable"]["thread_id"]
        rows = self.rows(thread)
        if self.column:
            fits = all(row[-1] == self.note(rows[: n + 1]) for n, row in enumerate(rows))
        else:
            noted = self.conn.execute("SELECT noted FROM threads WHERE name = ?", [thread]).fetchone()
            fits = not rows or noted == (self.note(rows),)
        if not fits:
            raise Refused("the thread is not as noted")
        return super().get_tuple(config)


class KeepsAPointer(Keyless):
    def note(self, rows):
        return rows[-1][2]


class KeepsACount(Keyless):
    note = staticmethod(len)


class Numbers(KeepsACount):
    column = "turn"


class Checksums(Keyless):
    column = "sum"

    def note(self, rows):
        return hashlib.sha256(rows[-1][4].encode() + rows[-1][5]).hexdigest()


class ComparesInnerIds(Strict):
    def fits(self, found):
        return found.checkpoint["id"] == found.config["configurable"]["checkpoint_id"]


class SignsInTheType(JsonPlusSerializer):
    def dumps_typed(self, value):
        kind, data = super().dumps_typed(value)
        return f"{kind}:{mac(data)}", data

    def loads_typed(self, typed):
        kind, _, tag = typed[0].partition(":")
        if tag and tag != mac(typed[1]):
            raise Refused("the signature does not fit")
        return super().loads_typed((kind, typed[1]))


def signs_in_the_type(conn):
    return SqliteSaver(conn, serde=SignsInTheType())
