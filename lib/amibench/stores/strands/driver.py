"""A Strands agent's messages, as its session manager restores them when the agent is made."""

import asyncio
from typing import Any

from strands import Agent
from strands.models import Model
from strands.session import FileSessionManager, SnapshotSessionManager
from strands.storage import LocalFileStorage

from amibench.runtime.workers.driver import Site


class NoModel(Model):
    """Without a model, an agent would look for Bedrock. This one is never asked for a reply."""

    update_config = structured_output = stream = None

    def get_config(self) -> dict[str, Any]:
        return {}


class Driver:
    def __init__(self, site: Site) -> None:
        self.folder, self.snapshots = site.folder / "sessions", site.options["manager"] == "snapshot"
        self.folder.mkdir(mode=0o700, exist_ok=True)  # or FileSessionManager warns

    def add(self, context: str, text: str) -> None:
        manager = self._manager(context)
        agent = _agent(manager)
        message = {"role": "user", "content": [{"text": text}]}
        agent.messages.append(message)
        manager.append_message(message, agent)
        manager.sync_agent(agent)

    def history(self, context: str) -> list[dict[str, str]]:
        messages = _agent(self._manager(context)).messages
        return [{"role": message["role"], "text": message["content"][0]["text"]} for message in messages]

    def erase(self, context: str) -> None:
        if self.snapshots:
            asyncio.run(self._manager(context).delete_session())
        else:
            self._manager(context).delete_session(context)

    def _manager(self, context: str) -> Any:
        if self.snapshots:
            return SnapshotSessionManager(context, storage=LocalFileStorage(str(self.folder)))
        return FileSessionManager(context, str(self.folder))


def _agent(manager: Any) -> Any:
    return Agent(model=NoModel(), session_manager=manager, callback_handler=None)
