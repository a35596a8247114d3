"""A Strands agent's messages, as its session manager restores them when the agent is made."""

import asyncio
from typing import Any

from strands import Agent
from strands.models import Model
from strands.session import FileSessionManager, SnapshotSessionManager
from strands.storage import LocalFileStorage

from amibench.runtime.workers.driver import Site


class NoModel(Model):
    """A model that is never asked for a reply. Without one, an agent would look for Bedrock."""

    update_config = structured_output = stream = None

    def get_config(self) -> dict[str, Any]:
        """Return no settings, as there are none."""
        return {}


class Driver:
    """The driver of FileSessionManager or SnapshotSessionManager, with a session for each context."""

    def __init__(self, site: Site) -> None:
        """Choose the manager, and make the sessions' folder."""
        self.folder, self.snapshots = site.folder / "sessions", site.options["manager"] == "snapshot"
        self.folder.mkdir(mode=0o700, exist_ok=True)  # or FileSessionManager warns

    def add(self, context: str, text: str) -> None:
        """Give an agent one more user message, and have the manager save the message and the agent."""
        manager = self._open_manager(context)
        agent = _make_agent(manager)
        message = {"role": "user", "content": [{"text": text}]}
        agent.messages.append(message)
        manager.append_message(message, agent)
        manager.sync_agent(agent)

    def history(self, context: str) -> list[dict[str, str]]:
        """Make an agent, and return the messages that the manager restores into it."""
        messages = _make_agent(self._open_manager(context)).messages
        return [{"role": message["role"], "text": message["content"][0]["text"]} for message in messages]

    def erase(self, context: str) -> None:
        """Remove the whole session with `delete_session`."""
        if self.snapshots:
            asyncio.run(self._open_manager(context).delete_session())
        else:
            self._open_manager(context).delete_session(context)

    def _open_manager(self, context: str) -> Any:
        if self.snapshots:
            return SnapshotSessionManager(context, storage=LocalFileStorage(str(self.folder)))
        return FileSessionManager(context, str(self.folder))


def _make_agent(manager: Any) -> Any:
    return Agent(model=NoModel(), session_manager=manager, callback_handler=None)
