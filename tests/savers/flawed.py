"""Savers with the flaws that flatter a clumsy editor."""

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
