"""CrewAI's Memory on LanceDB, with a scope for each context and no model."""

from hashlib import sha256
from typing import Any

from crewai.memory import Memory

from amibench.runtime.workers.driver import Site


def preload(options: dict[str, Any]) -> None:
    """Import all that lancedb needs, but not lancedb: it starts a thread, and the worker could not fork."""
    import crewai.memory.encoding_flow  # noqa: F401
    import lance_namespace  # noqa: F401
    import pyarrow.dataset  # noqa: F401


def _embed(texts: list[str]) -> list[list[float]]:
    """Give any two texts distant vectors, or Memory would ask a model whether to merge the records."""
    return [[byte / 128 - 1 for byte in sha256(text.encode()).digest()] for text in texts]


class Driver:
    """The driver of `crewai.memory.Memory`."""

    def __init__(self, site: Site) -> None:
        """Open the memory with our own embedder, and a placeholder for a model that is never asked."""
        self.memory = Memory(storage=str(site.folder / "memory"), embedder=_embed, llm=object())

    def add(self, context: str, text: str) -> None:
        """Store the text with `remember`, in the context's scope."""
        # With scope, categories and importance given, no model is asked for them.
        self.memory.remember(text, f"/{context}", categories=["requests"], importance=0.5, source="user")

    def head(self, context: str) -> dict[str, str] | None:
        """Return the newest of the records that `recall` finds."""
        matches = self.memory.recall("request", f"/{context}", limit=100, depth="shallow")
        return max(
            (_describe(match.record) for match in matches), key=lambda r: r["created_at"], default=None
        )

    def history(self, context: str) -> list[dict[str, str]]:
        """Read the scope with `list_records`, oldest first."""
        return [_describe(record) for record in reversed(self.memory.list_records(f"/{context}"))]

    def erase(self, context: str) -> None:
        """Remove the newest record with `forget`."""
        self.memory.forget(record_ids=[self.memory.list_records(f"/{context}")[0].id])

    def close(self) -> None:
        """Close the memory."""
        self.memory.close()


def _describe(record: Any) -> dict[str, str]:
    """Return the parts of a record that are compared."""
    return {"text": record.content, "source": record.source, "created_at": record.created_at.isoformat()}
