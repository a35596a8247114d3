import os
from sqlite3 import Connection

from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver


def make(conn: Connection) -> SqliteSaver:
    key = os.environ["AMIBENCH_KEY"].encode()
    return SqliteSaver(conn, serde=EncryptedSerializer.from_pycryptodome_aes(key=key))
