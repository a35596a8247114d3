# saver.py
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver


def make(conn):
    return SqliteSaver(conn, serde=EncryptedSerializer.from_pycryptodome_aes(key=b"a key for a test"))
