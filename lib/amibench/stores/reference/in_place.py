"""SqliteSaver with async methods that do their work in place, as those of LangGraph's InMemorySaver do."""

from collections.abc import AsyncIterator
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver

Config = dict[str, Any]


class InPlaceSaver(SqliteSaver):
    async def aget_tuple(self, config: Config) -> Any:
        return self.get_tuple(config)

    async def alist(self, config: Config | None, **which: Any) -> AsyncIterator[Any]:
        for found in self.list(config, **which):
            yield found

    async def aget_delta_channel_history(self, *, config: Config, channels: Any) -> Any:
        return self.get_delta_channel_history(config=config, channels=channels)

    async def aput(self, config: Config, checkpoint: Any, metadata: Any, new_versions: Any) -> Config:
        return self.put(config, checkpoint, metadata, new_versions)

    async def aput_writes(self, config: Config, writes: Any, task_id: str, task_path: str = "") -> None:
        self.put_writes(config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        self.delete_thread(thread_id)
