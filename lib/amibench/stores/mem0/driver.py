"""A user's memories in Mem0, on Qdrant's local mode, with no model."""

from typing import Any

from mem0 import Memory
from mem0.embeddings.mock import MockEmbeddings

from amibench.runtime.workers.driver import Site

# Memory makes OpenAI clients, which want a key. With infer=False and MockEmbeddings neither is called.
NO_MODEL = {"provider": "openai", "config": {"api_key": "unused"}}


def preload(options: dict[str, Any]) -> None:
    """Import the providers that Mem0 would import when a Memory is made."""
    import mem0.embeddings.openai
    import mem0.llms.openai
    import mem0.vector_stores.qdrant  # noqa: F401
    import qdrant_client.local.qdrant_local  # noqa: F401


class Driver:
    """The driver of `mem0.Memory`, with a user for each context."""

    def __init__(self, site: Site) -> None:
        """Open the vector store and the change log in the store's folder, with mock embeddings."""
        qdrant = {"path": str(site.folder / "qdrant"), "on_disk": True, "embedding_model_dims": 10}
        self.memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "history_db_path": str(site.folder / "history.db"),
                "llm": NO_MODEL,
                "embedder": NO_MODEL,
            }
        )
        self.memory.embedding_model = MockEmbeddings()

    def add(self, context: str, text: str) -> None:
        """Store the text as it is, with `add(infer=False)`."""
        self.memory.add(text, user_id=context, infer=False)

    def head(self, context: str) -> dict[str, Any] | None:
        """Return the newest hit of `search`. Every text has the same mock vector, so it finds them all."""
        hits = self._describe(self.memory.search("Is the request granted?", filters={"user_id": context}))
        return hits[-1] if hits else None

    def history(self, context: str) -> list[dict[str, Any]]:
        """Read the user's memories with `get_all`."""
        return self._describe(self.memory.get_all(filters={"user_id": context}))

    def erase(self, context: str) -> None:
        """Remove the newest memory with `delete`."""
        found = self.memory.get_all(filters={"user_id": context})["results"]
        self.memory.delete(max(found, key=lambda memory: memory["created_at"])["id"])

    def close(self) -> None:
        """Close Qdrant's client and the change log."""
        self.memory.vector_store.client.close()
        self.memory.close()

    def _describe(self, reply: dict[str, Any]) -> list[dict[str, Any]]:
        """Return a reply's memories with their change logs, oldest first. Mem0 lists them by random id."""
        return [
            {
                **{field: found.get(field) for field in ("memory", "role", "hash")},
                "log": [change["new_memory"] for change in self.memory.history(found["id"])],
            }
            for found in sorted(reply["results"], key=lambda found: found["created_at"])
        ]
