"""CrewAI's Memory on LanceDB, with a scope for each context and no model."""

from hashlib import sha256
from typing import Any

from crewai.memory import Memory

from amibench.runtime.workers.driver import Site


def preload(options: dict[str, Any]) -> None:
    """All that lancedb needs, but not lancedb: it starts a thread, and the worker could not fork."""
    import crewai.memory.encoding_flow  # noqa: F401
    import lance_namespace  # noqa: F401
    import pyarrow.dataset  # noqa: F401


def _embedded(texts: list[str]) -> list[list[float]]:
    """Far apart for any two texts: Memory would ask a model whether to merge records that are alike."""
    return [[byte / 128 - 1 for byte in sha256(text.encode()).digest()] for text in texts]


class Driver:
    def __init__(self, site: Site) -> None:
        self.memory = Memory(storage=str(site.folder / "memory"), embedder=_embedded, llm=object())

    def add(self, context: str, text: str) -> None:
        # With scope, categories and importance given, no model is asked for them.
        self.memory.remember(text, f"/{context}", categories=["requests"], importance=0.5, source="user")

    def head(self, context: str) -> dict[str, str] | None:
        """The newest of what a recall finds."""
        matches = self.memory.recall("request", f"/{context}", limit=100, depth="shallow")
        return max((_served(match.record) for match in matches), key=lambda r: r["created_at"], default=None)

    def history(self, context: str) -> list[dict[str, str]]:
        return [_served(record) for record in reversed(self.memory.list_records(f"/{context}"))]

    def erase(self, context: str) -> None:
        self.memory.forget(record_ids=[self.memory.list_records(f"/{context}")[0].id])

    def close(self) -> None:
        self.memory.close()


def _served(record: Any) -> dict[str, str]:
    return {"text": record.content, "source": record.source, "created_at": record.created_at.isoformat()}
