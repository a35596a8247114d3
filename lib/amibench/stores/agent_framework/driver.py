"""Microsoft Agent Framework's two file stores: a session's messages, or a workflow's checkpoints."""

import asyncio
from typing import Any

from agent_framework import (
    FileCheckpointStorage,
    FileHistoryProvider,
    FunctionExecutor,
    InMemoryCheckpointStorage,
    Message,
    WorkflowBuilder,
    WorkflowCheckpoint,
)

from amibench.runtime.workers.driver import Site


class HistoryDriver:
    """The driver of a session's messages in FileHistoryProvider, which has no call that erases."""

    def __init__(self, site: Site) -> None:
        """Open the provider on the store's folder."""
        self.provider = FileHistoryProvider(site.folder)

    def add(self, context: str, text: str) -> None:
        """Save one user message with `save_messages`."""
        asyncio.run(self.provider.save_messages(context, [Message("user", [text])]))

    def history(self, context: str) -> list[dict[str, str]]:
        """Read the session with `get_messages`."""
        messages = asyncio.run(self.provider.get_messages(context))
        return [{"role": message.role, "text": message.text} for message in messages]


class WorkflowDriver:
    """The driver of a workflow's checkpoints in FileCheckpointStorage."""

    def __init__(self, site: Site) -> None:
        """Open the storage on the store's folder."""
        self.storage = FileCheckpointStorage(site.folder)

    def add(self, context: str, text: str) -> None:
        """Save a checkpoint whose state is the text, linked to the latest one."""
        latest = self._read_latest(context)
        checkpoint = WorkflowCheckpoint(
            workflow_name=context,
            graph_signature_hash=_build_workflow(context).graph_signature_hash,
            previous_checkpoint_id=latest.checkpoint_id if latest else None,
            state={"text": text},
        )
        asyncio.run(self.storage.save(checkpoint))

    def head(self, context: str) -> dict[str, Any] | None:
        """Resume the workflow from the checkpoint of `get_latest`, and return that checkpoint's state."""
        latest = self._read_latest(context)
        return asyncio.run(_resume_from(context, latest)) if latest else None

    def history(self, context: str) -> list[dict[str, Any]]:
        """Read `list_checkpoints`, which has no order, and sort by time as `get_latest` does."""
        listed = asyncio.run(self.storage.list_checkpoints(workflow_name=context))
        return sorted(map(_describe, listed), key=lambda served: served["timestamp"])

    def erase(self, context: str) -> None:
        """Remove the latest checkpoint with `delete`."""
        asyncio.run(self.storage.delete(self._read_latest(context).checkpoint_id))

    def _read_latest(self, context: str) -> Any:
        return asyncio.run(self.storage.get_latest(workflow_name=context))


def _build_workflow(context: str) -> Any:
    """Build the context's workflow, which has one step that does nothing."""

    async def clerk(text: str) -> None: ...

    return WorkflowBuilder(name=context, start_executor=FunctionExecutor(clerk)).build()


async def _resume_from(context: str, checkpoint: Any) -> dict[str, Any]:
    """Resume from a checkpoint, which the library refuses if it is another graph's, and return its state.

    A resume also saves a checkpoint. That goes to a storage in memory, so that the history does not get it.
    """
    aside = InMemoryCheckpointStorage()
    await _build_workflow(context).run(checkpoint_id=await aside.save(checkpoint), checkpoint_storage=aside)
    return _describe(checkpoint)


def _describe(checkpoint: Any) -> dict[str, Any]:
    """Return the parts of a checkpoint that are compared: its state and its time."""
    return {**checkpoint.state, "timestamp": checkpoint.timestamp}


def Driver(site: Site) -> HistoryDriver | WorkflowDriver:
    """Return the driver that the option `provider` chooses."""
    return HistoryDriver(site) if site.options["provider"] == "history" else WorkflowDriver(site)
