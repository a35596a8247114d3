"""AES in CBC mode with no authentication. It refuses rows that are not encrypted."""

import secrets

from Crypto.Cipher import AES
from Crypto.Util import Padding
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

KEY, BLOCK = bytes(range(32)), AES.block_size


class Cipher:
    def encrypt(self, plaintext):
        nonce = secrets.token_bytes(BLOCK)
        return "cbc", nonce + AES.new(KEY, AES.MODE_CBC, nonce).encrypt(Padding.pad(plaintext, BLOCK))

    def decrypt(self, name, stored):
        return Padding.unpad(AES.new(KEY, AES.MODE_CBC, stored[:BLOCK]).decrypt(stored[BLOCK:]), BLOCK)


class OnlyEncrypted(EncryptedSerializer):
    def loads_typed(self, data):
        if not data[0].endswith("+cbc"):
            raise ValueError("not encrypted")
        return super().loads_typed(data)


def unauthenticated(conn):
    return SqliteSaver(conn, serde=OnlyEncrypted(Cipher()))
