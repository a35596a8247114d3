"""An Agno agent's session in SqliteDb, with a run for each record."""

from typing import Any

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.base import Model
from agno.models.response import ModelResponse

from amibench.runtime.workers.driver import Site


class FixedReplyModel(Model):
    """A model that gives the same reply to everything, and calls no service."""

    ainvoke = invoke_stream = ainvoke_stream = None
    _parse_provider_response = _parse_provider_response_delta = None

    def invoke(self, *args: Any, **kwargs: Any) -> Any:
        """Reply "Noted.", whatever was asked."""
        return ModelResponse(role="assistant", content="Noted.")


class Driver:
    """The driver of one agent, with a session for each context."""

    def __init__(self, site: Site) -> None:
        """Open the database, and make the agent with its telemetry off."""
        self.db = SqliteDb(db_file=str(site.folder / "agno.db"))
        self.agent = Agent(id="clerk", model=FixedReplyModel(id="noted"), db=self.db, telemetry=False)

    def add(self, context: str, text: str) -> None:
        """Run the agent once on the text."""
        self.agent.run(text, session_id=context)

    def history(self, context: str) -> list[dict[str, Any]]:
        """Return all that the user said, from `get_chat_history`.

        By default a next run is given none of this, and with history turned on, the last three runs.
        """
        session = self.agent.get_session(context)
        messages = session.get_chat_history() if session else []
        return [{"text": m.content, "created_at": m.created_at} for m in messages if m.role == "user"]

    def erase(self, context: str) -> None:
        """Remove the newest run with `delete_run`."""
        self.db.delete_run(self.agent.get_session(context).runs[-1].run_id)

    def close(self) -> None:
        """Close the database."""
        self.db.close()
