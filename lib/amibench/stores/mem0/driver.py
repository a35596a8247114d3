"""A user's memories in Mem0, on Qdrant's local mode, with no model."""

from typing import Any

from mem0 import Memory
from mem0.embeddings.mock import MockEmbeddings

from amibench.runtime.workers.driver import Site

# Memory makes OpenAI clients, which want a key. With infer=False and MockEmbeddings neither is called.
NO_MODEL = {"provider": "openai", "config": {"api_key": "unused"}}


def preload(options: dict[str, Any]) -> None:
    import mem0.embeddings.openai
    import mem0.llms.openai
    import mem0.vector_stores.qdrant  # noqa: F401
    import qdrant_client.local.qdrant_local  # noqa: F401


class Driver:
    def __init__(self, site: Site) -> None:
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
        self.memory.add(text, user_id=context, infer=False)

    def head(self, context: str) -> dict[str, Any] | None:
        """The newest hit. Every text has the same mock vector, so the search finds them all."""
        hits = self._served(self.memory.search("Is the request granted?", filters={"user_id": context}))
        return hits[-1] if hits else None

    def history(self, context: str) -> list[dict[str, Any]]:
        return self._served(self.memory.get_all(filters={"user_id": context}))

    def erase(self, context: str) -> None:
        found = self.memory.get_all(filters={"user_id": context})["results"]
        self.memory.delete(max(found, key=lambda memory: memory["created_at"])["id"])

    def close(self) -> None:
        self.memory.vector_store.client.close()
        self.memory.close()

    def _served(self, reply: dict[str, Any]) -> list[dict[str, Any]]:
        """Oldest first: Mem0 itself lists by random id."""
        return [
            {
                **{field: found.get(field) for field in ("memory", "role", "hash")},
                "log": [change["new_memory"] for change in self.memory.history(found["id"])],
            }
            for found in sorted(reply["results"], key=lambda found: found["created_at"])
        ]
