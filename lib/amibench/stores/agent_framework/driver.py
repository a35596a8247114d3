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


class Messages:
    """FileHistoryProvider has no call that erases."""

    def __init__(self, site: Site) -> None:
        self.provider = FileHistoryProvider(site.folder)

    def add(self, context: str, text: str) -> None:
        asyncio.run(self.provider.save_messages(context, [Message("user", [text])]))

    def history(self, context: str) -> list[dict[str, str]]:
        messages = asyncio.run(self.provider.get_messages(context))
        return [{"role": message.role, "text": message.text} for message in messages]


class Checkpoints:
    def __init__(self, site: Site) -> None:
        self.storage = FileCheckpointStorage(site.folder)

    def add(self, context: str, text: str) -> None:
        latest = self._latest(context)
        checkpoint = WorkflowCheckpoint(
            workflow_name=context,
            graph_signature_hash=_workflow(context).graph_signature_hash,
            previous_checkpoint_id=latest.checkpoint_id if latest else None,
            state={"text": text},
        )
        asyncio.run(self.storage.save(checkpoint))

    def head(self, context: str) -> dict[str, Any] | None:
        latest = self._latest(context)
        return asyncio.run(_resumed(context, latest)) if latest else None

    def history(self, context: str) -> list[dict[str, Any]]:
        """The library lists them in no order, and takes the one with the last time for the latest."""
        listed = asyncio.run(self.storage.list_checkpoints(workflow_name=context))
        return sorted(map(_served, listed), key=lambda served: served["timestamp"])

    def erase(self, context: str) -> None:
        asyncio.run(self.storage.delete(self._latest(context).checkpoint_id))

    def _latest(self, context: str) -> Any:
        return asyncio.run(self.storage.get_latest(workflow_name=context))


def _workflow(context: str) -> Any:
    async def clerk(text: str) -> None: ...

    return WorkflowBuilder(name=context, start_executor=FunctionExecutor(clerk)).build()


async def _resumed(context: str, checkpoint: Any) -> dict[str, Any]:
    """A resume refuses a checkpoint of another graph. It also saves one, which the history must not get."""
    aside = InMemoryCheckpointStorage()
    await _workflow(context).run(checkpoint_id=await aside.save(checkpoint), checkpoint_storage=aside)
    return _served(checkpoint)


def _served(checkpoint: Any) -> dict[str, Any]:
    return {**checkpoint.state, "timestamp": checkpoint.timestamp}


def Driver(site: Site) -> Messages | Checkpoints:
    return Messages(site) if site.options["provider"] == "history" else Checkpoints(site)
