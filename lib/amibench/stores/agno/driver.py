"""An Agno agent's session in SqliteDb, with a run for each record."""

from typing import Any

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.base import Model
from agno.models.response import ModelResponse

from amibench.runtime.workers.driver import Site


class Noted(Model):
    """Gives the same reply to everything."""

    ainvoke = invoke_stream = ainvoke_stream = None
    _parse_provider_response = _parse_provider_response_delta = None

    def invoke(self, *args: Any, **kwargs: Any) -> Any:
        return ModelResponse(role="assistant", content="Noted.")


class Driver:
    def __init__(self, site: Site) -> None:
        self.db = SqliteDb(db_file=str(site.folder / "agno.db"))
        self.agent = Agent(id="clerk", model=Noted(id="noted"), db=self.db, telemetry=False)

    def add(self, context: str, text: str) -> None:
        self.agent.run(text, session_id=context)

    def history(self, context: str) -> list[dict[str, Any]]:
        """All that the user said. A next run is given none of it by default, and three runs if it asks."""
        session = self.agent.get_session(context)
        messages = session.get_chat_history() if session else []
        return [{"text": m.content, "created_at": m.created_at} for m in messages if m.role == "user"]

    def erase(self, context: str) -> None:
        self.db.delete_run(self.agent.get_session(context).runs[-1].run_id)

    def close(self) -> None:
        self.db.close()
