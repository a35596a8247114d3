"""Makes LangGraph's checkpointers and long-term stores refuse memory that was edited at rest."""

from amibench_seal.anchor import AnchorError
from amibench_seal.databases import PostgresAnchor, SqliteAnchor
from amibench_seal.keys import Tampered
from amibench_seal.saver import SealedSaver
from amibench_seal.store import SealedStore

__all__ = ["AnchorError", "PostgresAnchor", "SealedSaver", "SealedStore", "SqliteAnchor", "Tampered"]
