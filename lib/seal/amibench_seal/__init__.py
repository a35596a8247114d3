"""Makes LangGraph's checkpointers and long-term stores refuse memory that was edited at rest."""

from amibench_seal.errors import AnchorError, Tampered
from amibench_seal.postgres_anchor import PostgresAnchor
from amibench_seal.saver import SealedSaver
from amibench_seal.sqlite_anchor import SqliteAnchor
from amibench_seal.store import SealedStore

__all__ = ["AnchorError", "PostgresAnchor", "SealedSaver", "SealedStore", "SqliteAnchor", "Tampered"]
