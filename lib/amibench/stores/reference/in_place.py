"""SqliteSaver with async methods that do their work in place, as those of LangGraph's InMemorySaver do."""

from collections.abc import AsyncIterator
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver

Config = dict[str, Any]


class InPlaceSaver(SqliteSaver):
    """A sync saver that also serves the async API, by blocking the event loop."""

    async def aget_tuple(self, config: Config) -> Any:
        """Call `get_tuple`, so that a subclass's checks apply to async reads too."""
        return self.get_tuple(config)

    async def alist(self, config: Config | None, **which: Any) -> AsyncIterator[Any]:
        """Yield what `list` yields."""
        for found in self.list(config, **which):
            yield found

    async def aget_delta_channel_history(self, *, config: Config, channels: Any) -> Any:
        """Call `get_delta_channel_history`."""
        return self.get_delta_channel_history(config=config, channels=channels)

    async def aput(self, config: Config, checkpoint: Any, metadata: Any, new_versions: Any) -> Config:
        """Call `put`."""
        return self.put(config, checkpoint, metadata, new_versions)

    async def aput_writes(self, config: Config, writes: Any, task_id: str, task_path: str = "") -> None:
        """Call `put_writes`."""
        self.put_writes(config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        """Call `delete_thread`."""
        self.delete_thread(thread_id)
